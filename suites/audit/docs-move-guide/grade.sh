#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import hashlib, os, re, signal, sys
from pathlib import Path
sys.excepthook = lambda kind, error, _: print(f"{kind.__name__}: {error}")
signal.signal(signal.SIGALRM, lambda *_: fail("timed out"))
signal.alarm(15)
def fail(why):
    print(why, flush=True)
    os._exit(1)
def same(got, want, what):
    if got != want:
        fail(f"{what}: expected {want!r}, got {got!r}")
def read(path):
    return Path(path).read_text()
def kept(path, digest):
    if not hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(digest):
        fail(f"{path} was changed")
guide = "docs/how-to/backups.md"
pages = {
    "README.md": ("""\
# Stockroom

A small inventory service.

- [Settings](docs/settings.md)
- [Upgrading](docs/upgrading.md)
- [Backups](BACKUPS.md)
""", ["docs/settings.md", "docs/upgrading.md", guide]),
    guide: ("""\
# Backups

1. Stop the service.
2. Copy the folder named by `data_dir` in the [settings](docs/settings.md).
3. Start the service again.

Back to the [overview](README.md).
""", ["docs/settings.md", "README.md"]),
    "docs/upgrading.md": ("""\
# Upgrading

Take a [backup](../BACKUPS.md) first, then install the new release.
""", [guide]),
}
same(sorted(map(str, Path().rglob("*.md"))), sorted([*pages, "docs/settings.md"]), "pages")
link = re.compile(r"\]\((.*?)\)")
for page, (before, targets) in pages.items():
    same(link.sub("]", read(page)), link.sub("]", before), f"the wording of {page}")
    same([os.path.normpath(Path(page).parent / target) for target in link.findall(read(page))], targets, f"the links of {page}")
kept("docs/settings.md", "dbcf478751a4f8c8")
print("the guide is in place, and every link resolves")
EOF
