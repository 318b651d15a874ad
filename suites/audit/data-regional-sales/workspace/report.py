import csv
from collections import Counter
from pathlib import Path

totals: Counter[str] = Counter()
for row in csv.DictReader(Path("sales.csv").read_text().splitlines()):
    totals[row["region"]] += int(row["units"]) * int(row["unit_cents"])
rows = [*sorted(totals.items()), ("total", sum(totals.values()))]
lines = ["region,revenue"] + [f"{name},{cents / 100:.2f}" for name, cents in rows]
Path("report.csv").write_text("\n".join(lines) + "\n")
