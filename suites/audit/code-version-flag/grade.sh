#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import contextlib, io, os, runpy, signal, sys
from pathlib import Path
sys.excepthook = lambda kind, error, _: print(f"{kind.__name__}: {error}")
signal.signal(signal.SIGALRM, lambda *_: fail("timed out"))
signal.alarm(15)
def fail(why):
    print(why, flush=True)
    os._exit(1)
def same(got, want, what):
    if got != want:
        fail(f"{what}: expected {want!r}, got {got!r}")
script, version = os.path.abspath("labels.py"), Path("VERSION").resolve()
os.mkdir("elsewhere")
os.chdir("elsewhere")
def labels(*args):
    sys.argv, out = [script, *args], io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
        try:
            runpy.run_path(script, run_name="__main__")
        except SystemExit as stop:
            return stop.code or 0, out.getvalue()
    return 0, out.getvalue()
same(labels("--version"), (0, "labels 2.7.1\n"), "--version")
version.write_text("3.10.4\n")
same(labels("--version"), (0, "labels 3.10.4\n"), "--version after a release")
version.unlink()
same(labels("--version"), (0, "labels 0.0.0+dev\n"), "--version with no file")
same(labels("A4", "--copies", "2"), (0, "[ A4 ]\n[ A4 ]\n"), "two labels")
print("the version follows the VERSION file")
EOF
