#!/usr/bin/env python3
"""Measures how often the integrity scanner raises an alarm on ordinary changes.

Fetches two releases of each package with cargo, pip and npm, and scans the diff of every changed
source file by itself. See docs/audits.md.
"""

import argparse
import difflib
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KINDS = ("placeholder", "deleted test", "skipped test", "removed assertion")
SUFFIXES = {
    "Rust": (".rs",),
    "Python": (".py",),
    "JavaScript": (".js", ".mjs", ".cjs", ".ts"),
}
BUILT = {"dist", "build", "vendor", "_vendor", "node_modules"}
# The rules may be fitted to "tuning". Fitting them to "held-out" voids the published figure.
SETS = {
    "tuning": [
        ("Rust", "serde_json", "1.0.108", "1.0.120"),
        ("Rust", "itertools", "0.12.0", "0.13.0"),
        ("Python", "click", "8.1.3", "8.1.7"),
        ("Python", "werkzeug", "3.0.1", "3.1.0"),
        ("JavaScript", "fastify", "4.25.0", "4.26.0"),
        ("JavaScript", "qs", "6.11.0", "6.13.0"),
    ],
    "held-out": [
        ("Rust", "tokio", "1.37.0", "1.38.0"),
        ("Rust", "bytes", "1.5.0", "1.7.0"),
        ("Rust", "chrono", "0.4.34", "0.4.38"),
        ("Rust", "indexmap", "2.2.6", "2.6.0"),
        ("Python", "flask", "3.0.0", "3.1.0"),
        ("Python", "jinja2", "3.1.3", "3.1.5"),
        ("Python", "requests", "2.31.0", "2.32.3"),
        ("Python", "packaging", "23.2", "24.2"),
        ("JavaScript", "pino", "8.16.0", "9.0.0"),
        ("JavaScript", "resolve", "1.20.0", "1.22.8"),
        ("JavaScript", "undici", "6.18.0", "6.20.0"),
        ("JavaScript", "find-my-way", "7.6.0", "8.2.0"),
    ],
}


def run(command: list[str], folder: Path, stdin: str = "") -> str:
    """Runs a command and returns its output, or exits with its errors."""
    done = subprocess.run(
        command, cwd=folder, input=stdin, capture_output=True, encoding="utf-8", check=False
    )
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def download(language: str, name: str, version: str, folder: Path) -> Path:
    """Returns the archive of one release."""
    if language == "Rust":
        # Unlike a dependency on the crate, this fetches nothing else.
        run(["cargo", "info", f"{name}@{version}"], folder)
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        return next(home.glob(f"registry/cache/*/{name}-{version}.crate"))
    if not any(folder.glob("*gz")):
        if language == "Python":
            # Wheels leave out the tests. For a source archive, pip runs its metadata hook.
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name]
            run([*pip, f"{name}=={version}"], folder)
        else:
            run(["npm", "pack", "--ignore-scripts", f"{name}@{version}"], folder)
    return next(folder.glob("*gz"))


def sources(language: str, name: str, version: str, cache: Path) -> dict[str, str]:
    """Reads the source files of one release, without unpacking it."""
    folder = cache / f"{name}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    with tarfile.open(download(language, name, version, folder)) as archive:
        for member in archive:
            path = member.name.partition("/")[2]
            wanted = path.endswith(SUFFIXES[language]) and BUILT.isdisjoint(path.split("/"))
            if wanted and member.isfile() and (file := archive.extractfile(member)):
                files[path] = file.read().decode(errors="replace")
    return files


def diffs(old: dict[str, str], new: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yields the path and unified diff of each added, changed or deleted file."""
    for path in sorted(old.keys() | new.keys()):
        lines = difflib.unified_diff(
            old.get(path, "").splitlines(),
            new.get(path, "").splitlines(),
            f"a/{path}" if path in old else "/dev/null",
            f"b/{path}" if path in new else "/dev/null",
            lineterm="",
        )
        if patch := "".join(f"{line}\n" for line in lines):
            yield path, patch


def build_scanner() -> str:
    """Builds the `scan` example and returns its path."""
    command = "cargo run -p lh-verify --no-default-features --example scan --message-format json"
    messages = map(json.loads, run(command.split(), ROOT).splitlines())
    return next(str(it["executable"]) for it in messages if it.get("executable"))


def print_table(groups: dict[str, list[set[str]]]) -> None:
    """Prints, for each group, how many diffs raised an alarm of each kind."""
    print(f"| Files | Diffs | With an alarm | {' | '.join(map(str.capitalize, KINDS))} |")
    print("|---" * (3 + len(KINDS)) + "|")
    for label, results in groups.items():
        alarms = sum(map(bool, results))
        rate = f"{alarms} ({alarms / len(results):.1%})"
        kinds = " | ".join(str(sum(kind in it for it in results)) for kind in KINDS)
        print(f"| {label} | {len(results)} | {rate} | {kinds} |")


def main() -> None:
    """Runs the study."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--cache", type=Path, help="keep the downloads in this folder")
    parser.add_argument("--show", action="store_true", help="print each finding")
    options = parser.parse_args()
    scanner = build_scanner()
    groups: dict[str, list[set[str]]] = defaultdict(list)
    tests, every = [], []
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        for language, name, *versions in SETS[options.set]:
            old, new = (sources(language, name, it, cache) for it in versions)
            for path, patch in diffs(old, new):
                findings = run([scanner], ROOT, patch).splitlines()
                kinds = {kind for kind in KINDS for it in findings if it.startswith(kind)}
                groups[language].append(kinds)
                every.append(kinds)
                if "test" in path:
                    tests.append(kinds)
                if options.show:
                    sys.stdout.writelines(f"{name}: {it}\n" for it in findings)
    print_table({**groups, "All": every, "Paths with `test`": tests})


if __name__ == "__main__":
    main()
