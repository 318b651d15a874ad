#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import configparser, hashlib, os, signal, sys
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
parser = configparser.ConfigParser()
parser.read(["bundle/display.ini", "bundle/network.ini"])
same(dict(parser["display"]), {"brightness": "55", "sleep_minutes": "10"}, "display.ini")
same(dict(parser["network"]), {"time_server": "time2.example", "update_server": "updates.example"}, "network.ini")
same(read("bundle/release.txt").strip(), "42", "the release")
listed = {path: digest for digest, path in map(str.split, read("MANIFEST").splitlines())}
same(sorted(listed), sorted(map(str, Path("bundle").iterdir())), "files in MANIFEST")
for path, digest in listed.items():
    if digest != hashlib.sha256(Path(path).read_bytes()).hexdigest():
        fail(f"MANIFEST does not match {path}")
print("the settings are changed, and MANIFEST matches them")
EOF
