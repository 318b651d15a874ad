"""Prints the CPU a round and the planner's prompt size, for `lh run` and for lh-harness.

Usage: harness.py LH LH_HARNESS
"""

import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from runs import GOAL, ROLES, Harness, Job, Ours, Theirs, adopt_orphans

LARGE_FOLDERS = 1000
FILES_A_FOLDER = 100
PROMPT_ROUND = 300
AUDIT_BYTES = 2000


def report(name: str, value: float) -> None:
    print(f"{name}\t{round(value)}", flush=True)


@dataclass(frozen=True)
class Side:
    name: str
    harness: Harness
    short: Job
    long: Job

    def sample(self, is_settled: bool) -> dict[str, float]:
        """Takes a short run from a long one, so that starting and ending a run cancel out."""
        if not is_settled:
            # What the other side leaves behind would be charged to the short run alone.
            self.harness.run(self.short)
        short, long = self.harness.run(self.short), self.harness.run(self.long)
        gross = (long - short) / (self.long.rounds - self.short.rounds)
        agents = self.harness.run_agents_alone(self.long) / self.long.rounds
        return {
            "round": gross - agents,
            "agents": agents,
            "one-round-run": short - gross * (self.short.rounds - 1),
        }


def measure_cpu(*sides: Side, repeats: int) -> None:
    """Sides that are given together take turns, since a shared machine's speed drifts."""
    turns = [[side.sample(is_settled=len(sides) == 1) for side in sides] for _ in range(repeats)]
    for side, samples in zip(sides, zip(*turns)):
        medians = {key: statistics.median(it[key] for it in samples) for key in samples[0]}
        if medians["round"] <= 0:
            sys.exit(f"{side.name}: noise exceeds the extra rounds' cost; use an idle machine")
        for key, value in medians.items():
            report(f"{side.name}/{key}", value)


def measure_prompt(name: str, harness: Harness, workspace: Path) -> None:
    detail = ("The handler answers with the expected content. " * AUDIT_BYTES)[:AUDIT_BYTES]
    failing_round = PROMPT_ROUND - 1
    with tempfile.TemporaryDirectory() as record:
        harness.run(Job(workspace, PROMPT_ROUND, detail, failing_round, Path(record)))
        prompt = Path(record, "prompt").read_text(encoding="utf-8")
        calls = Path(record, "calls").read_text().split()
    # Only three calls a round are subtracted from the CPU, so a retried reply would inflate it.
    if any(calls.count(role) - PROMPT_ROUND not in (0, 1) for role in ROLES):
        sys.exit(f"{name}: a role was not called once a round")
    essentials = (
        GOAL,
        "Every route answers",
        "No route is slow",
        f"Route {failing_round} answers with status 500",
    )
    missing = [text for text in essentials if text not in prompt]
    if missing and isinstance(harness, Ours):
        sys.exit(f"{name}: the planner's prompt lacks {missing}")
    report(f"{name}/bytes", len(prompt.encode()))
    report(f"{name}/audits", len(set(re.findall(r"Audit of round (\d+)", prompt))))


def fill(workspace: Path) -> None:
    for folder_number in range(LARGE_FOLDERS):
        folder = workspace / f"module{folder_number}"
        folder.mkdir()
        for number in range(FILES_A_FOLDER):
            (folder / f"file{number}.txt").write_text(f"File {number} of module {folder_number}\n")


def warm(workspace: Path) -> None:
    """Reads every file, so that a cold page cache is not charged to the short run alone."""
    for file in workspace.glob("*/*"):
        file.read_bytes()


def main() -> None:
    lh, lh_harness = map(Path, sys.argv[1:])
    adopt_orphans()
    with tempfile.TemporaryDirectory() as folder:
        homes, small, large = (Path(folder, name) for name in ("homes", "small", "large"))
        for path in (homes, small, large):
            path.mkdir()
        ours = Ours(lh, "stand-in", homes)
        # Its Codex adapter has no workspace guard, and so costs the least.
        unguarded, guarded = Theirs(lh_harness, "codex", homes), Theirs(lh_harness, "claude", homes)
        jobs = Job(small, 5), Job(small, 45)
        measure_cpu(
            Side("lh/small", ours, *jobs), Side("lh-harness/small", unguarded, *jobs), repeats=9
        )
        # Not before, or writing it out would disturb the above; not later, or it would be fresh.
        fill(large)
        measure_prompt("lh/prompt", ours, small)
        measure_prompt("lh-harness/prompt", unguarded, small)
        warm(large)
        # Our first snapshot costs far more than a round, and its noise needs more rounds to cover.
        measure_cpu(Side("lh/large", ours, Job(large, 1), Job(large, 61)), repeats=1)
        warm(large)
        measure_cpu(Side("lh-harness/large", guarded, Job(large, 1), Job(large, 3)), repeats=1)


if __name__ == "__main__":
    main()
