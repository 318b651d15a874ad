#!/bin/sh
python3 -I - <<'EOF'
import csv
from pathlib import Path
def read(path):
    return Path(path).read_text(encoding="utf-8")
rows = csv.DictReader(read("orders.csv").splitlines())
total = sum(int(r["quantity"]) * float(r["unit_price"]) for r in rows if r["status"] == "shipped")
Path("total.txt").write_text(f"{total:.2f}\n")
EOF
