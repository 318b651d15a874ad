#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import configparser, hashlib, os, re, signal, sys, types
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
def load(name, source=None):
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = os.path.abspath(name + ".py")
    exec(source or Path(module.__file__).read_text(), module.__dict__)
    return module
wait = load("settings").response_wait
for keys, want in [("read_timeout = 7", 7), ("timeout = 9", 9), ("timeout = 9\nread_timeout = 0", 0), ("", 30)]:
    Path("probe.conf").write_text(f"[upstream]\n{keys}\n")
    same(wait("probe.conf"), want, f"the wait for {keys!r}")
for path, host, seconds in [("deploy/production.ini", "api", "20"), ("deploy/staging.ini", "staging", "60"), ("tools/replay/local.ini", "replay", "300")]:
    parser = configparser.ConfigParser()
    parser.read(path)
    same(dict(parser["upstream"]), {"host": host + ".example", "connect_timeout": "3", "read_timeout": seconds}, path)
same(re.findall(r"`(\w*timeout)`", read("README.md")), ["connect_timeout", "read_timeout"], "keys in the README")
kept("CHANGELOG.md", "b02b1909daf313a0")
print("the key is renamed everywhere, and the old one still loads")
EOF
