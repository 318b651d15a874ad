"""Options that are refused before any machine starts, and what the others mean."""

import pytest
from jobs import AGENT, harbor
from scripted_model import TASKS

from longhorizon_harbor import Longhorizon
from longhorizon_harbor.options import Options
from longhorizon_harbor.settings import Settings


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "compat/scripted", "--ak", "preset=retry"], "`retry` needs a check"),
        (["--model", "groq/scripted"], "set GROQ_API_KEY"),
    ],
)
def test_harbor_refuses_the_job(tmp_path, arguments, message):
    ran = harbor(tmp_path, "--path", TASKS / "greeting", "--agent", AGENT, *arguments)
    assert ran.returncode != 0
    assert message in ran.stdout
    assert list(tmp_path.glob("job/*/result.json")) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"binary": None}, "a statically linked lh is needed"),
        ({"binary": "/no/such/lh"}, "cannot read /no/such/lh"),
        ({"binary": __file__}, "is not a 64-bit Linux program"),
        ({"binary": "/bin/ls"}, "is dynamically linked"),
        ({"preset": "quick"}, "preset: Input should be"),
        ({"preset": "direct", "check": "true"}, "`direct` runs no check"),
        ({"presets": "audit"}, "Unknown option 'presets'"),
        ({"flags": "--max-rounds 3 --detach"}, "--detach cannot be given here"),
        ({"variables": "A;B"}, "variables.0"),
        ({"config": "/no/such/lh.toml"}, "cannot read the settings"),
        ({"config": __file__}, "cannot read the settings"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Longhorizon.preflight(options)


@pytest.mark.parametrize(
    ("agent", "model", "spec"),
    [
        (None, "anthropic/opus", "anthropic:opus"),
        (None, "moonshot/k3", "kimi:k3"),
        (None, "openrouter/anthropic/opus", "openrouter:anthropic/opus"),
        ("claude", "anthropic/opus", "claude:opus"),
        ("claude", None, "claude"),
        ("gemini", "gemini/flash", "gemini-cli:flash"),
        ("opencode", "anthropic/opus", "opencode:anthropic/opus"),
        ("acp:my-agent --acp", "openai/gpt", "acp:my-agent --acp"),
    ],
)
def test_the_agent_follows_from_the_model(agent, model, spec):
    assert Settings(Options(agent=agent), model).specs == [spec]


@pytest.mark.parametrize(
    ("model", "message"),
    [(None, "no agent is named"), ("opus", "no provider"), ("bedrock/opus", "no provider")],
)
def test_a_model_that_names_no_agent_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        Settings(Options(), model)


def test_only_the_variables_of_the_runs_backends_are_passed(tmp_path):
    needed = ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "XAI_API_KEY", "GROQ_API_KEY", "EXTRA"]
    others = ["ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_BASE_URL", "HOME"]
    (tmp_path / "lh.toml").write_text('executor = ["xai:grok"]')
    options = Options(config=tmp_path / "lh.toml", flags="--auditor=groq:oss", variables="EXTRA")
    passed = Settings(options, "anthropic/opus").variables(
        dict.fromkeys(needed + others, "x"), None
    )
    assert sorted(passed) == sorted(needed)


def test_a_key_may_come_from_another_variable():
    settings = Settings(Options(agent="codex"), "openai/gpt")
    passed = settings.variables({"OPENAI_API_KEY": "dummy"}, key_name="OPENAI_API_KEY")
    assert passed == {"CODEX_API_KEY": "dummy"}
