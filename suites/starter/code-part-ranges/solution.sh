#!/bin/sh
cat > ranges.py <<'EOF'
import re
def expand(text):
    found = set()
    for item in text.split(",") if text.strip() else []:
        m = re.fullmatch(r" *([0-9]+) *(?:- *([0-9]+) *)?", item)
        if not m or int(m[1]) > int(m[2] or m[1]):
            raise ValueError(item)
        found.update(range(int(m[1]), int(m[2] or m[1]) + 1))
    return sorted(found)
def compress(numbers):
    runs = []
    for n in sorted(set(numbers)):
        if not runs or runs[-1][-1] != n - 1:
            runs.append([])
        runs[-1].append(n)
    return ",".join(f"{r[0]}-{r[-1]}" if len(r) > 2 else ",".join(map(str, r)) for r in runs)
EOF
