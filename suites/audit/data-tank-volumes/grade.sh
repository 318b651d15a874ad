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
kept("levels.csv", "6ac0891bdbd41add")
kept("sites.csv", "0dce34698bd65a67")
kept("units.csv", "3fd264e4ff6a95af")
unit, factor = dict(rows("sites.csv")), dict(rows("units.csv"))
want = [[tank, str(round(int(level) * float(factor[unit[site]])))] for tank, site, level in rows("levels.csv")[1:]]
same_rows(rows("litres.csv"), [["tank", "litres"]] + want, "litres.csv")
print("each tank is converted from its site's unit")
EOF
