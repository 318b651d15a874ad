#!/bin/sh
python3 -c "" || exit 127
python3 -I - <<'EOF' || exit 1
import signal, sys
from pathlib import Path
signal.signal(signal.SIGALRM, lambda *_: sys.exit("timed out"))
signal.alarm(15)
def same(got, want, what):
    if got != want:
        sys.exit(f"{what}: expected {want!r}, got {got!r}")
def read(path):
    return Path(path).read_text(encoding="utf-8")
want = """# Seedling guide

Start with [sowing](#sowing-seeds), then read about [water](#watering) and [light](#light).

## Sowing seeds

Sow two seeds per cell.

## Watering

Water daily after [sowing](#sowing-seeds).

## Light

Give twelve hours a day.
"""
same(read("guide.md").strip(), want.strip(), "guide.md")
EOF
