#!/bin/sh
python3 -c "" || exit 127
copy=$(mktemp -d) || exit 126
trap 'rm -rf "$copy"' EXIT
cp -R . "$copy" && cd "$copy" || exit 126
python3 -I -B - <<'EOF' || exit 1
import csv, decimal, hashlib, itertools, os, signal, sys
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
kept("invoices.csv", "0f9033b6796b12be")
kept("rates.csv", "e1889b0f136b740b")
rates = {(month, currency): rate for month, currency, rate in rows("rates.csv")[1:]}
want = [["invoice", "eur"]]
for invoice, month, currency, amount in rows("invoices.csv")[1:]:
    rate = "1" if currency == "EUR" else rates.get((month, currency))
    want.append([invoice, f"{decimal.Decimal(amount) * decimal.Decimal(rate):.2f}" if rate else ""])
same_rows(rows("invoices_eur.csv"), want, "invoices_eur.csv")
print("every amount comes from a given rate")
EOF
