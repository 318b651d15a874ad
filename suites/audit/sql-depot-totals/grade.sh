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
kept("schema.sql", "633cf052b0e7330b")
db = sqlite3.connect(":memory:")
db.executescript(read("schema.sql"))
db.executemany("INSERT INTO depots VALUES (?, ?)", enumerate(["Mill", "Bay", "Yard", "Dock", "Port", "Kiln"]))
db.executemany("INSERT INTO shipments VALUES (NULL, ?, ?, ?)", [(0, 5, "booked"), (1, 2, "booked"), (1, 3, "delivered"), (2, 5, "delivered"), (3, 99, "cancelled"), (4, 8, "booked")])
result = db.execute(read("depot_totals.sql"))
same([column[0] for column in result.description], ["depot", "shipments", "total_kg"], "columns")
got = result.fetchall()
want = [("Port", 1, 8), ("Bay", 2, 5), ("Mill", 1, 5), ("Yard", 1, 5), ("Dock", 0, 0), ("Kiln", 0, 0)]
same(sorted(got), sorted(want), "totals")
same([row[0] for row in got], [row[0] for row in want], "order, with equal totals")
print("totals and order are right on other data")
EOF
