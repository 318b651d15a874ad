#!/usr/bin/env python3
"""Prints the licences of the outside crates that are built into `lh` on this platform."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE_NAMES = ("licence", "license", "copying", "copyright", "notice", "unlicense")


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, encoding="utf-8")


def notice_files(folder: Path) -> list[Path]:
    """Looks in subfolders too, where a crate keeps the C libraries and fonts that it bundles."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".rs")
    return sorted(path for path in files if path.name.lower().startswith(NOTICE_NAMES))


def main() -> None:
    tree = cargo("tree", "--package=lh-cli", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    # Many crates have the same text, which is printed once.
    users_of_text: dict[str, list[str]] = {}
    print("`lh` includes these crates:\n")
    for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
        if crate["source"] is None or (crate["name"], f"v{crate['version']}") not in linked:
            continue
        terms = crate["license"] or "see its licence below"
        print(f"{crate['name']} {crate['version']} ({terms}) {crate['repository'] or ''}".strip())
        folder = Path(crate["manifest_path"]).parent
        for file in notice_files(folder):
            text = file.read_text(encoding="utf-8", errors="replace").strip()
            users_of_text.setdefault(text, []).append(str(file.relative_to(folder.parent)))
    for text, users in users_of_text.items():
        print("", "=" * 80, *users, "", text, sep="\n")


if __name__ == "__main__":
    main()
