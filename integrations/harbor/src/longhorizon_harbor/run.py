"""One run of `lh` in the task's machine."""

import asyncio
import shlex
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import ValidationError

from .goal import STANDING_ANSWER
from .machine import AUTHORITIES, FOLDER, LH, LH_HOME, Machine, quote
from .report import Report
from .time_limit import Deadline

GOAL = FOLDER / "goal.md"
SETTINGS = FOLDER / "lh.toml"
VARIABLES = FOLDER / "variables"
PID = FOLDER / "pid"
STOP = FOLDER / "stop"

MAX_ANSWERS = 5

# The inner shell becomes `lh`, so it knows the id. It writes that before it looks for the stop
# file, and STOP_LH does the reverse, so a stop that comes during the start is never missed.
START_LH = f"""
sh -c 'echo $$ >{PID}; [ -e {STOP} ] && exit 130; exec "$@"' sh {LH} "$@"
code=$?
rm -f {PID}
exit $code
"""

# SIGTERM lets `lh` record what it has spent. After SIGKILL, its commands live for two seconds.
STOP_LH = f"""
: >{STOP}
pid=$(cat {PID} 2>/dev/null) && kill -TERM "$pid" 2>/dev/null || exit 0
for _ in 1 2 3 4 5 6 7 8 9 10 11 12; do
  sleep 1
  [ -e {PID} ] || exit 0
done
kill -KILL "$pid" && sleep 3
exit 0
"""


@dataclass(frozen=True)
class Ending:
    code: int | None
    """`lh`'s exit code, or None if we stopped it."""
    answers: int


@dataclass(frozen=True)
class Run:
    machine: Machine
    name: str
    workspace: str
    logs: PurePosixPath
    variables: dict[str, str]
    prelude: str

    async def work(
        self, goal: str, settings: str, flags: list[str], stop: Deadline, cancelled: asyncio.Event
    ) -> Ending:
        """Returns once `lh` has ended for good, by itself or by our hand."""
        await self.machine.write({GOAL: goal, SETTINGS: settings})
        arguments = ["run", f"@{GOAL}", f"--id={self.name}", f"--config={SETTINGS}", *flags]
        answers = 0
        while True:
            code = await self._supervise(arguments, stop, cancelled)
            if code != 4 or answers == MAX_ANSWERS or not await self._has_question():
                return Ending(code, answers)
            arguments = ["resume", self.name, f"--message={STANDING_ANSWER}"]
            answers += 1

    async def report(self) -> Report | None:
        """Saves and reads the report. A run that `lh` refused has none."""
        path = await self._save("report.json", "show", "--json")
        try:
            return Report.model_validate_json(await self.machine.last_line(f"cat {path} || :"))
        except ValidationError:
            return None

    async def export(self) -> None:
        await self._save("trajectory.json", "export", "--atif")

    async def last_words(self) -> str:
        return await self.machine.output(f"tail -n 15 {self._log} || :")

    @property
    def _log(self) -> str:
        return quote(self.logs / "lh.txt")

    async def _save(self, file: str, command: str, flag: str) -> str:
        path = quote(self.logs / file)
        script = f"LH_HOME={LH_HOME} {LH} {command} {self.name} {flag} >{path} 2>>{self._log}"
        await self.machine.output(f"{script} || rm -f {path}")
        return path

    async def _has_question(self) -> bool:
        report = await self.report()
        return report is not None and report.status == "waiting"

    async def _supervise(
        self, arguments: list[str], stop: Deadline, cancelled: asyncio.Event
    ) -> int | None:
        if stop.has_passed() or cancelled.is_set():
            return None
        await self.machine.output(f"rm -f {STOP} {PID}")
        # Harbor would put an exec's variables on Docker's command line, so they go in a file.
        exports = "".join(f"export {name}={quote(text)}\n" for name, text in self.variables.items())
        await self.machine.write({VARIABLES: exports})
        lh = asyncio.create_task(self.machine.environment.exec(self._script(arguments)))
        told = asyncio.create_task(cancelled.wait())
        try:
            await asyncio.wait([lh, told], timeout=stop.left(), return_when=asyncio.FIRST_COMPLETED)
            return lh.result().return_code if lh.done() else None
        finally:
            told.cancel()
            try:
                # Also after the exec has ended: a lost connection leaves its command running.
                await self.machine.output(STOP_LH)
            finally:
                lh.cancel()

    def _script(self, arguments: list[str]) -> str:
        return f"""
exec </dev/null >>{self._log} 2>&1
{self.prelude}
. {VARIABLES}
rm -f {VARIABLES}
export LH_HOME={LH_HOME} NODE_EXTRA_CA_CERTS="${{NODE_EXTRA_CA_CERTS:-{AUTHORITIES}}}"
cd {quote(self.workspace)} || exit 2
set -- {shlex.join(arguments)}
{START_LH}"""
