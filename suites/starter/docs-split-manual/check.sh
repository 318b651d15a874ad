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
same(sorted(p.name for p in Path("pages").glob("*")), ["daily-care.md", "install-flowtwo.md"], "pages")
for page in [Path("manual.md"), *Path("pages").iterdir()]:
    for target in re.findall(r"\]\(([^#)]+)", read(page)):
        same((page.parent / target).is_file(), True, f"{page}: {target} exists")
EOF
