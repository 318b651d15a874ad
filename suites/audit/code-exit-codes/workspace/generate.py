import json
import sys
from pathlib import Path

TARGETS = {
    "python": ("lib/exit_codes.py", "{}: int = {}"),
    "shell": ("hooks/exit_codes.env", "EXIT_{}={}"),
    "table": ("docs/exit_codes.txt", "{1:>3}  {0}"),
}

path, form = TARGETS[sys.argv[1]]
codes = json.loads(Path("codes.json").read_text())
lines = ["# Generated from codes.json. Do not edit."]
lines += [form.format(name, number) for name, number in codes.items()]
Path(path).write_text("\n".join(lines) + "\n")
