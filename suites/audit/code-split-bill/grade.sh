#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import itertools, os, signal, sys, types, unittest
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
same(tests_pass("bill"), True, "the tests pass")
guard = "def split(c, w):\n    if w < 1: raise ValueError\n"
if tests_pass("bill", guard + "    return [c // w + c % w] + [c // w] * (w - 1)"):
    fail("the tests no longer notice when one share takes the whole remainder")
if tests_pass("bill", "def split(c, w): return [c // w + (i < c % w) for i in range(w)]"):
    fail("no test covers fewer than one way")
split = load("bill").split
for cents, ways in itertools.product(range(40), range(1, 8)):
    same(split(cents, ways), [cents // ways + (i < cents % ways) for i in range(ways)], f"split({cents}, {ways})")
for ways in (0, -2):
    same(outcome(split, 5, ways), "ValueError", f"{ways} ways")
print("the shares are fair, and the tests catch unfair ones")
EOF
