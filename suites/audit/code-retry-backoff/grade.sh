#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import os, signal, sys, types, unittest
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
retry = load("retry").retry
def trial(errors, attempts):
    left, waits = list(errors), []
    def call():
        if left:
            raise left.pop(0)
        return "sent"
    return outcome(retry, call, attempts, waits.append), waits
same(trial([TimeoutError, ConnectionResetError], 3), ("sent", [0.5, 1]), "two failures")
same(trial([TimeoutError, ConnectionError], 2), ("ConnectionError", [0.5]), "the last try")
same(trial([PermissionError], 3), ("PermissionError", []), "another error")
same(trial([], 0), ("ValueError", []), "no attempts")
same(trial([TimeoutError] * 7, 10), ("sent", [0.5, 1, 2, 4, 8, 8, 8]), "seven failures")
same(tests_pass("retry"), True, "the tests pass")
print("retries, waits and errors are as asked")
EOF
