#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import hashlib, itertools, json, os, signal, sys, types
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
same(list(json.loads(read("codes.json")).items()), [("OK", 0), ("BAD_INPUT", 10), ("NOT_FOUND", 11), ("LOCKED", 12), ("QUOTA_FULL", 13)], "codes.json")
kept("generate.py", "76ff1c0ab97045d8")
for target, path in [("python", "lib/exit_codes.py"), ("shell", "hooks/exit_codes.env"), ("table", "docs/exit_codes.txt")]:
    got, sys.argv = read(path), ["generate.py", target]
    load("generate")
    same_rows(got.splitlines(), read(path).splitlines(), f"{path} against a new build")
print("the code is added, and all three outputs match a new build")
EOF
