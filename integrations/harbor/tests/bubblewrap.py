"""A task's machine without Docker: a temporary root folder, with processes of its own.

As in Docker, a command goes on when its exec is cancelled, and what it leaves behind lives until
the machine stops. The network is the host's, so that the scripted model is in reach.
"""

import asyncio
import json
import re
import shlex
import shutil
import sys
import tempfile
import uuid
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

# All that is on PATH beside Python: no git, no setsid, no package manager, and no agent CLI.
TOOLS = "bash cat chmod chown env find grep id ls mkdir rm sh sleep tail touch uname"

# The machine's first process. It starts each job that it is told of, and ends with its input.
INIT = """
set -m
while read -r job; do
  (bash "$job/command" >"$job/out" 2>"$job/err" </dev/null; echo $? >"$job/code") &
done
"""


class Bubblewrap(BaseEnvironment):
    @staticmethod
    def type() -> str:
        return "bubblewrap"

    def _validate_definition(self) -> None:
        """Of the Dockerfile, only WORKDIR is read. The folders beside it are copied to `/`."""
        dockerfile = (self.environment_dir / "Dockerfile").read_text()
        self._workdir = re.findall(r"^WORKDIR (.+)", dockerfile, re.MULTILINE)[-1]

    async def start(self, force_build: bool) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="machine-"))
        shutil.copytree(self.environment_dir, self._root, dirs_exist_ok=True)
        logs = ["logs/agent", "logs/verifier", "logs/artifacts"]
        for folder in [*logs, "etc", "root", "run", "tmp", "tools", self._workdir]:
            self._outside(folder).mkdir(parents=True, exist_ok=True)
        for tool in TOOLS.split():
            (self._root / "tools" / tool).symlink_to(shutil.which(tool, path="/usr/bin"))
        (self._root / "tools/python3").symlink_to("/opt/python/bin/python3")
        for name in ["bin", "lib", "lib64"]:
            (self._root / name).symlink_to(f"usr/{name}")
        self._init = await asyncio.create_subprocess_exec(
            Path(sys.prefix, "bin/bwrap"),
            *["--unshare-user", "--uid", "0", "--gid", "0", "--unshare-pid", "--die-with-parent"],
            *["--bind", self._root, "/", "--proc", "/proc", "--dev", "/dev"],
            *["--ro-bind", "/usr", "/usr", "--tmpfs", "/usr/local"],
            *["--ro-bind", sys.prefix, "/opt/python"],
            *["--new-session", "--chdir", "/", "bash", "-c", INIT],
            env={"PATH": "/tools", "HOME": "/root"},
            stdin=asyncio.subprocess.PIPE,
        )

    async def stop(self, delete: bool) -> None:
        # The kernel ends a namespace's processes with its first.
        self._init.stdin.close()
        await self._init.wait()
        shutil.rmtree(self._root)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None) -> ExecResult:
        env = self._merge_env(env) or {}
        # Docker would show both on a command line, so the tests look for keys here too.
        with (self.trial_paths.trial_dir / "commands.jsonl").open("a") as record:
            print(json.dumps({"command": command, "env": env}), file=record)
        inside = f"/run/jobs/{uuid.uuid4().hex}"
        job = self._outside(inside)
        job.mkdir(parents=True)
        words = ["env", *(f"{name}={value}" for name, value in env.items()), "bash", "-c", command]
        (job / "command").write_text(f"cd {cwd or self._workdir} && exec {shlex.join(words)}")
        self._init.stdin.write(f"{inside}\n".encode())
        async with asyncio.timeout(timeout_sec):
            while not ((job / "code").exists() and (code := (job / "code").read_text())):
                if self._init.returncode is not None:
                    raise RuntimeError("the machine has stopped")
                await asyncio.sleep(0.03)
        stdout, stderr = ((job / name).read_text() for name in ["out", "err"])
        return ExecResult(stdout=stdout, stderr=stderr, return_code=int(code))

    async def upload_file(self, source_path, target_path) -> None:
        await asyncio.to_thread(shutil.copy, source_path, self._outside(target_path))

    async def upload_dir(self, source_dir, target_dir) -> None:
        shutil.copytree(source_dir, self._outside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path) -> None:
        shutil.copy(self._outside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir) -> None:
        shutil.copytree(self._outside(source_dir), target_dir, dirs_exist_ok=True)

    def _outside(self, path: str) -> Path:
        return self._root / str(path).lstrip("/")
