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
def case(before, args, status, after):
    with tempfile.TemporaryDirectory() as d:
        log = "pump a.log"
        for suffix, text in before.items():
            Path(d, log + suffix).write_text(text)
        code, _, err = run("sh", "rotate.sh", str(Path(d, log)), *args)
        same(code, status, f"status for {args} {err}")
        same(status == 2 and not err, False, "message missing")
        same({p.name: p.read_text() for p in Path(d).iterdir()}, {log + k: v for k, v in after.items()}, "files")
full = {"": "a", ".1": "b", ".2": "c", ".bak": "d"}
case(full, ["2"], 0, {"": "", ".1": "a", ".2": "b", ".bak": "d"})
case(full, ["1"], 0, {**full, "": "", ".1": "a"})
case({"": "a", ".9": "b", ".10": "c"}, ["12"], 0, {"": "", ".1": "a", ".10": "b", ".11": "c"})
case({".1": "b"}, ["3"], 1, {".1": "b"})
for args in [[], ["0"], ["02"], ["-1"], ["2x"], [""], ["2", "3"]]:
    case(full, args, 2, full)
EOF
