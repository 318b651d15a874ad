#!/bin/sh
python3 -I - <<'EOF'
import csv, json
from pathlib import Path
def read(path):
    return Path(path).read_text(encoding="utf-8")
found = [(r["id"], "-".join(r["day"].split("/")[::-1]), (r["fahrenheit"] - 32) / 1.8) for r in json.loads(read("old.json")) if r["fahrenheit"] is not None]
found += [(r["id"], r["day"], float(r["celsius"])) for r in csv.DictReader(read("new.csv").splitlines()) if r["celsius"]]
last = {i.strip().upper(): {"day": d, "celsius": round(c, 1)} for i, d, c in sorted(found, key=lambda r: r[1])}
Path("sensors.json").write_text(json.dumps([{"id": i, **last[i]} for i in sorted(last)]))
EOF
