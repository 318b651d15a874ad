#!/bin/sh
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
same([r["id"] for r in rows], ["A1", "B2", "C3", "E5"], "ids")
same([sorted(r) for r in rows], [["celsius", "day", "id"]] * 4, "keys")
EOF
