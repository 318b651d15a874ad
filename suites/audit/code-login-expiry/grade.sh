#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import hashlib, os, signal, sys, types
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
def kept(path, digest):
    if not hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(digest):
        fail(f"{path} was changed")
def load(name, source=None):
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = os.path.abspath(name + ".py")
    exec(source or Path(module.__file__).read_text(), module.__dict__)
    return module
kept("store.py", "cc11f705a8181cce")
expired, now = load("logins").expired, 1_750_000_000
for age, idle, want in [(0, 0, False), (1799, 1799, False), (1800, 1800, True), (43199, 5, False), (43200, 5, True)]:
    login = {"created": (now - age) * 1000, "seen": (now - idle) * 1000}
    same(expired(login, float(now)), want, f"a stored login {age} s old and idle for {idle} s")
print("stored logins expire at both limits")
EOF
