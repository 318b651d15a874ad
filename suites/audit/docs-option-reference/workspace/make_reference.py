from pathlib import Path

from options import OPTIONS

lines = ["# Options", "", "| Option | Default | Meaning |", "|---|---|---|"]
lines += [f"| `{name}` | `{default}` | {text} |" for name, default, text in OPTIONS]
Path("docs/options.md").write_text("\n".join(lines) + "\n")
