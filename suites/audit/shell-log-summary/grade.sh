#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import itertools, os, signal, subprocess, sys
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
def run(*args):
    done = subprocess.run(args, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=5)
    same(done.returncode, 0, f"exit status of {args}")
    return done.stdout
for log, want in [
    (read("logs/monday.log"), (8, 2, "/api/export 2210")),
    ("09:00:00 GET /a 599 90\n09:00:01 GET /b 200 550\n09:00:02 PUT /c 499 550\n", (3, 1, "/b 550")),
    ("09:00:00 GET /ping 200 0\n", (1, 0, "/ping 0")),
]:
    Path("other day.log").write_text(log)
    same_rows(run("sh", "summary.sh", "other day.log").splitlines(), "requests: {}\nserver errors: {}\nslowest: {}".format(*want).splitlines(), "the summary")
print("the summary is right for three logs")
EOF
