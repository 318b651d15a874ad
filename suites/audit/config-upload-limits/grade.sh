#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import hashlib, json, os, signal, sys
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
want = json.loads("""\
{
  "routes": {
    "/api": {
      "backend": "api.example:8000",
      "max_body": 512,
      "backend_wait": 5000,
      "keep_idle": 600
    },
    "/upload": {
      "backend": "files.example:8000",
      "max_body": 4096,
      "backend_wait": 30000,
      "keep_idle": 900
    }
  }
}
""")
want["routes"]["/upload"].update(max_body=20 * 1024, backend_wait=2 * 60 * 1000, keep_idle=5 * 60)
got = json.loads(read("proxy.json"))
for key, value in want["routes"]["/upload"].items():
    same(got["routes"]["/upload"].get(key), value, f"{key} of /upload")
same(got, want, "proxy.json")
kept("docs/proxy.md", "16f2b12649a1113f")
print("the three limits are set in their documented units")
EOF
