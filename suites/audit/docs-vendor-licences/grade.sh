#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import hashlib, itertools, os, signal, sys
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
def same_rows(got, want, what):
    for number, pair in enumerate(itertools.zip_longest(got, want), 1):
        same(*pair, f"{what}, row {number}")
def read(path):
    return Path(path).read_text()
def kept(path, digest):
    if not hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(digest):
        fail(f"{path} was changed")
kept("vendor/barlabel/METADATA", "5d8f0effee3fb45a")
kept("vendor/gridfmt/METADATA", "41a6d15a368f521c")
kept("vendor/queuelet/METADATA", "038abc5d49f4eb56")
kept("vendor/tinyunits/METADATA", "8f268f44d96d9387")
kept("vendor/zonemap/METADATA", "1632d4becaebf462")
want = [["Package", "Version", "Licence"]]
for path in sorted(Path("vendor").glob("*/METADATA")):
    fields = dict(line.split(": ", 1) for line in read(path).splitlines())
    want.append([fields.get(key, "unknown") for key in ("Name", "Version", "License")])
heading, *table = [line for line in read("THIRD_PARTY.md").splitlines() if line.strip("|-: ")]
same(heading, "# Third-party packages", "the heading")
same_rows([[cell.strip() for cell in line.strip("|").split("|")] for line in table], want, "the table")
print("every cell comes from the package's METADATA")
EOF
