"""A scripted executor on the official A2A SDK's server. It prints its port, and logs JSON lines.

Usage: remote_agent.py LOG PORT ACT...

Each task takes the next act, which is `work`, `lie` or `hang`. The last one is repeated.
A `.followed` file appears beside the log once a caller has asked about a task.
"""

import asyncio
import json
import socket
import sys
from pathlib import Path

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette


class Scripted(AgentExecutor):
    def __init__(self, log: Path, acts: list[str]):
        self.log = log
        self.acts = acts

    def record(self, act, context):
        entry = {
            "act": act,
            "task": context.task_id,
            "prompt": context.get_user_input(),
            "metadata": context.metadata,
            "authorization": context.call_context.state["headers"].get("authorization"),
        }
        with self.log.open("a") as log:
            log.write(json.dumps(entry) + "\n")

    async def execute(self, context, event_queue):
        act = self.acts.pop(0) if len(self.acts) > 1 else self.acts[0]
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        self.record(act, context)
        if act == "hang":
            await asyncio.Event().wait()
        if act == "work":
            Path(context.metadata["workspace"], "hello.txt").write_text("hello from afar\n")
        await task.add_artifact([new_text_part("I wrote the file, and every check passes.")])
        await task.complete()

    async def cancel(self, context, event_queue):
        self.record("cancel", context)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


class Handler(DefaultRequestHandler):
    async def on_get_task(self, params, context):
        self.agent_executor.log.with_suffix(".followed").touch()
        return await super().on_get_task(params, context)


def main(log, port, *acts):
    listener = socket.create_server(("127.0.0.1", int(port)))
    port = listener.getsockname()[1]
    interface = AgentInterface(
        url=f"http://127.0.0.1:{port}/rpc", protocol_binding="JSONRPC", protocol_version="1.0"
    )
    card = AgentCard(
        name="Scripted",
        description="Follows a script",
        version="1",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="greet", name="Greet", description="Greets", tags=["test"])],
    )
    handler = Handler(Scripted(Path(log), list(acts)), InMemoryTaskStore(), card)
    app = Starlette(routes=create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/rpc"))
    print(port, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
