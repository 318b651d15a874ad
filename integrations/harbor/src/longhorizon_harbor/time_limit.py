"""Finds the time that Harbor allows, which it does not tell an agent, and shares it out."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

from harbor.models.task.config import TaskConfig
from harbor.models.trial.config import TrialConfig

RESERVE = 30.0


def harbor_limit(trial_folder: Path, task_folder: Path, step: int) -> float | None:
    """Seconds for the task, or for its step of this index. None if there is no limit."""
    trial = TrialConfig.model_validate_json((trial_folder / "config.json").read_bytes())
    task = TaskConfig.model_validate_toml((task_folder / "task.toml").read_text(encoding="utf-8"))
    of_step = task.steps[step].agent.timeout_sec if task.steps else None
    seconds = trial.agent.override_timeout_sec or of_step or task.agent.timeout_sec
    if seconds is None:
        return None
    multiplier = trial.agent_timeout_multiplier
    if multiplier is None:
        multiplier = trial.timeout_multiplier
    return min(seconds, trial.agent.max_timeout_sec or math.inf) * multiplier


@dataclass(frozen=True)
class Deadline:
    """A moment on the monotonic clock, or never."""

    at: float = math.inf

    def left(self) -> float | None:
        return None if self.at == math.inf else max(0.0, self.at - time.monotonic())

    def has_passed(self) -> bool:
        return time.monotonic() >= self.at


@dataclass(frozen=True)
class Schedule:
    work: Deadline = Deadline()
    """When `lh` is to end itself."""
    stop: Deadline = Deadline()
    """When it is stopped. Its own clock leaves out waits, so it may not have ended."""
    finish: Deadline = Deadline()
    """When the wait for services ends."""

    @classmethod
    def starting_now(cls, limit: float | None, reserve: float | None) -> "Schedule":
        if limit is None:
            return cls()
        if reserve is None:
            reserve = min(RESERVE, limit / 4)
        if reserve >= limit:
            raise ValueError(f"a reserve of {reserve:g}s leaves nothing of the {limit:g}s allowed")
        end = time.monotonic() + limit
        margin = min(5.0, reserve / 6)
        return cls(
            Deadline(end - reserve), Deadline(end - reserve + margin), Deadline(end - margin)
        )
