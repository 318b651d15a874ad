#!/usr/bin/env python3
"""Fails if a crate has lost a public path, following re-exports into the workspace's other crates.

Usage: scripts/lost-paths.py OLD/CRATE.json NEW/CRATE.json

Each folder holds rustdoc's JSON for every library, private items included.
"""

import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

Item = dict[str, Any]


class Crate:
    def __init__(self, file: Path) -> None:
        docs = json.loads(file.read_text())
        self.file = file
        self.items: dict[str, Item] = docs["index"]
        self.origins: dict[str, Item] = docs["paths"]
        self.root = self.items[str(docs["root"])]
        self.by_origin = {
            (origin["kind"], *origin["path"]): self.items[key]
            for key, origin in self.origins.items()
            if key in self.items
        }

    def follow(self, target: int | None) -> tuple["Crate", Item] | None:
        """What a `use` names, unless that is outside the workspace."""
        key = str(target)
        if key in self.items:
            return self, self.items[key]
        if key not in self.origins:
            return None
        origin = self.origins[key]
        file = self.file.with_stem(origin["path"][0])
        if not file.exists():
            return None
        other = load(file)
        return other, other.by_origin[origin["kind"], *origin["path"]]


@cache
def load(file: Path) -> Crate:
    return Crate(file)


def paths_of(crate: Crate, item: Item, path: str) -> Iterator[str]:
    """The item's own kind and path, and then those of all that it exports."""
    (kind,) = item["inner"]
    yield f"{kind} {path}"
    if kind == "module":
        yield from exports(crate, item, path)


def exports(crate: Crate, module: Item, path: str) -> Iterator[str]:
    for key in module["inner"]["module"]["items"]:
        item = crate.items[str(key)]
        if item["visibility"] != "public":
            continue
        use = item["inner"].get("use")
        if use is None:
            yield from paths_of(crate, item, f"{path}::{item['name']}")
            continue
        target = crate.follow(use["id"])
        if target is None:
            yield f"re-export of {use['source']} as {path}::{use['name']}"
        elif use["is_glob"]:
            yield from exports(*target, path)
        else:
            yield from paths_of(*target, f"{path}::{use['name']}")


def public_paths(file: Path) -> set[str]:
    crate = load(file)
    return set(exports(crate, crate.root, file.stem))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    old = public_paths(Path(sys.argv[1]))
    new = public_paths(Path(sys.argv[2]))
    lost = sorted(old - new)
    for path in lost:
        print(f"lost: {path}")
    print(f"{len(old) - len(lost)} of {len(old)} public paths remain")
    sys.exit(1 if lost else 0)


if __name__ == "__main__":
    main()
