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
def case(text, want):
    expect("config", f"m.parse({text!r})", want)
case("\n  # x\n A = b=c # d\ne=\nf=-07\ng=1_0\nh=True", {"a": "b=c", "e": "", "f": -7, "g": "1_0", "h": "True"})
case("[A]\nx=1\n[b]\nx=2\n[a]\ny=${b.x}${a.x}", {"a.x": 1, "b.x": 2, "a.y": 21})
case('a=" #${z} " # "c"\nb=<${a}>\nc="12"\nd=${c}', {"a": " #${z} ", "b": "< #${z} >", "c": "12", "d": 12})
case("a=007\nb=true\nc=${a}-${b}\nd=false", {"a": 7, "b": True, "c": "007-true", "d": False})
expect("config", r"[type(v).__name__ for v in m.parse('a=true\nb=false').values()]", ["bool", "bool"])
expect("config", "type(m.parse('a=1')['a']).__name__", "int")
case("", {})
for text in ["a=1\nA=2", "[s]\na=1\n[S]\na=2", "a=${b}\nb=1", "[s]\na=1\nb=${a}", 'a="x', 'a="x" y', "word", "=1", "a b=1", "[]", "[a.b]"]:
    case(text, "ValueError")
EOF
