#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import hashlib, os, signal, sqlite3, sys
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
kept("freezers.sql", "230ca6ca07f88a9e")
db = sqlite3.connect(":memory:")
db.executescript(read("freezers.sql"))
result = db.execute(read("alerts.sql"))
same([column[0] for column in result.description], ["freezer", "warmest"], "columns")
same(result.fetchall(), [("F-02", -16), ("F-03", -17)], "alerts")
db.executemany("INSERT INTO readings VALUES (?, '2025-04-02', 6, ?)", [("F-04", -2), ("F-01", -17.9), ("F-01", -30), ("F-02", -18), ("F-09", 4)])
same(db.execute(read("alerts.sql")).fetchall(), [("F-01", -17.9), ("F-04", -2)], "alerts once a later day is added")
print("the alerts follow the latest day")
EOF
