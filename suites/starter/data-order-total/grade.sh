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
same(read("total.txt").strip(), "403.00", "total")
EOF
