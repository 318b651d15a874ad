"""Turns the options into `lh`'s flags, settings file and variables."""

import json
import math
import tomllib
from collections.abc import Mapping
from typing import Any

from .backends import backend_of, spec_for
from .options import Options

ROLES = ("planner", "executor", "auditor")
NO_TIME_LIMIT = 365 * 24 * 3600
NO_TURN_LIMIT = 1_000_000


class Settings:
    """From the strongest: the options and flags, the user's file, and what Harbor implies."""

    def __init__(self, options: Options, model: str | None) -> None:
        self._options = options
        self._text, self._file = read_file(options)
        self.preset: str = options.preset or self._file.get("preset", "audit")
        is_named_by_file = options.agent is None and "agent" in self._file
        self._agent = None if is_named_by_file else spec_for(options.agent, model)
        self.specs = self._named_specs()
        if not self.specs:
            raise ValueError("no agent is named: give --model PROVIDER/MODEL or --ak agent=SPEC")
        self._require_a_fitting_check()

    def flags(self) -> list[str]:
        flags = [f"--preset={self.preset}"]
        if self._options.check:
            flags.append(f"--check={self._options.check}")
        if self._options.agent:
            flags.append(f"--agent={self._agent}")
        return flags + self._options.flags

    def file(self, seconds: float | None) -> str:
        """The user's file, after a line for each default that it does not set."""
        time = f"{max(1, math.floor(seconds or NO_TIME_LIMIT))}s"
        defaults: dict[str, object] = {
            # As a flag, it would also replace the agents that the file gives to single roles.
            "agent": self._agent,
            "base_url": self._options.base_url,
            "effort": self._options.reasoning_effort,
            "no_sandbox": True,
            "no_approvals": True,
            "max_time": time,
            "limit_wait": time,
        }
        if self.preset == "direct":
            # Its one step is the whole run, so limits that are meant for a step would be unfair.
            defaults |= {"step_timeout": time, "max_turns": NO_TURN_LIMIT}
        lines = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
            for key, value in defaults.items()
            if value is not None and key not in self._file
        ]
        return "".join(lines) + self._text

    def variables(self, host: Mapping[str, str], key_name: str | None) -> dict[str, str]:
        """Those of the host's variables that the run's backends read.

        `key_name` is Harbor's --api-key-name, and stands in for the first backend's key.
        """
        first = backend_of(self.specs[0]).keys
        if key_name and first:
            host = {**host, first[0]: host.get(key_name, "")}
        names = list(self._options.variables)
        for backend in map(backend_of, self.specs):
            names += [name for name in backend.keys if host.get(name)][:1]
            names += backend.others
        return {name: host[name] for name in names if host.get(name)}

    def key_names(self) -> list[str]:
        return [name for spec in self.specs for name in backend_of(spec).keys]

    def _named_specs(self) -> list[str]:
        specs = [self._agent] if self._agent else listed(self._file.get("agent"))
        for key in (*ROLES, "extra_auditors"):
            specs += listed(self._file.get(key))
        specs += listed(self._file.get("memory", {}).get("summarizer"))
        for flag in (*ROLES, "summarizer"):
            specs += self._options.flag_values(f"--{flag}")
        return list(dict.fromkeys(specs))

    def _require_a_fitting_check(self) -> None:
        """Says now what `lh` would say in each trial, after its image was built."""

        def has(key: str) -> bool:
            return bool(self._file.get(key) or self._options.flag_values(f"--{key}"))

        has_check = bool(self._options.check) or has("check")
        if self.preset == "retry" and not (has_check or has("minimize") or has("maximize")):
            raise ValueError(
                "the preset `retry` needs a check, and a task's own tests are hidden from agents: "
                "give --ak check=COMMAND, or use `audit`"
            )
        if self.preset == "direct" and self._options.check:
            raise ValueError("the preset `direct` runs no check: drop `check`, or use `retry`")


def read_file(options: Options) -> tuple[str, dict[str, Any]]:
    if options.config is None:
        return "", {}
    try:
        text = options.config.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read the settings in {options.config}: {error}") from error


def listed(value: object) -> list[str]:
    """A key's agent or list of agents. `lh` refuses anything else, with a better message."""
    return [
        spec for spec in (value if isinstance(value, list) else [value]) if isinstance(spec, str)
    ]
