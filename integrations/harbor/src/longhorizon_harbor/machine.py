"""The task's machine, and where our files are in it.

Commands here use only POSIX `sh` and the basic tools, since an image may have little else.
"""

import shlex
import tempfile
from pathlib import Path, PurePosixPath

from harbor.environments.base import BaseEnvironment, ExecResult

# Outside any workspace, and outside the logs, which Harbor would download with every snapshot.
FOLDER = PurePosixPath("/installed-agent/longhorizon")
LH = FOLDER / "lh"
LH_HOME = FOLDER / "home"
AUTHORITIES = FOLDER / "authorities.pem"

COMMAND_TIMEOUT = 120


class Machine:
    def __init__(self, environment: BaseEnvironment) -> None:
        self.environment = environment

    async def attempt(self, script: str, user: str | None = None) -> ExecResult:
        """Runs a short script, by default as the agent's user and in the task's folder."""
        return await self.environment.exec(script, user=user, timeout_sec=COMMAND_TIMEOUT)

    async def output(self, script: str, user: str | None = None) -> str:
        result = await self.attempt(script, user)
        if result.return_code != 0:
            said = f"{result.stdout or ''}{result.stderr or ''}".strip()
            raise RuntimeError(f"`{script}` exited {result.return_code}: {said}")
        return (result.stdout or "").strip()

    async def last_line(self, script: str) -> str:
        """Some environments mix their own warnings into the output."""
        return (await self.output(script)).rpartition("\n")[2]

    async def write(self, files: dict[PurePosixPath, str]) -> None:
        """Uploads files that only the agent's user can read. No shell sees their text."""
        for path, text in files.items():
            with tempfile.NamedTemporaryFile() as local:
                Path(local.name).write_text(text, encoding="utf-8")
                await self.environment.upload_file(local.name, str(path))
        paths = shlex.join(map(str, files))
        await self.output(f"chmod 600 {paths} && chown {await self.user()} {paths}", user="root")

    async def user(self) -> str:
        """The agent's user, as a number. Harbor may change it between steps."""
        return await self.last_line("id -u")


def quote(value: object) -> str:
    return shlex.quote(str(value))
