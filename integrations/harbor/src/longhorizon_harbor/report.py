"""What `lh show --json` says, and what that means to Harbor."""

from collections.abc import Iterable

from harbor.agents.installed.base import AgentAuthenticationError, NonZeroAgentExitCodeError
from harbor.models.agent.context import AgentContext
from pydantic import BaseModel

# Done, out of budget or ideas, and waiting or paused. The task's tests judge each of these.
ORDINARY_CODES = (0, 3, 4)


class Usage(BaseModel):
    calls: int
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    estimated_tokens: int
    cost_usd: float | None


class Service(BaseModel):
    command: str
    ready: str | None = None


class Report(BaseModel):
    status: str
    reason: str | None
    rounds: int
    usage: Usage
    services: list[Service] = []

    def fill(self, context: AgentContext) -> None:
        context.n_input_tokens = self.usage.input_tokens
        context.n_cache_tokens = self.usage.cached_tokens
        context.n_output_tokens = self.usage.output_tokens
        context.cost_usd = self.usage.cost_usd
        context.metadata = (context.metadata or {}) | {
            "status": self.status,
            "reason": self.reason,
            "rounds": self.rounds,
            "calls": self.usage.calls,
            "estimated_tokens": self.usage.estimated_tokens,
        }


def error_for(code: int, reason: str, key_names: Iterable[str]) -> Exception:
    """Harbor goes by an error's class. After a refused key it neither grades nor retries."""
    is_about_a_key = code in (1, 2) and any(name in reason for name in key_names)
    kind = AgentAuthenticationError if is_about_a_key else NonZeroAgentExitCodeError
    return kind(f"lh exited {code}: {reason}")
