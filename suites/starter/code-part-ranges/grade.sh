#!/bin/sh
python3 -c "" || exit 127
python3 -I - <<'EOF' || exit 1
import ast, contextlib, os, signal, subprocess, sys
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
def expect(module, expr, want):
    code = f"import {module} as m\ntry: r = {expr}\nexcept ValueError: r = 'ValueError'\nprint('\\n' + repr(r))"
    status, out, err = run(sys.executable, "-B", "-c", code)
    same((status, bool(out.strip())), (0, True), f"{expr} (status, answered) {err}")
    same(ast.literal_eval(out.splitlines()[-1]), want, expr)
for text, want in [("", []), ("  ", []), ("10, 2 - 4,3", [2, 3, 4, 10]), ("0-0", [0]), ("007", [7])]:
    expect("ranges", f"m.expand({text!r})", want)
for text in ["3-1", "1,,2", "1,", "-1", "1-2-3", "+4", "1_0", "1 2", "x"]:
    expect("ranges", f"m.expand({text!r})", "ValueError")
for numbers, want in [([], ""), ([2, 1, 2], "1,2"), ([11, 9, 0, 10, 12, 20, 9], "0,9-12,20"), ([1, 2, 3, 5, 6, 7], "1-3,5-7")]:
    expect("ranges", f"m.compress({numbers})", want)
EOF
