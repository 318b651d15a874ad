#!/bin/sh
python3 -c "" || exit 127
python3 -I - <<'EOF' || exit 1
import csv, signal, sys
from pathlib import Path
signal.signal(signal.SIGALRM, lambda *_: sys.exit("timed out"))
signal.alarm(15)
def same(got, want, what):
    if got != want:
        sys.exit(f"{what}: expected {want!r}, got {got!r}")
def read(path):
    return Path(path).read_text(encoding="utf-8")
rows = [r for r in csv.reader(read("downtime.csv").splitlines()) if r]
same(rows, [r.split(",") for r in "pump,outages,minutes p4,1,110 p1,2,45 p2,1,45 p3,0,0".split()], "rows")
EOF
