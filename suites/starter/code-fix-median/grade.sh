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
for values, want in [([4, 1, 3, 2], 2.5), ([7], 7), ([10, 2, 9], 9), ([-1, -4], -2.5), ([1, 8, 1, 0.5], 1), ([], "ValueError")]:
    expect("stats", f"m.median({values})", want)
expect("stats", "(m.median(v := [3, 1, 2]), v)", (2, [3, 1, 2]))
EOF
