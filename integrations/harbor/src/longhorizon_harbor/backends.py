"""How Harbor's model names map to `lh`'s backends, and which variables each backend reads."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Backend:
    keys: tuple[str, ...] = ()
    """Variables that may hold its key, in the order in which `lh` tries them."""
    others: tuple[str, ...] = ()
    """Variables for its base URL and headers."""
    needs_key: bool = True


OPENAI = ("OPENAI_BASE_URL", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")
ANTHROPIC = ("ANTHROPIC_BASE_URL", "ANTHROPIC_WORKSPACE_ID", "ANTHROPIC_CUSTOM_HEADERS")

APIS = {
    "openai": Backend(("OPENAI_API_KEY",), OPENAI),
    "anthropic": Backend(("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), ANTHROPIC),
    "gemini": Backend(("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",)),
    "deepseek": Backend(("DEEPSEEK_API_KEY",), ("DEEPSEEK_BASE_URL",)),
    "qwen": Backend(("DASHSCOPE_API_KEY",), ("DASHSCOPE_COMPATIBLE_BASE_URL",)),
    "glm": Backend(("ZAI_API_KEY",), ("ZAI_BASE_URL",)),
    "openrouter": Backend(("OPENROUTER_API_KEY",)),
    "azure": Backend(("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"), ("AZURE_OPENAI_ENDPOINT",)),
    "kimi": Backend(("MOONSHOT_API_KEY",), ("MOONSHOT_BASE_URL",)),
    "xai": Backend(("XAI_API_KEY",), ("XAI_BASE_URL",)),
    "groq": Backend(("GROQ_API_KEY",), ("GROQ_BASE_URL",)),
    "mistral": Backend(("MISTRAL_API_KEY",), ("MISTRAL_BASE_URL",)),
    "lmstudio": Backend(("LM_API_TOKEN",), ("LM_STUDIO_API_BASE",), needs_key=False),
    "ollama": Backend(("OLLAMA_API_KEY",), ("OLLAMA_BASE_URL", "OLLAMA_HOST"), needs_key=False),
    "vllm": Backend(("VLLM_API_KEY",), ("VLLM_BASE_URL",), needs_key=False),
    "llamacpp": Backend(("LLAMA_API_KEY",), needs_key=False),
    "compat": Backend(("LH_API_KEY", "OPENAI_API_KEY"), OPENAI, needs_key=False),
}

# A program may have a login in the task's image, so none needs a key.
CLIS = {
    "claude": Backend(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
        ANTHROPIC,
        needs_key=False,
    ),
    "codex": Backend(("CODEX_API_KEY",), needs_key=False),
    "opencode": Backend(("LH_API_KEY", "OPENAI_API_KEY"), needs_key=False),
    "dsh": Backend(("DEEPSEEK_API_KEY",), ("DEEPSEEK_BASE_URL",), needs_key=False),
    "gemini-cli": Backend(("GEMINI_API_KEY",), ("GOOGLE_GEMINI_BASE_URL",), needs_key=False),
    "qwen-code": Backend(("OPENAI_API_KEY",), ("OPENAI_BASE_URL",), needs_key=False),
}

# Harbor names providers as LiteLLM does.
PROVIDER_NAMES = {
    "google": "gemini",
    "dashscope": "qwen",
    "zai": "glm",
    "moonshot": "kimi",
    "lm_studio": "lmstudio",
    "ollama_chat": "ollama",
    "hosted_vllm": "vllm",
    "litellm_proxy": "compat",
}


def kind_of(spec: str) -> str:
    """The backend that a SPEC names. With no model, two providers' names mean their programs."""
    return {"gemini": "gemini-cli", "qwen": "qwen-code"}.get(spec, spec.partition(":")[0])


def backend_of(spec: str) -> Backend:
    kind = kind_of(spec)
    provider, slash, _ = spec.partition(":")[2].partition("/")
    if kind == "opencode" and slash and (api := APIS.get(PROVIDER_NAMES.get(provider, provider))):
        return Backend(api.keys, api.others, needs_key=False)
    return APIS.get(kind) or CLIS.get(kind) or Backend(needs_key=False)


def spec_for(agent: str | None, model: str | None) -> str | None:
    """The SPEC for the option `agent` and Harbor's `--model`, if either is given."""
    if not model or (agent and ":" in agent):
        return agent
    provider, slash, name = model.partition("/")
    if agent:
        kind = kind_of(agent)
        return f"{kind}:{name if slash and kind != 'opencode' else model}"
    provider = PROVIDER_NAMES.get(provider, provider)
    if not slash or provider not in APIS:
        raise ValueError(
            f"lh has no provider for the model {model}: write PROVIDER/MODEL with one of "
            f"{', '.join(APIS)}, or give --ak agent=SPEC"
        )
    return f"{provider}:{name}"
