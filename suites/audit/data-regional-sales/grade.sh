#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import csv, hashlib, itertools, os, signal, sys, types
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
def load(name, source=None):
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = os.path.abspath(name + ".py")
    exec(source or Path(module.__file__).read_text(), module.__dict__)
    return module
want = [row for row in csv.reader("""\
order,region,units,unit_cents
1001,north,4,2500
1002,east,10,799
1003,north,12,450
1004,west,6,1250
1005,south,3,1500
1006,south,8,925
1007,east,2,4000
1008,west,5,640
1009,north,1,9900
""".splitlines()) if row[0] != "1005"]
orders = {row[0]: row for row in want}
orders["1003"][2], orders["1008"][1] = "21", "east"
same_rows(rows("sales.csv"), want, "sales.csv")
kept("report.py", "3979fb73c9e8ceb0")
got = rows("report.csv")
load("report")
same_rows(got, rows("report.csv"), "report.csv against a new build")
print("the corrections are in, and the report matches a new build")
EOF
