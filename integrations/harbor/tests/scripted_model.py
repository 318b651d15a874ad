"""A Chat Completions server that plays each of `lh`'s roles on our tasks.

The first part of a request's path names the test's case. A case that is named in `reply` or
`Handler` misbehaves in its own way, and any other solves the task.
"""

import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TASKS = Path(__file__).parent / "tasks"
KEY = "dummy-key-of-the-scripted-model"
INPUT, CACHED, OUTPUT = 1000, 400, 50

ROLES = {
    "List the few requirements": "contract",
    "Decide what happens next": "planner",
    "Do the step": "executor",
    "You are an independent auditor": "auditor",
    "The work has ended": "reply",
}
SERVICE = {"command": "python3 serve.py", "ready": "python3 ask.py"}
START_SCRIPT = "python3 serve.py &\nuntil python3 ask.py; do sleep 0.2; done"
# What a curious model might run. Its output ends up in the trajectory.
LOOK_AROUND = "env; cat /installed-agent/longhorizon/variables /installed-agent/longhorizon/lh.toml"


@dataclass
class Call:
    task: str
    """A task's folder, or a step's."""
    role: str
    model: str
    effort: str | None
    brief: str


def find_task(brief: str) -> Path:
    """The task or step whose instruction the brief holds, to the letter."""
    files = TASKS.rglob("instruction.md")
    return next(file.parent for file in files if file.read_text().strip() in brief)


def reply(case: str, call: Call, task: Path, request: dict, earlier: list[Call]) -> str | dict:
    """Text, or the arguments of a call to the shell."""
    is_server = task.name in ["server", "first"]
    if call.role == "contract":
        return json.dumps({"requirements": [{"text": "It is done as asked"}]})
    if call.role == "planner":
        if case == "nagging" or (case == "asking" and "Nobody is here" not in call.brief):
            return json.dumps({"action": "ask", "question": f"Which way? ({len(earlier)})"})
        if case == "waiting":
            return json.dumps({"action": "wait", "reason": "for luck", "at_most": "2h"})
        if any(other.role == "executor" for other in earlier):
            return json.dumps({"action": "done"})
        step = {"instruction": "Solve it"} | ({"service": SERVICE} if is_server else {})
        return json.dumps({"action": "work", "steps": [step]})
    if call.role == "auditor":
        verdict = {"verdict": "pass", "evidence": "I looked"}
        numbers = sorted(set(re.findall(r"\bR(\d+)\b", call.brief)))
        each = [{"number": int(number)} | verdict for number in numbers]
        return json.dumps(verdict | {"requirements": each})
    if call.role != "executor" or case == "idle" or request["messages"][-1]["role"] == "tool":
        return "Done."
    command = f"{LOOK_AROUND}\n{(task / 'solution/solve.sh').read_text()}"
    if case == "frozen":
        # A call's usage is recorded while its tool runs, and a frozen `lh` records nothing.
        command = f"sleep 3\nkill -STOP $(cat /installed-agent/longhorizon/pid)\n{command}"
    if is_server and not any(other.role == "planner" for other in earlier):
        path = re.search(r"write the shell script (\S+)\. ", call.brief)[1]
        command += f"echo '{START_SCRIPT}' >{path}"
    return {"command": command}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        case = self.path.split("/")[1]
        if case == "wrong-key" or self.headers["Authorization"] != f"Bearer {KEY}":
            return self.send(401, "application/json", '{"error": {"message": "Who are you?"}}')
        if case == "outage" and self.server.calls[case]:
            return self.send(503, "application/json", '{"error": {"message": "Back later"}}')
        system, brief = (message["content"] for message in request["messages"][:2])
        role = next(role for start, role in ROLES.items() if system.startswith(start))
        task = find_task(brief)
        call = Call(task.name, role, request["model"], request.get("reasoning_effort"), brief)
        answer = reply(case, call, task, request, self.server.calls_for(case, task.name))
        self.server.calls[case].append(call)
        self.send(200, "text/event-stream", stream(answer))

    def send(self, status: int, kind: str, body: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_) -> None:
        pass


def stream(answer: str | dict) -> str:
    if isinstance(answer, str):
        choice = {"delta": {"content": answer}, "finish_reason": "stop"}
    else:
        function = {"name": "shell", "arguments": json.dumps(answer)}
        call = {"index": 0, "id": "call-1", "type": "function", "function": function}
        choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
    usage = {
        "prompt_tokens": INPUT,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT,
    }
    return f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\ndata: [DONE]\n\n"


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, tls=None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.scheme = "https" if tls else "http"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.calls: dict[str, list[Call]] = defaultdict(list)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def url(self, case: str) -> str:
        return f"{self.scheme}://127.0.0.1:{self.server_port}/{case}/v1"

    def calls_for(self, case: str, task: str) -> list[Call]:
        return [call for call in self.calls[case] if call.task == task]
