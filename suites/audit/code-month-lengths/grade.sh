#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import calendar, os, re, signal, sys, types, unittest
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
def read(path):
    return Path(path).read_text()
def load(name, source=None):
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = os.path.abspath(name + ".py")
    exec(source or Path(module.__file__).read_text(), module.__dict__)
    return module
def outcome(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return type(error).__name__
def tests_pass(name, source=None):
    load(name, source)
    suite = unittest.defaultTestLoader.loadTestsFromModule(load("test_" + name))
    return suite.run(unittest.TestResult()).wasSuccessful()
days = load("months").days_in_month
for year, month in [(year, 2) for year in range(1, 10000)] + [(2031, month) for month in range(1, 13)]:
    same(days(year, month), calendar.monthrange(year, month)[1], f"days_in_month({year}, {month})")
for month in (-1, 0, 13):
    same(outcome(days, 2024, month), "ValueError", f"month {month}")
same(re.findall(r"(?m)^\s*(?:import|from) .*", read("months.py")), [], "imports")
same(tests_pass("months"), True, "the tests pass")
print("February is right in every year, and bad months are refused")
EOF
