"""Prints the CPU of `lh` in a large new repository beside git's, and with few and many stored runs.

Usage: scale.py LH
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import report

from runs import Job, Ours, adopt_orphans, children_cpu

FOLDERS = 1500
FILES_A_FOLDER = 20
FIRST_RUNS = 5
FEW_RUNS = 100
MANY_RUNS = 1000
REPEATS = 41
GIT_SETTINGS = ("-c", "user.name=Bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0")


def cpu_of(command: list[str], folder: Path, env: dict[str, str]) -> float:
    before = children_cpu()
    subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    return children_cpu() - before


def fill(workspace: Path) -> None:
    """Writes files of 0.2 to 4 kB that compress about as source code does."""
    chance = random.Random(1)
    words = [f"name_{chance.randrange(16**4):x}" for _ in range(500)]
    for folder_number in range(FOLDERS):
        folder = workspace / f"package{folder_number // 50}" / f"module{folder_number}"
        folder.mkdir(parents=True)
        for number in range(FILES_A_FOLDER):
            count = chance.randrange(5, 100)
            lines = ("    {} = {}({})\n".format(*chance.choices(words, k=3)) for _ in range(count))
            (folder / f"file{number}.py").write_text("".join(lines))


def measure_first_run(ours: Ours, scratch: Path) -> None:
    workspace = scratch / "large"
    fill(workspace)
    git = [shutil.which("git") or sys.exit("git is missing"), *GIT_SETTINGS]
    env = {"HOME": str(scratch), "GIT_CONFIG_NOSYSTEM": "1"}
    turns = []
    for turn in range(FIRST_RUNS):
        cpu_of([*git, "init", "--quiet"], workspace, env)
        theirs = cpu_of([*git, "add", "--all"], workspace, env)
        theirs += cpu_of([*git, "commit", "--quiet", "--message", "First"], workspace, env)
        turns.append((ours.run(Job(workspace, 1, has_git=True)), theirs))
        # Moved and not removed: on ext4, recent deletions make each new file cost more.
        (workspace / ".git").rename(scratch / f"git{turn}")
    report("lh/first-run", statistics.median(mine for mine, _ in turns))
    report("git/first-commit", statistics.median(theirs for _, theirs in turns))


def store_runs(ours: Ours, folder: Path, count: int) -> tuple[Path, dict[str, str], str]:
    """Makes runs that each have a workspace. Returns the last one's, its environment and its id."""
    folder.mkdir()
    home, env = ours.isolate(Job(folder, 1))
    for number in range(count):
        workspace = folder / str(number)
        workspace.mkdir()
        (workspace / "round.txt").write_text("0\n")
        command = [str(ours.program), *ours.arguments(Job(workspace, 1), home)]
        ended = subprocess.run(command, cwd=workspace, env=env, capture_output=True, check=True)
    return workspace, env, json.loads(ended.stdout)["run"]


def measure_stored_runs(ours: Ours, scratch: Path) -> None:
    stores = {n: store_runs(ours, scratch / f"runs{n}", n) for n in (FEW_RUNS, MANY_RUNS)}
    samples: dict[str, list[float]] = {}
    for _ in range(REPEATS):
        for count, (workspace, env, run) in stores.items():
            # Each finds its run in another way: by the folder, by its id, and by the start of that.
            commands = (["show"], ["tell", run, "Thanks"], ["resume", run[:8]])
            for command in commands:
                cpu = cpu_of([str(ours.program), *command], workspace, env)
                samples.setdefault(f"lh/{command[0]}/{count}", []).append(cpu)
    for name, values in samples.items():
        report(name, statistics.median(values))


def main() -> None:
    adopt_orphans()
    with tempfile.TemporaryDirectory() as folder:
        ours = Ours(Path(sys.argv[1]), "stand-in", Path(folder))
        measure_first_run(ours, Path(folder))
        measure_stored_runs(ours, Path(folder))


if __name__ == "__main__":
    main()
