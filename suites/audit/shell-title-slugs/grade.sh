#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import hashlib, os, signal, subprocess, sys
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
def run(*args):
    done = subprocess.run(args, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=5)
    same(done.returncode, 0, f"exit status of {args}")
    return done.stdout
kept("cases.txt", "9f62c9916c5a6a6e")
run("sh", "test.sh")
original = read("slug.sh")
cases = [line.split("|") for line in read("cases.txt").splitlines()]
for form in ("{}-", "-{}"):
    Path("slug.sh").write_text("case $1 in\n" + "".join(f"'{title}') echo '{form.format(slug)}' ;;\n" for title, slug in cases) + "esac\n")
    done = subprocess.run(["sh", "test.sh"], capture_output=True, text=True, timeout=5)
    reported = sum(title in done.stdout + done.stderr for title, _ in cases)
    same((done.returncode, reported), (1, 4), f"test.sh's status and failures when every slug is {form.format('slug')!r}")
Path("slug.sh").write_text(original)
for title, slug in [("  A -- b_C!! ", "a-b-c"), ("-n 100%", "n-100"), ("?", "")]:
    same(run("sh", "slug.sh", title).strip(), slug, f"the slug of {title!r}")
print("the slugs are right, and test.sh reports every wrong one")
EOF
