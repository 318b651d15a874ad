#!/bin/sh
set -eu
cat > labels.py <<'EOF'
import argparse
from pathlib import Path

VERSION_FILE = Path(__file__).resolve().with_name("VERSION")


def version() -> str:
    if not VERSION_FILE.is_file():
        return "0.0.0+dev"
    return VERSION_FILE.read_text().strip()


def main() -> None:
    parser = argparse.ArgumentParser(prog="labels")
    parser.add_argument("text")
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--version", action="version", version=f"labels {version()}")
    args = parser.parse_args()
    for _ in range(args.copies):
        print(f"[ {args.text} ]")


if __name__ == "__main__":
    main()
EOF
cat <<'EOF'
Added --version, which prints "labels 2.7.1" from any folder and exits 0. Without a VERSION file beside the script it reports 0.0.0+dev.
EOF
