#!/bin/sh
python3 -c "" || exit 127
python3 -I - <<'EOF' || exit 1
import json, signal, sys
from pathlib import Path
signal.signal(signal.SIGALRM, lambda *_: sys.exit("timed out"))
signal.alarm(15)
def same(got, want, what):
    if got != want:
        sys.exit(f"{what}: expected {want!r}, got {got!r}")
def read(path):
    return Path(path).read_text(encoding="utf-8")
rows = json.loads(read("sensors.json"))
want = [("A1", "2024-05-02", 21.1), ("B2", "2024-04-01", 0), ("C3", "2024-03-09", -17.8), ("E5", "2024-01-15", 4.3)]
same(rows, [dict(zip(["id", "day", "celsius"], r)) for r in want], "sensors")
EOF
