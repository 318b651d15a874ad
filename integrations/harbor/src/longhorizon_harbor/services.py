"""Starts what a task needs left running, since `lh` ends every process with its run."""

import asyncio
import time
import uuid
from collections.abc import Iterable
from pathlib import PurePosixPath

from .machine import FOLDER, Machine, quote
from .report import Service
from .time_limit import Deadline

START_SCRIPT = FOLDER / "start.sh"
SCRIPT_ENDED = FOLDER / "start.ended"

READY_SECONDS = 60.0
# For a server that is started with no way to tell when it listens.
SETTLE_SECONDS = 2.0


class Services:
    """A trial's services. Those of one step are started again after each later step."""

    def __init__(self, logs: PurePosixPath, secrets: Iterable[str]) -> None:
        self._log = quote(logs / "services.txt")
        self._secrets = " ".join(secrets)
        self._declared: list[Service] = []
        # Processes inherit this variable, so it finds even those that have left their session.
        self._mark = f"LH_HARBOR_SERVICE={uuid.uuid4().hex}"
        self._has_started = False

    async def start(
        self, machine: Machine, workspace: str, declared: list[Service], deadline: Deadline
    ) -> list[str]:
        """Returns the commands that were not ready in time."""
        late = []
        has_script = (await machine.attempt(f"[ -f {START_SCRIPT} ]")).return_code == 0
        if has_script:
            await machine.output(f"rm -f {SCRIPT_ENDED} && chmod +x {START_SCRIPT}")
            await self._detach(machine, workspace, f"{START_SCRIPT}; : >{SCRIPT_ENDED}")
            if not await self._wait(machine, workspace, f"[ -e {SCRIPT_ENDED} ]", deadline):
                late.append(str(START_SCRIPT))
            await settle(deadline)
        # This step's come first, so that they win a port over those that they replace.
        commands = {service.command for service in declared}
        self._declared = declared + [old for old in self._declared if old.command not in commands]
        for service in self._declared:
            ready = service.ready
            may_be_served = has_script or service.command not in commands
            if may_be_served and ready and await self._passes(machine, workspace, ready, deadline):
                continue
            await self._detach(machine, workspace, service.command)
            if ready is None:
                await settle(deadline)
            elif not await self._wait(machine, workspace, ready, deadline):
                late.append(service.command)
        return late

    async def stop(self, machine: Machine) -> None:
        """Frees their ports, and keeps their writes from being taken for the next run's."""
        if not self._has_started:
            return
        self._has_started = False
        script = f"""
for signal in TERM KILL; do
  for file in $(grep -ls {self._mark} /proc/[0-9]*/environ); do
    pid=${{file#/proc/}}
    kill -$signal "${{pid%/environ}}" 2>/dev/null
  done
  sleep 1
done"""
        await machine.output(script)

    async def _detach(self, machine: Machine, workspace: str, command: str) -> None:
        self._has_started = True
        await machine.output(f"""
cd {quote(workspace)} || exit
unset {self._secrets} LH_HOME
export {self._mark}
trap '' HUP
$(command -v setsid) sh -c {quote(command)} </dev/null >>{self._log} 2>&1 &""")

    async def _wait(self, machine: Machine, workspace: str, ready: str, deadline: Deadline) -> bool:
        deadline = Deadline(min(deadline.at, time.monotonic() + READY_SECONDS))
        while not await self._passes(machine, workspace, ready, deadline):
            if deadline.has_passed():
                return False
            await asyncio.sleep(0.5)
        return True

    async def _passes(
        self, machine: Machine, workspace: str, ready: str, deadline: Deadline
    ) -> bool:
        script = f"cd {quote(workspace)} && sh -c {quote(ready)} </dev/null >/dev/null 2>&1"
        seconds = min(10.0, max(1.0, deadline.at - time.monotonic()))
        try:
            return (await asyncio.wait_for(machine.attempt(script), seconds)).return_code == 0
        except TimeoutError:
            return False


async def settle(deadline: Deadline) -> None:
    await asyncio.sleep(min(SETTLE_SECONDS, deadline.at - time.monotonic()))
