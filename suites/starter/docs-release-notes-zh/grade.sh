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
lines = [s.rstrip() for s in read("notes.md").splitlines() if s.strip()]
want = """# 2.0 版更新说明

## 新增

- 支持湿度传感器（#9）
- 支持导出报表（#12）

## 修复

- 修正温度单位（#7）
- 修正夜间误报（#21）

## 移除

- 移除旧版接口（#15）

共 5 项变更。
"""
same(lines, [s for s in want.splitlines() if s], "notes.md")
EOF
