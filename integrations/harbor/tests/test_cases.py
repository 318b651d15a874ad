"""Other backends, other presets, and what can go wrong, all on one task."""

import json
import os
import shlex
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from jobs import cases
from scripted_model import KEY, TASKS, ScriptedModel

RESULT = {"type": "result", "subtype": "success", "is_error": False, "result": "Done."}
RESULT |= {"total_cost_usd": 0.25, "usage": {"input_tokens": 70, "output_tokens": 7}}
# It stands in for Claude Code, and does the work only if it has its own key and no other.
STAND_IN = f"""#!/bin/sh
cat >/dev/null
if [ "$ANTHROPIC_API_KEY" = dummy-for-claude ] && [ -z "$LH_API_KEY$DEEPSEEK_API_KEY" ]; then
  {(TASKS / "greeting/solution/solve.sh").read_text()}
fi
echo '{json.dumps(RESULT)}'
"""
INSTALL = (
    f"mkdir -p ~/.local/bin && echo {shlex.quote(STAND_IN)} >~/.local/bin/claude"
    " && chmod +x ~/.local/bin/claude"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


@pytest.fixture(scope="module")
def secure_model(folder):
    subprocess.run(
        [Path(sys.prefix, "bin/openssl"), "req", "-x509", "-newkey", "rsa:2048", "-noenc"]
        + ["-subj", "/CN=scripted", "-addext", "subjectAltName=IP:127.0.0.1"]
        + ["-addext", "basicConstraints=CA:FALSE", "-keyout", "key.pem", "-out", "cert.pem"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    with ScriptedModel(tls) as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def job(folder, model, secure_model):
    def agent(case, server=model, **kwargs):
        return {"model_name": "compat/scripted", "base_url": server.url(case), "kwargs": kwargs}

    (folder / "roles.toml").write_text('auditor = "compat:strict"\n')
    with open(os.environ["LH_BINARY"], "rb") as binary:
        head = binary.read(4096)
    (folder / "riscv").write_bytes(head[:18] + (243).to_bytes(2, "little") + head[20:])
    claude = {"model_name": "anthropic/claude-sonnet-4-5"}
    agents = {
        "idle": agent("idle", preset="direct", reasoning_effort="low"),
        "asking": agent("asking"),
        "nagging": agent("nagging"),
        "retry": agent("retry", preset="retry", check="grep -q hello greeting.txt"),
        "decompose": agent("decompose", preset="decompose", flags="--no-decompose --no-verify"),
        "roles": agent("roles", config=str(folder / "roles.toml"), flags="--planner compat:wise"),
        "secure": agent("secure", secure_model, preset="direct"),
        "provider": {"model_name": "deepseek/deepseek-chat", "kwargs": {"preset": "direct"}},
        "cli": claude | {"kwargs": {"agent": "claude", "preset": "direct", "install": INSTALL}},
        "installer": claude | {"kwargs": {"agent": "claude"}},
        "wrong-key": agent("wrong-key"),
        "bad-flag": agent("bad-flag", flags="--max-rounds many"),
        "architecture": agent("architecture", binary=str(folder / "riscv")),
    }
    return cases(
        folder,
        TASKS / "greeting",
        agents,
        ANTHROPIC_API_KEY="dummy-for-claude",
        DEEPSEEK_API_KEY=KEY,
        DEEPSEEK_BASE_URL=model.url("provider"),
        SSL_CERT_FILE=str(folder / "cert.pem"),
    )


def test_an_idle_agent_scores_nothing(job):
    assert (job["idle"].error, job["idle"].reward) == (None, 0)


def test_the_effort_reaches_the_model(job, model):
    assert model.calls["idle"][0].effort == "low"


def test_an_unknown_cost_is_not_zero(job):
    assert job["idle"].context["n_input_tokens"] > 0
    assert job["idle"].context["cost_usd"] is None
    job["idle"].assert_valid_trajectory()


def test_a_question_gets_the_standing_answer(job):
    job["asking"].assert_solved("complete")
    assert job["asking"].metadata["answers"] == 1
    job["asking"].assert_valid_trajectory()


def test_endless_questions_end_the_run_with_no_error(job):
    trial = job["nagging"]
    assert (trial.error, trial.metadata["status"], trial.metadata["answers"]) == (
        None,
        "waiting",
        5,
    )


def test_the_other_presets_run(job):
    job["retry"].assert_solved("complete")
    job["decompose"].assert_solved("unverified")


def test_a_settings_file_and_flags_choose_single_roles(job, model):
    job["roles"].assert_solved("complete")
    models = {call.role: call.model for call in model.calls["roles"]}
    assert [models[role] for role in ["planner", "executor", "auditor"]] == [
        "wise",
        "scripted",
        "strict",
    ]


def test_a_machine_with_no_certificates_reaches_a_secure_server(job):
    job["secure"].assert_solved("unverified")


def test_a_provider_gets_its_key_and_address_from_the_host(job, model):
    job["provider"].assert_solved("unverified")
    assert model.calls["provider"][0].model == "deepseek-chat"


def test_an_agent_cli_is_installed_and_gets_only_its_own_key(job):
    job["cli"].assert_solved("unverified")
    assert job["cli"].context["cost_usd"] == 0.25


def test_harbors_installer_is_the_default(job):
    """It stops at once here, since the machine has no curl."""
    assert "curl: command not found" in job["installer"].error
    assert "2.1.358" in job["installer"].error


def test_a_refused_key_is_an_error_and_is_not_graded(job):
    assert job["wrong-key"].error.startswith("AgentAuthenticationError: lh exited 1")
    assert job["wrong-key"].reward is None


def test_settings_that_lh_refuses_are_an_error(job):
    assert job["bad-flag"].error.startswith("NonZeroAgentExitCodeError: lh exited 2")
    assert "--max-rounds" in job["bad-flag"].error


def test_a_binary_for_another_machine_is_refused(job):
    assert "is built for riscv64" in job["architecture"].error
