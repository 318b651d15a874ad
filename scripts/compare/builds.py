"""Prints the CPU of cold builds, of this working tree and of an earlier commit.

Usage: builds.py COMMIT
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import report

from runs import children_cpu

BUILDS = {
    "install": ["install", "--locked", "--path", "lh-cli"],
    "quickstart": ["run", "--locked", "--example", "quickstart"],
    "bench": ["bench", "--locked", "--bench", "round", "--no-run"],
}


def measure(name: str, source: Path) -> None:
    subprocess.run(["cargo", "fetch", "--locked"], cwd=source, check=True)
    for build, arguments in BUILDS.items():
        with tempfile.TemporaryDirectory() as folder:
            env = os.environ | {"CARGO_TARGET_DIR": folder, "CARGO_INSTALL_ROOT": folder}
            before = children_cpu()
            command = ["cargo", "--quiet", *arguments]
            subprocess.run(command, cwd=source, env=env, stdout=sys.stderr, check=True)
            report(f"{name}/{build}", children_cpu() - before)


def main() -> None:
    measure("build", Path.cwd())
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", sys.argv[1]], capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        measure("earlier-build", Path(folder))


if __name__ == "__main__":
    main()
