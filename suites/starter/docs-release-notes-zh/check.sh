#!/bin/sh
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
lines = [s.rstrip() for s in read("notes.md").splitlines() if s.strip()]
same([s for s in lines if s.startswith("#")], ["# 2.0 版更新说明", "## 新增", "## 修复", "## 移除"], "headings")
EOF
