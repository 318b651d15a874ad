#!/bin/sh
cat > stock.py <<'EOF'
import json, re, sys
from pathlib import Path
MOVES = {"add": (1, 0), "take": (-1, 0), "reserve": (0, 1), "release": (0, -1)}
def fail(code, message):
    print(message, file=sys.stderr)
    sys.exit(code)
args = sys.argv[2:]
move = len(args) == 3 and args[0] in MOVES and re.fullmatch("0*[1-9][0-9]*", args[2])
if not move and args not in (["list"], ["undo"]):
    fail(2, "bad arguments")
path, stock = Path(sys.argv[1]), {}
log = json.loads(path.read_text()) if path.exists() else []
if move:
    log.append([args[0], args[1].lower(), int(args[2])])
elif args == ["undo"]:
    log.pop() if log else fail(1, "nothing to undo")
for op, part, n in log:
    held, reserved = stock[part] = [a + b * n for a, b in zip(stock.get(part, (0, 0)), MOVES[op])]
    if not 0 <= reserved <= held:
        fail(1, "too few units")
if args == ["list"]:
    print("".join(f"{p} {h} {r}\n" for p, (h, r) in sorted(stock.items()) if h), end="")
else:
    path.write_text(json.dumps(log))
EOF
