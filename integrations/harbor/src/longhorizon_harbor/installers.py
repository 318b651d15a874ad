"""Installs agent CLIs in the task's machine, with Harbor's own installers."""

from collections.abc import Iterable
from pathlib import Path

from harbor.agents.factory import AgentFactory
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.name import AgentName

from .backends import CLIS, kind_of

# `lh` reads these programs' event streams, so take the versions that it is tested with.
INSTALLERS = {
    "claude": (AgentName.CLAUDE_CODE, "2.1.358"),
    "codex": (AgentName.CODEX, "0.177.3"),
    "opencode": (AgentName.OPENCODE, "1.19.5"),
    "gemini-cli": (AgentName.GEMINI_CLI, "0.72.0"),
    "qwen-code": (AgentName.QWEN_CODE, "0.24.4"),
}

# The installers leave programs where only a login shell would find them.
FIND_PROGRAMS = """
PATH="$HOME/.local/bin:$PATH"
if [ -s "$HOME/.nvm/nvm.sh" ]; then . "$HOME/.nvm/nvm.sh"; fi
"""


async def install_clis(specs: Iterable[str], environment: BaseEnvironment, logs: Path) -> None:
    for kind in dict.fromkeys(map(kind_of, specs)):
        if kind in INSTALLERS:
            name, version = INSTALLERS[kind]
            installer = AgentFactory.create_agent_from_name(name, logs, version=version)
            assert isinstance(installer, BaseInstalledAgent)
            await installer.install(environment)


def prelude(specs: Iterable[str]) -> str:
    """Shell lines to run before `lh`. A model API gets the task's PATH as it is."""
    return FIND_PROGRAMS if any(kind_of(spec) in CLIS for spec in specs) else ""
