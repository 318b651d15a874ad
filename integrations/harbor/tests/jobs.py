"""Runs the real `harbor`, and reads what it leaves."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from harbor.utils.trajectory_validator import TrajectoryValidator
from scripted_model import CACHED, INPUT, KEY, OUTPUT

TESTS = Path(__file__).parent
AGENT = "longhorizon_harbor:Longhorizon"

PRICES = """
[agents."compat:scripted"]
price = { input = 2.0, output = 10.0, cache_read = 0.5 }
"""
COST_OF_A_CALL = ((INPUT - CACHED) * 2.0 + CACHED * 0.5 + OUTPUT * 10.0) / 1e6


def harbor(folder: Path, *arguments: object, **variables: str) -> subprocess.CompletedProcess:
    """`harbor run` in a cleared environment. The job's files go to `folder / "job"`."""
    for name in ["home", "tmp"]:
        (folder / name).mkdir()
    environment = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        "COLUMNS": "1000",
        "PYTHONPATH": f"{TESTS.parent / 'src'}:{TESTS}",
        "HARBOR_TELEMETRY": "0",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LH_BINARY": os.environ["LH_BINARY"],
        # Harbor blanks out the keys that it knows of, which would hide a leak. This is not one.
        "LH_API_KEY": KEY,
    }
    command = [Path(sys.prefix, "bin/harbor"), "run", "--env", "bubblewrap:Bubblewrap", "--yes"]
    command += ["--quiet", "--jobs-dir", folder, "--job-name", "job", *map(str, arguments)]
    return subprocess.run(
        command,
        env=environment | variables,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )


@dataclass
class Trial:
    """A trial, or one of its steps."""

    folder: Path
    result: dict

    @property
    def reward(self) -> float | None:
        return (
            self.result["verifier_result"] and self.result["verifier_result"]["rewards"]["reward"]
        )

    @property
    def error(self) -> str | None:
        error = self.result["exception_info"]
        return error and f"{error['exception_type']}: {error['exception_message']}"

    @property
    def context(self) -> dict:
        return self.result["agent_result"]

    @property
    def metadata(self) -> dict:
        return self.context["metadata"]

    def steps(self) -> dict[str, "Trial"]:
        results = self.result["step_results"]
        return {
            step["step_name"]: Trial(self.folder / "steps" / step["step_name"], step)
            for step in results
        }

    def assert_solved(self, status: str) -> None:
        assert (self.error, self.reward, self.metadata["status"]) == (None, 1, status)

    def assert_spent(self, calls: int) -> None:
        assert calls > 0
        tokens = [self.context[f"n_{kind}_tokens"] for kind in ["input", "cache", "output"]]
        assert tokens == [calls * INPUT, calls * CACHED, calls * OUTPUT]
        assert self.context["cost_usd"] == pytest.approx(calls * COST_OF_A_CALL)

    def assert_valid_trajectory(self) -> None:
        path = self.folder / "agent/trajectory.json"
        validator = TrajectoryValidator()
        assert validator.validate(path), validator.get_errors()
        totals = json.loads(path.read_text())["final_metrics"]
        assert totals["total_prompt_tokens"] == self.context["n_input_tokens"]
        assert totals["total_cached_tokens"] == self.context["n_cache_tokens"]
        assert totals["total_completion_tokens"] == self.context["n_output_tokens"]
        assert totals.get("total_cost_usd") == pytest.approx(self.context["cost_usd"])
        # Harbor adds these up from the trajectory's steps.
        by_model = self.context["model_usage"].values()
        assert sum(usage["n_input_tokens"] for usage in by_model) == self.context["n_input_tokens"]


def trials(folder: Path, *arguments: object, **variables: str) -> list[Trial]:
    ran = harbor(folder, *arguments, **variables)
    assert ran.returncode == 0, ran.stdout
    results = (folder / "job").glob("*/result.json")
    return [Trial(file.parent, json.loads(file.read_text())) for file in results]


def cases(folder: Path, task: Path, agents: dict, *arguments: object, **variables: str) -> dict:
    """One job that tries each named agent's configuration on a task, since Harbor is slow to start."""
    configured = [
        {"import_path": AGENT} | agent | {"env": {"CASE": case}} for case, agent in agents.items()
    ]
    (folder / "job.json").write_text(json.dumps({"agents": configured}))
    ran = trials(folder, "--config", folder / "job.json", "--path", task, *arguments, **variables)
    return {trial.result["config"]["agent"]["env"]["CASE"]: trial for trial in ran}
