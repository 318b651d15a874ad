"""The real Claude Code as a client of `lh mcp`, on a scripted model."""

import json
import os
from pathlib import Path

from project import GREET, LH, PATIENCE, wait_until
from scripted_model import say, serve, tool_results, use

CLAUDE = Path(os.environ["LH_REAL"], "clis/node_modules/.bin/claude")


def first_object(text):
    """Claude Code may add reminders of its own to a tool's answer."""
    return json.JSONDecoder().raw_decode(text)[0]


def start_and_look(request):
    match tool_results(request):
        case []:
            return use("call_1", "mcp__longhorizon__start", goal=GREET)
        case [started] if started.startswith("{"):
            return use("call_2", "mcp__longhorizon__status", run=first_object(started)["run"])
        case _:
            return say("It is under way.")


def test_claude_code_starts_a_run_that_outlives_it(project):
    project.hold()
    servers = {"mcpServers": {"longhorizon": {"command": LH, "args": ["mcp", *project.flags]}}}
    with serve(start_and_look) as (url, requests):
        project.env |= {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "sk-dummy-0123456789abcdef",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }
        claude = project.spawn(
            CLAUDE,
            "--print",
            "Keep at the greeting until it is verified",
            "--model=claude-opus-4-6",
            "--no-session-persistence",
            "--strict-mcp-config",
            f"--mcp-config={json.dumps(servers)}",
            "--allowedTools=mcp__longhorizon",
        )
        said = claude.communicate(timeout=PATIENCE)[0]

    assert (claude.returncode, said.strip()) == (0, "It is under way.")
    assert "the run outlives this session" in json.dumps(requests[0])
    results = tool_results(requests[-1])
    assert len(results) == 2, results
    started, looked = map(first_object, results)
    assert (looked["run"], looked["status"], looked["goal"]) == (started["run"], "running", GREET)

    assert project.read("hello.txt") is None
    project.release()
    wait_until(lambda: [run["status"] for run in project.runs()] == ["complete"])
    assert project.read("hello.txt") == "hello\n"
