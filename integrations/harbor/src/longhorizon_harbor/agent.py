"""The agent that Harbor loads."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, override

import certifi
from harbor.agents.agent_auth_resolution import (
    ModelConnectionSpec,
    ResolvedModelConnection,
    require_credential_env,
)
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

from . import installers
from .backends import backend_of
from .binary import Binary
from .goal import goal_text
from .machine import AUTHORITIES, FOLDER, LH, Machine
from .options import Options
from .report import ORDINARY_CODES, error_for
from .run import Run
from .services import Services
from .settings import Settings
from .time_limit import Schedule, harbor_limit

SCRATCH = FOLDER / "scratch"


class Longhorizon(BaseInstalledAgent):
    """Runs `lh` once for a task, or once for each of its steps."""

    capabilities = AgentCapabilities(
        atif=True, base_url=True, native_config=True, reasoning_effort=True
    )
    # With this, Harbor takes --base-url and --api-key-name.
    MODEL_CONNECTION = ModelConnectionSpec()
    options_model = Options
    options: Options

    def __init__(self, logs_dir: Path, **kwargs: Any) -> None:
        super().__init__(logs_dir, **kwargs)
        self._settings = Settings(self.options, self.model_name)
        self._host = {**os.environ, **self._extra_env}
        self._variables = self._settings.variables(self._host, self._model_api_key_name)
        # Harbor gives the variables of --agent-env to every command, and a service needs no key.
        secrets = [*self._settings.key_names(), *self.options.variables]
        self._services = Services(self.environment_logs_dir, secrets)
        self._steps_begun = 0

    @staticmethod
    @override
    def name() -> str:
        return "longhorizon"

    @classmethod
    @override
    def preflight(
        cls, kwargs: dict[str, Any] | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        options = cls._options(kwargs, env)
        Binary.inspect(options.binary)
        # Harbor does not give the model here, and any will do to check the rest.
        Settings(options, "compat/any")

    @classmethod
    @override
    def check_model_credentials(
        cls,
        connection: ResolvedModelConnection,
        *,
        kwargs: dict[str, Any],
        env: Mapping[str, str],
        explicit_env: Mapping[str, str] | None = None,
    ) -> None:
        own = {name: value for name, value in kwargs.items() if name in Options.model_fields}
        options = cls._options(own, env)
        settings = Settings(options, kwargs.get("model_name"))
        variables = settings.variables(env, kwargs.get("model_api_key_name"))
        for spec in settings.specs:
            backend = backend_of(spec)
            # A gateway may take its key in a header. If it does not, `lh` says so in the trial.
            if backend.needs_key and not (options.base_url or options.variables):
                require_credential_env(variables, spec, *backend.keys)

    @override
    def get_version_command(self) -> str:
        return f"{LH} --version"

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        if self.options.install:
            await self.exec_as_agent(environment, self.options.install)
        else:
            await installers.install_clis(self._settings.specs, environment, self.logs_dir)

    @override
    async def configure(self, environment: BaseEnvironment) -> None:
        machine = Machine(environment)
        binary = Binary.inspect(self.options.binary)
        binary.require_architecture(await machine.last_line("uname -m"))
        await machine.output(f"mkdir -p {SCRATCH}", user="root")
        await environment.upload_file(binary.path, str(LH))
        # Many images have no certificate authorities, and installing some would change the task.
        authorities = self._host.get("SSL_CERT_FILE") or certifi.where()
        await environment.upload_file(Path(authorities).resolve(), str(AUTHORITIES))
        await machine.output(f"chmod 755 {LH} && chmod 644 {AUTHORITIES}", user="root")

    @override
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        cancelled = asyncio.Event()
        step = asyncio.create_task(self._step(instruction, environment, context, cancelled))
        try:
            await asyncio.shield(step)
        except asyncio.CancelledError:
            # Cancelling an exec leaves its command running. Harbor grades only once we return, so
            # there is time to stop `lh` and read what it spent.
            cancelled.set()
            try:
                await step
            except Exception:
                self.logger.exception("lh did not end cleanly after Harbor's cancellation")
            raise

    async def _step(
        self,
        instruction: str,
        environment: BaseEnvironment,
        context: AgentContext,
        cancelled: asyncio.Event,
    ) -> None:
        self._steps_begun += 1
        limit = self.options.time_limit or self._harbor_limit(environment)
        schedule = Schedule.starting_now(limit, self.options.reserve)
        context.metadata = {"preset": self._settings.preset, "time_limit": limit}

        machine = Machine(environment)
        await self._services.stop(machine)
        await machine.output(f"chown -R {await machine.user()} {FOLDER}", user="root")
        folder = self.options.workspace or await machine.last_line("pwd -P")
        # Snapshots of `/` would hold the whole machine, and themselves.
        works_in_root = folder == "/"
        run = Run(
            machine,
            name=f"step-{self._steps_begun}",
            workspace=str(SCRATCH) if works_in_root else folder,
            logs=self.environment_logs_dir,
            variables=self._variables,
            prelude=installers.prelude(self._settings.specs),
        )
        goal = goal_text(self.render_instruction(instruction), works_in_root=works_in_root)
        settings = self._settings.file(schedule.work.left())
        try:
            ending = await run.work(
                goal, settings, self._settings.flags(), schedule.stop, cancelled
            )
        finally:
            if report := await run.report():
                report.fill(context)
                await run.export()

        declared = report.services if report else []
        late = await self._services.start(machine, run.workspace, declared, schedule.finish)
        context.metadata |= {"answers": ending.answers, "services_not_ready": late}
        if ending.code is not None and ending.code not in ORDINARY_CODES:
            reason = report.reason if report and report.status == "failed" else None
            raise error_for(
                ending.code, reason or await run.last_words(), self._settings.key_names()
            )

    def _harbor_limit(self, environment: BaseEnvironment) -> float | None:
        task_folder = environment.environment_dir.parent
        try:
            return harbor_limit(self.logs_dir.parent, task_folder, self._steps_begun - 1)
        except (OSError, ValueError, IndexError) as error:
            self.logger.warning("The time limit is unknown, so give --ak time_limit: %s", error)
            return None

    @classmethod
    def _options(cls, kwargs: dict[str, Any] | None, env: Mapping[str, str] | None) -> Options:
        options = cls.parse_options(kwargs, env)
        assert isinstance(options, Options)
        return options
