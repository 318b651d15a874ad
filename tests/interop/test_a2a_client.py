"""The official A2A SDK as a client of `lh a2a`."""

import json

import anyio
import httpx
import pytest
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_data_parts, get_message_text, new_text_message
from a2a.types import (
    AgentCard,
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Role,
    SendMessageRequest,
    SubscribeToTaskRequest,
    TaskState,
)
from a2a.utils.errors import (
    InvalidRequestError,
    TaskNotCancelableError,
    TaskNotFoundError,
    UnsupportedOperationError,
)
from google.protobuf.json_format import ParseDict

from project import ASK, GREET, IRREVERSIBLE, LH, PATIENCE, wait_until

pytestmark = pytest.mark.anyio


@pytest.fixture
def server(project):
    process = project.spawn(LH, "a2a", *project.flags, "--port", "0", "--json")
    return json.loads(process.stdout.readline())


@pytest.fixture
async def http(server):
    headers = {"Authorization": f"Bearer {server['token']}"}
    async with httpx.AsyncClient(headers=headers, timeout=PATIENCE) as http:
        yield http


@pytest.fixture
async def blocking(server, http):
    return await create_client(server["url"], ClientConfig(httpx_client=http, streaming=False))


@pytest.fixture
async def streaming(server, http):
    return await create_client(server["url"], ClientConfig(httpx_client=http))


def request(text, **ids):
    return SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER, **ids))


async def collect(stream):
    # A stream's keep-alives would put off the HTTP timeout for ever.
    with anyio.fail_after(PATIENCE):
        return [event async for event in stream]


async def send(client, text, at_once=False, **ids):
    sent = request(text, **ids)
    sent.configuration.return_immediately = at_once
    [response] = await collect(client.send_message(sent))
    return response.task


async def test_the_card_is_public_and_parses_strictly(server, http):
    del http.headers["Authorization"]

    card = await A2ACardResolver(http, server["url"]).get_agent_card()

    # The resolver passes over unknown fields and mends old ones. This does neither.
    raw = await http.get(f"{server['url']}/.well-known/agent-card.json")
    assert ParseDict(raw.json(), AgentCard()) == card
    [interface] = card.supported_interfaces
    assert interface.url == f"{server['url']}/"
    assert (interface.protocol_binding, interface.protocol_version) == ("JSONRPC", "1.0")
    assert card.capabilities.streaming
    [scheme] = card.security_requirements[0].schemes
    assert card.security_schemes[scheme].http_auth_security_scheme.scheme == "Bearer"


async def test_a_blocking_send_gives_the_finished_task(project, blocking):
    task = await send(blocking, GREET)

    assert task.status.state == TaskState.TASK_STATE_COMPLETED
    assert project.read("hello.txt") == "hello\n"
    artifacts = {artifact.name: artifact for artifact in task.artifacts}
    assert "The greeting is written." in get_artifact_text(artifacts["reply"])
    assert "+hello\n" in get_artifact_text(artifacts["diff"])
    assert get_data_parts(artifacts["evidence"].parts)[0]["status"] == "complete"
    assert await blocking.get_task(GetTaskRequest(id=task.id)) == task


async def test_a_stream_has_updates_then_artifacts_then_the_ending(streaming):
    first, *updates, reply, evidence, diff, last = await collect(
        streaming.send_message(request(GREET))
    )

    assert first.task.status.state == TaskState.TASK_STATE_WORKING
    statuses = [update.status_update.status for update in updates]
    assert {status.state for status in statuses} == {TaskState.TASK_STATE_WORKING}
    assert any("Write hello.txt" in get_message_text(status.message) for status in statuses)
    artifacts = [event.artifact_update.artifact for event in (reply, evidence, diff)]
    assert [artifact.name for artifact in artifacts] == ["reply", "evidence", "diff"]
    assert "+hello\n" in get_artifact_text(artifacts[2])
    assert last.status_update.task_id == first.task.id
    assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED


