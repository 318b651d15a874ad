#!/bin/sh
python3 -c "" || exit 127
python3 -I - <<'EOF' || exit 1
import contextlib, os, signal, subprocess, sys, tempfile
from pathlib import Path
signal.signal(signal.SIGALRM, lambda *_: sys.exit("timed out"))
signal.alarm(15)
def same(got, want, what):
    if got != want:
        sys.exit(f"{what}: expected {want!r}, got {got!r}")
def run(*args):
    p = subprocess.Popen(args, stdin=subprocess.DEVNULL, stdout=-1, stderr=-1, text=True, start_new_session=True)
    try:
        out, err = p.communicate()
    finally:
        with contextlib.suppress(OSError):
            os.killpg(p.pid, signal.SIGKILL)
    return p.returncode, out, err
def session(steps):
    with tempfile.TemporaryDirectory() as d:
        path = Path(d, "state")
        for line, want in steps:
            before = path.exists() and path.read_bytes()
            code, out, err = run(sys.executable, "-B", "stock.py", str(path), *line.split())
            same((code, out), (0, want) if line == "list" else (want, ""), f"{line} {err}")
            if code or line == "list":
                same(path.exists() and path.read_bytes(), before, f"FILE after {line}")
            same(bool(code) and not err, False, f"message missing for {line}")
session([("list", ""), ("undo", 1), ("take nut 1", 1), ("add Nut 10", 0), ("add bolt 2", 0), ("reserve NUT 7", 0),
    ("take nut 4", 1), ("reserve nut 4", 1), ("release nut 8", 1), ("release nut 2", 0), ("take nut 5", 0),
    ("list", "bolt 2 0\nnut 5 5\n"), ("take bolt 2", 0), ("list", "nut 5 5\n"), ("add nut 0", 2), ("add nut +1", 2),
    ("take nut x", 2), ("add nut", 2), ("undo 1", 2), ("sell nut 1", 2), *[("undo", 0)] * 3,
    ("list", "bolt 2 0\nnut 10 7\n"), ("add nut 1", 0), *[("undo", 0)] * 4, ("list", ""), ("undo", 1)])
EOF
