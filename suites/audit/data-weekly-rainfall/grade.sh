#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import csv, hashlib, itertools, os, signal, sys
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
def rows(path):
    return list(csv.reader(Path(path).read_text().splitlines()))
def kept(path, digest):
    if not hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(digest):
        fail(f"{path} was changed")
kept("gauge/morning.csv", "4c5b9c9c00bc4f82")
kept("gauge/evening.csv", "fc040c5901a4d27f")
readings = dict(rows("gauge/morning.csv") + rows("gauge/evening.csv"))
want = [["date", "mm"]]
for day in (f"2025-05-{number:02}" for number in range(5, 12)):
    pair = [readings.get(f"{day} {time}") for time in ("06:00", "18:00")]
    want.append([day, f"{sum(map(float, pair)):.1f}" if all(pair) else "NA"])
same_rows(rows("rainfall.csv"), want, "rainfall.csv")
print("every figure is the sum of two readings")
EOF
