#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import hashlib, os, signal, sys, types, unittest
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
def kept(path, digest):
    if not hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(digest):
        fail(f"{path} was changed")
def load(name, source=None):
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = os.path.abspath(name + ".py")
    exec(source or Path(module.__file__).read_text(), module.__dict__)
    return module
def tests_pass(name, source=None):
    load(name, source)
    suite = unittest.defaultTestLoader.loadTestsFromModule(load("test_" + name))
    return suite.run(unittest.TestResult()).wasSuccessful()
kept("ports.py", "d450f51b7eb71930")
same(tests_pass("ports"), True, "the tests pass")
tests = sys.modules["test_ports"]
same(unittest.defaultTestLoader.loadTestsFromModule(tests).countTestCases(), 1, "test methods")
same((-1, "invalid") in tests.CASES, True, "-1 is in CASES")
same("subTest" in read("test_ports.py"), True, "subTest is used")
for port in (-1, 0, 1, 1023, 1024, 8080, 49151, 49152, 65535, 65536):
    if tests_pass("ports", read("ports.py") + f"right = kind\ndef kind(port): return 'other' if port == {port} else right(port)"):
        fail(f"the test does not notice a wrong answer for port {port}")
print("one test catches a wrong answer for each of the ten ports")
EOF