async def test_a_question_is_input_required_until_it_is_answered(project, blocking):
    task = await send(blocking, ASK)
    assert task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
    assert "Which colour is it?" in get_message_text(task.status.message)

    answered = await send(blocking, "turquoise", task_id=task.id, context_id=task.context_id)

    assert (answered.id, answered.status.state) == (task.id, TaskState.TASK_STATE_COMPLETED)
    assert project.read("hello.txt") == "turquoise\n"


async def test_tasks_are_listed_by_page_context_and_state(blocking):
    done = await send(blocking, GREET, context_id="first")
    asking = await send(blocking, ASK, context_id="second")

    async def listed(**filters):
        page = await blocking.list_tasks(ListTasksRequest(**filters))
        return [task.id for task in page.tasks], page.next_page_token

    assert await listed() == ([asking.id, done.id], "")
    assert await listed(context_id="first") == ([done.id], "")
    assert await listed(status=TaskState.TASK_STATE_INPUT_REQUIRED) == ([asking.id], "")
    newest, token = await listed(page_size=1)
    assert newest == [asking.id]
    assert await listed(page_size=1, page_token=token) == ([done.id], "")


async def test_an_empty_list_and_an_unknown_task(blocking):
    assert not (await blocking.list_tasks(ListTasksRequest())).tasks
    with pytest.raises(TaskNotFoundError):
        await blocking.get_task(GetTaskRequest(id="0123456789ab"))


async def test_a_subscriber_follows_a_task_to_its_end(project, blocking, streaming):
    project.hold()
    task = await send(blocking, GREET, at_once=True)
    subscription = SubscribeToTaskRequest(id=task.id)

    stream = streaming.subscribe(subscription)
    first = (await anext(stream)).task
    assert (first.id, first.status.state) == (task.id, TaskState.TASK_STATE_WORKING)
    project.release()

    *_, diff, last = await collect(stream)
    assert "+hello\n" in get_artifact_text(diff.artifact_update.artifact)
    assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED
    with pytest.raises(UnsupportedOperationError):
        await collect(streaming.subscribe(subscription))


@pytest.mark.parametrize("goal", [GREET, ASK, IRREVERSIBLE], ids=["working", "input", "auth"])
async def test_an_open_task_is_cancelled(project, blocking, goal):
    project.hold()
    task = await send(blocking, goal, at_once=goal == GREET)
    if goal == GREET:
        wait_until(project.has_begun)

    cancelled = await blocking.cancel_task(CancelTaskRequest(id=task.id))

    assert cancelled.status.state == TaskState.TASK_STATE_CANCELED
    project.release()
    assert (await blocking.get_task(GetTaskRequest(id=task.id))).status == cancelled.status
    with pytest.raises(TaskNotCancelableError):
        await blocking.cancel_task(CancelTaskRequest(id=task.id))
    assert project.read("hello.txt") is None


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer not-the-right-token"}])
async def test_a_caller_without_the_token_is_refused(project, http, blocking, streaming, headers):
    http.headers = headers

    # Many times, since a refusal must not leave the client with a dead connection to use again.
    for client in [blocking, streaming] * 25:
        with pytest.raises(InvalidRequestError, match="token is missing or wrong") as refusal:
            await collect(client.send_message(request(GREET)))
        assert refusal.value.__cause__.response.status_code == 401

    assert project.runs() == []


async def test_an_approval_is_auth_required_and_cannot_be_given(project, blocking):
    task = await send(blocking, IRREVERSIBLE)
    assert task.status.state == TaskState.TASK_STATE_AUTH_REQUIRED
    assert "it cannot be unsaid" in get_message_text(task.status.message)

    for word in ["yes", "always"]:
        with pytest.raises(UnsupportedOperationError, match="owner"):
            await send(blocking, word, task_id=task.id)

    assert (await blocking.get_task(GetTaskRequest(id=task.id))).status == task.status
    assert json.loads(project.lh("resume", task.id, "--json"))["status"] == "waiting"
    assert not project.has_begun()
