"""A scripted model on loopback, which speaks Anthropic's streamed Messages API."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def say(text):
    return {"type": "text", "text": ""}, {"type": "text_delta", "text": text}


def use(call_id, tool, **arguments):
    block = {"type": "tool_use", "id": call_id, "name": tool, "input": {}}
    return block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}


def tool_results(request):
    """The text of each tool's answer so far."""
    contents = [message["content"] for message in request["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    results = [block["content"] for block in blocks if block["type"] == "tool_result"]
    return [result if isinstance(result, str) else result[0]["text"] for result in results]


def events(number, block, delta):
    usage = {"input_tokens": 1000, "output_tokens": 50}
    message = {
        "id": f"message_{number}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    }
    reason = "tool_use" if block["type"] == "tool_use" else "end_turn"
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


@contextmanager
def serve(script):
    """Gives the server's URL and its requests. `script` answers each with `say` or `use`."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path.split("?")[0] != "/v1/messages":
                self.send_error(404)
                return
            request = json.loads(body)
            requests.append(request)
            reply = events(len(requests), *script(request))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in reply:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
