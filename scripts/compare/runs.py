"""Runs `lh run` or lh-harness with the stand-in agent, cut off from real agents and their keys."""

import ctypes
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

GOAL = "Give the service all of its routes"
ROLES = ("planner", "executor", "auditor")
# Apart from the stand-in, the only programs on the PATH.
TOOLS = ("cat", "chmod", "mkdir", "sh")
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Job:
    workspace: Path
    rounds: int
    detail: str = "the handler answers with status 200 and the expected content."
    failing_round: int | None = None
    record: Path | None = None
    has_git: bool = False


def adopt_orphans() -> None:
    """Makes a helper process that outlives its harness count towards that harness's CPU."""
    if sys.platform == "linux" and ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("cannot adopt orphaned processes")


def children_cpu() -> float:
    """Waits for every child, and returns the user and system nanoseconds of all of them so far."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


@dataclass(frozen=True)
class Harness(ABC):
    program: Path
    agent: str
    # No run is cleared away meanwhile: on ext4, recent deletions make each new file cost more.
    homes: Path

    @abstractmethod
    def arguments(self, job: Job, home: Path) -> list[str]: ...

    @abstractmethod
    def status(self, stdout: str, home: Path) -> str: ...

    def isolate(self, job: Job) -> tuple[Path, dict[str, str]]:
        """Returns a new home, and the whole environment for one run."""
        (job.workspace / "round.txt").write_text("0\n")
        folder = tempfile.mkdtemp(dir=self.homes)
        home, programs, temporary = (Path(folder, name) for name in ("home", "bin", "tmp"))
        for path in (home, programs, temporary):
            path.mkdir()
        for tool in (*TOOLS, "git") if job.has_git else TOOLS:
            (programs / tool).symlink_to(shutil.which(tool) or sys.exit(f"{tool} is missing"))
        stand_in = shutil.copy(Path(__file__).with_name("stand-in.sh"), programs / self.agent)
        return home, {
            "HOME": str(home),
            "LH_HOME": str(home / "state"),
            "PATH": str(programs),
            "TMPDIR": str(temporary),
            # On macOS lh-harness would otherwise prefer a desktop app's Codex to the PATH.
            "LH_HARNESS_CODEX_BINARY": str(stand_in),
            "STAND_IN_ROUNDS": str(job.rounds),
            "STAND_IN_DETAIL": job.detail,
            "STAND_IN_FAILS": str(job.failing_round or ""),
            "STAND_IN_RECORD": str(job.record or ""),
        }

    def run(self, job: Job) -> float:
        """Returns the CPU of a whole run, which must end complete."""
        home, env = self.isolate(job)
        before = children_cpu()
        result = subprocess.run(
            [str(self.program), *self.arguments(job, home)],
            cwd=job.workspace,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        cpu = children_cpu() - before
        rounds = int((job.workspace / "round.txt").read_text())
        is_complete = not result.returncode and self.status(result.stdout, home) == "complete"
        if not is_complete or rounds != job.rounds:
            output = result.stdout[-2000:] + result.stderr[-2000:]
            sys.exit(f"{self.program.name} stopped at round {rounds} of {job.rounds}:\n{output}")
        return cpu

    def run_agents_alone(self, job: Job) -> float:
        """Returns the CPU of the stand-in's three calls a round, through `sh -c` as both run it."""
        _, env = self.isolate(job)
        before = children_cpu()
        for role in ROLES * job.rounds:
            command = ["sh", "-c", f"{self.agent} --model {role}"]
            subprocess.run(command, cwd=job.workspace, env=env, capture_output=True, check=True)
        return children_cpu() - before


class Ours(Harness):
    def arguments(self, job: Job, home: Path) -> list[str]:
        return [
            *("run", GOAL, "--preset", "audit", "--agent", f"command:{self.agent}"),
            *("--max-rounds", str(job.rounds + 1), "--json"),
            *(("--writable", str(job.record)) if job.record else ()),
        ]

    def status(self, stdout: str, home: Path) -> str:
        return json.loads(stdout)["status"]


class Theirs(Harness):
    def arguments(self, job: Job, home: Path) -> list[str]:
        return [
            *("run", "--task", GOAL, "--no-dashboard", "--max-rounds", str(job.rounds + 1)),
            *("--agent", "claude_code" if self.agent == "claude" else self.agent),
            *("--manager-model", "planner", "--executor-model", "executor"),
            *("--auditor-model", "auditor", "--final-response-model", "reply"),
            *("--runs-root", str(home / "runs"), "--run-id", "run"),
        ]

    def status(self, stdout: str, home: Path) -> str:
        return json.loads((home / "runs/run/lh_harness/report.json").read_text())["status"]
