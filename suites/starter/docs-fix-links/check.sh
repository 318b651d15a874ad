#!/bin/sh
python3 -I - <<'EOF' || exit 1
import re, signal, sys
from pathlib import Path
signal.signal(signal.SIGALRM, lambda *_: sys.exit("timed out"))
signal.alarm(15)
def same(got, want, what):
    if got != want:
        sys.exit(f"{what}: expected {want!r}, got {got!r}")
def read(path):
    return Path(path).read_text(encoding="utf-8")
text = read("guide.md")
anchors = {h.lower().replace(" ", "-") for h in re.findall(r"(?m)^#+ (.+)", text)}
same(sorted(set(re.findall(r"\]\(#(.*?)\)", text)) - anchors), [], "broken links")
EOF
