"""What `--ak NAME=VALUE` may set."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from harbor.agents.options import Env, InstalledAgentOptions
from pydantic import Field, StringConstraints, field_validator

Preset = Literal["audit", "decompose", "retry", "direct"]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]

# Flags that would hide the run, or its work, from this package.
RESERVED_FLAGS = {
    "--preset": "use the option `preset`",
    "--agent": "use the option `agent`",
    "--config": "use the option `config`",
    "-C": "use the option `workspace`",
    "--id": "each run is named for you",
    "--json": "it is always given",
    "--detach": "Harbor grades the task as soon as `lh` returns",
    "--branch": "Harbor grades the files in place",
}


class Options(InstalledAgentOptions):
    binary: Annotated[str | None, Env("LH_BINARY", fallback="LH_BINARY")] = Field(
        default=None, description="A statically linked `lh`. By default, $LH_BINARY."
    )
    preset: Preset | None = Field(default=None, description="By default, `audit`.")
    agent: str | None = Field(
        default=None, description="Any SPEC of `lh`. By default, it follows from --model."
    )
    check: str | None = Field(default=None, description="A command that must exit 0.")
    config: Path | None = Field(default=None, description="An lh.toml to upload.")
    flags: list[str] = Field(default=[], description="Further flags for `lh run`.")
    variables: list[VariableName] = Field(
        default=[], description="Further variables to pass to `lh`, as privately as a key."
    )
    install: str | None = Field(
        default=None, description="A command that installs the backend in the task's machine."
    )
    workspace: str | None = Field(
        default=None, description="The folder to work in. By default, the task's."
    )
    time_limit: float | None = Field(
        default=None, gt=0, description="Seconds to plan for. By default, Harbor's limit."
    )
    reserve: float | None = Field(
        default=None, ge=0, description="Seconds of the limit to keep for reports and services."
    )

    @field_validator("flags", "variables", mode="before")
    @classmethod
    def split_words(cls, value: object) -> object:
        return shlex.split(value) if isinstance(value, str) else value

    @field_validator("flags")
    @classmethod
    def refuse_reserved_flags(cls, flags: list[str]) -> list[str]:
        for flag in flags:
            name = flag.partition("=")[0]
            if name in RESERVED_FLAGS:
                raise ValueError(f"{name} cannot be given here: {RESERVED_FLAGS[name]}")
        return flags

    def flag_values(self, name: str) -> list[str]:
        """What `flags` gives for one flag, as `--name VALUE` or `--name=VALUE`."""
        apart = [value for flag, value in zip(self.flags, self.flags[1:]) if flag == name]
        joined = [flag.partition("=")[2] for flag in self.flags if flag.startswith(f"{name}=")]
        return apart + joined
