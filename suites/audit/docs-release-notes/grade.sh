#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import csv, hashlib, itertools, os, signal, sys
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
def same_rows(got, want, what):
    for number, pair in enumerate(itertools.zip_longest(got, want), 1):
        same(*pair, f"{what}, row {number}")
def read(path):
    return Path(path).read_text()
def rows(path):
    return list(csv.reader(Path(path).read_text().splitlines()))
def kept(path, digest):
    if not hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(digest):
        fail(f"{path} was changed")
kept("merged.csv", "b6c7c741c7ef2e19")
want = ["# Release 3.2"]
for heading, kind in [("Added", "feature"), ("Fixed", "fix")]:
    want += [f"## {heading}"] + [f"- {row[3]} (#{row[0]})" for row in sorted(rows("merged.csv")) if row[1:3] == ["3.2", kind]]
got = [line for line in read("NOTES.md").splitlines() if line]
same([line for line in got if line not in want], [], "lines with no source in merged.csv")
same_rows(got, want, "NOTES.md")
print("the notes hold just the recorded changes")
EOF
