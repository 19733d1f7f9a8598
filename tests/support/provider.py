"""A scripted Messages API on loopback, for the real SDK to talk to. It refuses what the real one refuses."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = "Done."
    stop_reason: str = "end_turn"
    usage: dict = field(default_factory=lambda: {"input_tokens": 100, "output_tokens": 20})
    tools: list = field(default_factory=list)
    """Calls, as (name, input)."""
    status: int = 200
    error: str = "Scripted failure"
    fault: str = ""
    """"drop" before any answer; or after the text, "cut" the connection, "end" early or send an "error"."""
    gate: threading.Event | None = None
    """Holds the reply after its text until it is set."""
    rest: str = ""
    """Text that follows the gate."""


class Provider(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.refused = []
        self.script = deque()
        self.default = lambda request: Reply()
        self.max_request_bytes = 10**8
        self._gates = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        for gate in self._gates:
            gate.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Tests hang up on purpose."""

    def will(self, *replies):
        self.script.extend(Reply(reply) if isinstance(reply, str) else reply for reply in replies)

    def gate(self):
        self._gates.append(threading.Event())
        return self._gates[-1]


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def system_of(request):
    return "".join(block["text"] for block in blocks_of(request.get("system", "")))


def _objection(request, raw, limit):
    messages = [(message["role"], blocks_of(message["content"])) for message in request["messages"]]
    every = [*blocks_of(request.get("system", [])), *(block for _, blocks in messages for block in blocks)]
    if len(raw) > limit:
        return "prompt is too long"
    if not messages or messages[0][0] != "user" or messages[-1][0] != "user":
        return "the messages must begin and end with the user"
    if any(not blocks for _, blocks in messages) or any(
        b["type"] == "text" and not b["text"].strip() for b in every
    ):
        return "text content blocks must be non-empty"
    if sum("cache_control" in block for block in [*every, *request.get("tools", [])]) > 4:
        return "a maximum of 4 blocks with cache_control may be provided"
    asked = set()
    for _, blocks in messages:
        if asked != {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}:
            return "each tool_use needs its tool_result in the next message"
        asked = {block["id"] for block in blocks if block["type"] == "tool_use"}
    return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request, server = json.loads(raw), self.server
        self.close_connection = True
        if objection := _objection(request, raw, server.max_request_bytes):
            server.refused.append(objection)
            return self._fail(Reply(status=400, error=objection))
        server.requests.append(request)
        reply = server.script.popleft() if server.script else server.default(request)
        if reply.status != 200:
            return self._fail(reply)
        return None if reply.fault == "drop" else self._stream(request, reply)

    def _fail(self, reply):
        body = json.dumps({"type": "error", "error": {"type": "api_error", "message": reply.error}}).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, request, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        start = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [],
        }
        self._event("message_start", message={**start, "usage": {**reply.usage, "output_tokens": 1}})
        self._event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        self._event("content_block_delta", index=0, delta={"type": "text_delta", "text": reply.text})
        if reply.gate:
            reply.gate.wait(60)
            self._event("content_block_delta", index=0, delta={"type": "text_delta", "text": reply.rest})
        if reply.fault == "cut":
            return
        if reply.fault == "error":
            self._event("error", error={"type": "overloaded_error", "message": "Overloaded"})
        if not reply.fault:
            self._finish(reply)
        self.wfile.write(b"0\r\n\r\n")

    def _finish(self, reply):
        self._event("content_block_stop", index=0)
        for index, (name, given) in enumerate(reply.tools, 1):
            block = {
                "type": "tool_use",
                "id": f"toolu_{len(self.server.requests)}_{index}",
                "name": name,
                "input": {},
            }
            self._event("content_block_start", index=index, content_block=block)
            self._event(
                "content_block_delta",
                index=index,
                delta={"type": "input_json_delta", "partial_json": json.dumps(given)},
            )
            self._event("content_block_stop", index=index)
        stop_reason = "tool_use" if reply.tools and reply.stop_reason == "end_turn" else reply.stop_reason
        self._event(
            "message_delta",
            delta={"stop_reason": stop_reason},
            usage={"output_tokens": reply.usage.get("output_tokens")},
        )
        self._event("message_stop")

    def _event(self, kind, **data):
        payload = f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(payload), payload))
