"""A loopback model for real coding agents. It makes the calls of a script in turn, and then says a few words."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "The team decided against that."
USAGE = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}


def stream_message(ident, call, words):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": words}
    if call:
        block = {"type": "tool_use", "id": ident, "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    message = {"id": f"msg_{ident}", "type": "message", "role": "assistant", "model": "claude-sonnet-5-5"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": USAGE,
        },
        {"type": "message_stop"},
    ]


def stream_response(ident, call, words):
    content = [{"type": "output_text", "text": words}]
    item = {"id": f"msg_{ident}", "type": "message", "role": "assistant", "content": content}
    if call and isinstance(call["input"], str):
        item = {"type": "custom_tool_call", "call_id": ident, **call}
    elif call:
        item = {"type": "function_call", "call_id": ident, "arguments": json.dumps(call["input"]), **call}
    return [
        {"type": "response.created", "response": {"id": ident}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": ident, "usage": USAGE}},
    ]


STREAMS = {"/v1/messages": stream_message, "/v1/responses": stream_response}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if not (stream := STREAMS.get(self.path.partition("?")[0])):
            self.send_error(404)
            return
        self.server.requests.append(request)
        self.server.headers.append(str(self.headers))
        events = stream(
            f"call_{len(self.server.requests)}", self.server.choose_call(request), self.server.words
        )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(
            "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events).encode()
        )

    def log_message(self, *_):
        pass


@contextmanager
def serve_model() -> Iterator[ThreadingHTTPServer]:
    """Serve a model whose `choose_call` gives the tool call that answers a request, or None for words."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.headers, server.words = [], REPLY
        server.choose_call = lambda request: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
