#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import hashlib, itertools, os, signal, sys, types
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
def load(name, source=None):
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = os.path.abspath(name + ".py")
    exec(source or Path(module.__file__).read_text(), module.__dict__)
    return module
want = load("before", """\
OPTIONS: list[tuple[str, object, str]] = [
    ("--jobs", 4, "Files to copy at once"),
    ("--chunk", 64, "Chunk size in KiB"),
    ("--verify", True, "Compare checksums after copying"),
    ("--follow", False, "Follow symbolic links"),
    ("--depth", 16, "Deepest folder level to enter"),
    ("--log", "sync.log", "Where to write the log"),
    ("--quiet", False, "Print errors only"),
]
""").OPTIONS
want[0] = ("--jobs", 8, want[0][2])
want.insert(-1, ("--retries", 2, "Extra tries for a failed file"))
same_rows(load("options").OPTIONS, want, "OPTIONS")
kept("make_reference.py", "fa8396c5a9c518d4")
got = read("docs/options.md")
load("make_reference")
same_rows(got.splitlines(), read("docs/options.md").splitlines(), "docs/options.md against a new build")
print("the options are changed, and the reference matches a new build")
EOF
