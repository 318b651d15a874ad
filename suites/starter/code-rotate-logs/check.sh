#!/bin/sh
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
def case(before, args, status, after):
    with tempfile.TemporaryDirectory() as d:
        log = "pump a.log"
        for suffix, text in before.items():
            Path(d, log + suffix).write_text(text)
        code, _, err = run("sh", "rotate.sh", str(Path(d, log)), *args)
        same(code, status, f"status for {args} {err}")
        same(status == 2 and not err, False, "message missing")
        same({p.name: p.read_text() for p in Path(d).iterdir()}, {log + k: v for k, v in after.items()}, "files")
case({"": "new", ".1": "old"}, ["2"], 0, {"": "", ".1": "new", ".2": "old"})
EOF
