"""The official MCP SDK as a client of `lh mcp`."""

import json

import anyio
import pytest
from mcp import Client, StdioServerParameters

from project import ASK, CHECK, FOLLOW_UP, GREET, IRREVERSIBLE, LH, PATIENCE, wait_until

pytestmark = pytest.mark.anyio

# The SDK signals a server's process group only if it outstays its input, as this wrapper does.
LINGER = 'trap "touch ../signalled; exit" TERM; "$@"; sleep 600 & wait'


def connect(project, wrapper=(), **options):
    command, *args = [*wrapper, LH, "mcp", *project.flags]
    server = StdioServerParameters(command=command, args=args, env=project.env, cwd=project.folder)
    return Client(server, read_timeout_seconds=PATIENCE, **options)


@pytest.fixture
async def client(project):
    async with connect(project) as client:
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content or result.content[0].text


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


async def start(client, goal, **arguments):
    return (await call(client, "start", goal=goal, **arguments))["run"]


async def ending(client, run):
    with anyio.fail_after(PATIENCE):
        while (progress := await call(client, "status", run=run))["status"] == "running":
            await anyio.sleep(0.1)
    return progress


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_tools_are_listed(project, mode):
    async with connect(project, mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert str(project.folder) in client.instructions

    assert set(tools) == {"start", "status", "evidence", "diff", "tell", "answer", "stop"}
    assert tools["start"].input_schema["required"] == ["goal"]
    reading = {it.name for it in tools.values() if it.annotations and it.annotations.read_only_hint}
    assert reading == {"status", "evidence", "diff"}


async def test_a_run_is_followed_to_complete(project, client):
    run = await start(client, GREET, checks=["grep -q hello hello.txt"])

    progress = await ending(client, run)
    assert (progress["status"], progress["waits_for"]) == ("complete", None)
    assert "The greeting is written." in progress["reply"]
    assert project.read("hello.txt") == "hello\n"
    evidence = await call(client, "evidence", run=run)
    assert evidence["status"] == "complete"
    for demand in ["There is a greeting", CHECK, "grep -q hello hello.txt"]:
        assert demand in json.dumps(evidence)
    assert "+++ b/hello.txt\n@@ -0,0 +1 @@\n+hello\n" in await call(client, "diff", run=run)


@pytest.mark.parametrize("is_signalled", [False, True], ids=["input closed", "group ended"])
async def test_a_run_outlives_its_session(project, is_signalled):
    project.hold()
    async with connect(project, ["sh", "-c", LINGER, "sh"] if is_signalled else []) as first:
        run = await start(first, GREET)
        wait_until(project.has_begun)
    assert (project.root / "signalled").exists() == is_signalled

    async with connect(project) as second:
        listed = await call(second, "status")
        assert listed["runs"] == [{"run": run, "status": "running", "goal": GREET}]
        project.release()
        assert (await ending(second, run))["status"] == "complete"
    assert project.read("hello.txt") == "hello\n"


async def test_the_planners_question_is_answered(project, client):
    run = await start(client, ASK)
    progress = await ending(client, run)
    assert (progress["status"], progress["waits_for"]) == ("waiting", "answer")
    assert "Which colour is it?" in progress["reason"]

    await call(client, "answer", run=run, text="turquoise")

    assert (await ending(client, run))["status"] == "complete"
    assert project.read("hello.txt") == "turquoise\n"


async def test_a_running_run_takes_a_message_and_a_finished_one_none(project, client):
    project.hold()
    run = await start(client, GREET)
    wait_until(project.has_begun)

    await call(client, "tell", run=run, text=FOLLOW_UP)
    project.release()

    assert (await ending(client, run))["status"] == "complete"
    assert project.read("bye.txt") == "bye\n"
    assert "is over" in await refusal(client, "tell", run=run, text=FOLLOW_UP)


async def test_a_stopped_run_stays_stopped(project, client):
    project.hold()
    run = await start(client, GREET)
    wait_until(project.has_begun)

    assert (await call(client, "stop", run=run))["status"] == "interrupted"

    project.release()
    assert "is over" in await refusal(client, "tell", run=run, text="Go on")
    assert project.read("hello.txt") is None


async def test_only_the_owner_approves_an_irreversible_step(project, client):
    run = await start(client, IRREVERSIBLE)
    progress = await ending(client, run)
    assert (progress["status"], progress["waits_for"]) == ("waiting", "owner")
    assert "it cannot be unsaid" in progress["reason"]

    for word in ["yes", "always"]:
        assert "only the owner" in await refusal(client, "answer", run=run, text=word)
        assert "only the owner" in await refusal(client, "tell", run=run, text=word)
    assert json.loads(project.lh("resume", run, "--json"))["status"] == "waiting"
    assert not project.has_begun()

    approved = project.lh("resume", run, "--json", "--message", "yes")
    assert json.loads(approved)["status"] == "complete"
    assert project.has_begun()


@pytest.mark.parametrize("folder", ["other", "app/../other", "app/link", "app/inner"])
async def test_another_folder_is_refused(project, client, folder):
    (project.root / "other").mkdir()
    (project.folder / "inner").mkdir()
    (project.folder / "link").symlink_to(project.root / "other")

    said = await refusal(client, "start", goal=GREET, folder=f"{project.root}/{folder}")

    assert f"the folder must be one of: {project.folder}" in said
    assert project.runs() == []


@pytest.mark.parametrize("glob", ["!tests/**", " !tests/**", "docs\n!tests/**"])
async def test_a_glob_that_lifts_protection_is_refused(project, client, glob):
    said = await refusal(client, "start", goal=GREET, protect=[glob])

    assert "could lift a path's protection" in said
    assert project.runs() == []
