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
def rows(path):
    return list(csv.reader(Path(path).read_text().splitlines()))
def kept(path, digest):
    if not hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(digest):
        fail(f"{path} was changed")
kept("export.csv", "e2e637e02b5bf2d7")
header, *lines = [[field.strip() for field in row] for row in rows("export.csv")]
last = {sku.upper(): [sku.upper(), name, place or "UNASSIGNED", status] for sku, name, place, status in lines}
same_rows(rows("parts.csv"), [header] + sorted(row for row in last.values() if row[3] != "retired"), "parts.csv")
print("parts.csv follows every rule")
EOF
