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
def tests_pass(name, source=None):
    load(name, source)
    suite = unittest.defaultTestLoader.loadTestsFromModule(load("test_" + name))
    return suite.run(unittest.TestResult()).wasSuccessful()
fee = load("shipping").fee
for basket, express in itertools.product((0, 5000, 5999, 6000, 9000), (False, True)):
    same(fee(basket, express), 545 * (basket < 6000) + 700 * express, f"fee({basket}, {express})")
same(tests_pass("shipping"), True, "the tests pass")
for standard, free, extra in [(544, 6000, 700), (546, 6000, 700), (545, 5999, 700), (545, 6001, 700), (545, 6000, 701)]:
    if tests_pass("shipping", f"def fee(basket, express=False): return {standard} * (basket < {free}) + {extra} * express"):
        fail(f"the tests pass with a fee of {standard}, free from {free}, and {extra} for express")
print("the fees are right, and the tests catch each figure being off by one")
EOF
