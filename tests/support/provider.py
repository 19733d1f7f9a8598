"""A scripted provider on loopback, for the real SDKs: the Messages API, its two clouds, and OpenAI's two APIs."""

import base64
import json
import re
import struct
import threading
import uuid
import zlib
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.strictness import (
    REASONING_MODELS,
    THINKING_MODELS,
    blocks_of,
    object_to_chat_completion,
    object_to_messages,
    object_to_response,
    seal,
    sign,
)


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
    """"drop" before any answer; an "early" overload in the stream; or after the text, "cut", "end" or "error"."""
    gate: threading.Event | None = None
    """Holds the reply after its text until it is set."""
    rest: str = ""
    """Text that follows the gate."""
    thought: str = "Let me think."
    thinks_for: int = 0
    """Tokens of thinking, unless the effort is low. They use up the limit on output."""
    refusal: dict = field(default_factory=dict)
    """Its category and explanation."""
    code: str = ""
    headers: dict = field(default_factory=dict)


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
        self.models = []
        self.fingerprint = None
        self.has_responses = True
        self.price_list = None
        self.secrets = set()
        self.held_against = set()
        """What was said in refused turns. A conversation is refused for as long as it holds any."""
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

    def environment(self, folder):
        """Sets up all four providers. Google's library gets its token from this server too."""
        account = {
            "type": "service_account",
            "project_id": "garden",
            "client_email": "a@example.test",
            "private_key": _private_key(),
            "token_uri": f"{self.url}/token",
        }
        (folder / "google.json").write_text(json.dumps(account))
        return {
            **dict.fromkeys(
                ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "dummy"
            ),
            **dict.fromkeys(
                ["ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"], self.url
            ),
            "OPENAI_BASE_URL": f"{self.url}/openai",
            "AWS_REGION": "us-east-1",
            "CLOUD_ML_REGION": "global",
            "ANTHROPIC_VERTEX_PROJECT_ID": "garden",
            "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "google.json"),
        }

    def gate(self):
        self._gates.append(threading.Event())
        return self._gates[-1]


@cache
def _private_key():
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def system_of(request):
    return "".join(block["text"] for block in blocks_of(request.get("system", "")))


def effort_of(request):
    return request.get("reasoning_effort") or (
        request.get("reasoning") or request.get("output_config", {})
    ).get("effort")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path == "/prices":
            return self._answer(200 if self.server.price_list else 404, self.server.price_list)
        return self._answer(200, {"data": self.server.models, "has_more": False})

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/token":
            return self._answer(200, {"access_token": "dummy", "expires_in": 3600})
        self.asked, server = json.loads(raw), self.server
        self.is_chat, self.is_bedrock = self.path.startswith("/openai/"), self.path.startswith("/model/")
        self.model = self.asked.get("model") or unquote(
            re.search(r"/models?/(.+?)(/invoke|:stream)", self.path)[1]
        )
        self.close_connection = True
        server.secrets.add(self.headers["Authorization"])
        self.is_response = self.path.endswith("/responses")
        if self.is_response and not server.has_responses:
            return self._fail(Reply(status=404, error="Not found"))
        judge, self._start, self._finish = (
            (object_to_response, self._start_response, self._finish_response)
            if self.is_response
            else (object_to_chat_completion, self._start_completion, self._finish_completion)
            if self.is_chat
            else (object_to_messages, self._start_message, self._finish_message)
        )
        objection = judge(self.model, self.asked)
        if objection := "prompt is too long" if len(raw) > server.max_request_bytes else objection:
            server.refused.append(objection)
            return self._fail(Reply(status=400, error=objection))
        server.requests.append(self.asked)
        reply = self._choose_reply()
        if reply.status != 200:
            return self._fail(reply)
        return None if reply.fault == "drop" else self._stream(reply)

    def _choose_reply(self):
        server, asked = self.server, self.asked
        said = [
            block.get("text", "")
            for one in asked.get("messages") or asked["input"]
            if one.get("role") == "user"
            for block in blocks_of(one["content"])
        ]
        said = [part for text in said for part in text.split("\n\n")] if "tools" in asked else []
        if server.held_against.intersection(said[:-1]):
            return Reply("", "refusal")
        reply = server.script.popleft() if server.script else server.default(asked)
        if reply.stop_reason == "refusal":
            server.held_against.update(filter(None, said[-1:]))
        limit = asked.get("max_tokens") or asked.get("max_output_tokens") or asked["max_completion_tokens"]
        if reply.thinks_for >= limit and effort_of(asked) != "low":
            return Reply("", "max_tokens", reply.usage | {"output_tokens": limit})
        return reply

    def _fail(self, reply):
        kind = {429: "rate_limit_error", 529: "overloaded_error", 400: "invalid_request_error"}.get(
            reply.status, "api_error"
        )
        error = {
            "type": kind,
            "message": reply.error,
            "code": reply.code,
            "details": {"error_code": reply.code},
        }
        self._answer(
            reply.status,
            {"message": reply.error} if self.is_bedrock else {"type": "error", "error": error},
            reply.headers,
        )

    def _answer(self, status, body, headers=()):
        data = json.dumps(body).encode()
        self._begin(
            status, {"Content-Type": "application/json", "Content-Length": str(len(data)), **dict(headers)}
        )
        self.wfile.write(data)

    def _begin(self, status, headers):
        self.send_response(status)
        name = (
            "x-request-id"
            if self.path.startswith("/openai/")
            else "x-amzn-RequestId"
            if self.path.startswith("/model/")
            else "request-id"
        )
        for header in (headers | {name: f"req_{len(self.server.requests)}"}).items():
            self.send_header(*header)
        self.end_headers()

    def _stream(self, reply):
        kind = "application/vnd.amazon.eventstream" if self.is_bedrock else "text/event-stream"
        self._begin(200, {"Content-Type": kind, "Transfer-Encoding": "chunked"})
        if reply.fault != "early":
            say = self._start(reply)
            if reply.text or reply.stop_reason != "refusal":
                say(reply.text)
            if reply.gate:
                reply.gate.wait(60)
                say(reply.rest)
        if reply.fault == "cut":
            return
        if reply.fault in ("early", "error") and self.is_response:
            self._event("response.in_progress", response={"status": "in_progress", "output": []})
            error = {"code": reply.code or "server_is_overloaded", "message": reply.error}
            self._event("response.failed", response={"status": "failed", "output": [], "error": error})
        elif reply.fault in ("early", "error"):
            self._event("error", error={"type": "overloaded_error", "message": "Overloaded"})
        if not reply.fault:
            self._finish(reply)
        self.wfile.write(b"0\r\n\r\n")

    def _start_message(self, reply):
        start = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.model, "content": []}
        self._event("message_start", message={**start, "usage": {**reply.usage, "output_tokens": 1}})
        self.blocks = 0
        if reply.stop_reason == "refusal" and not reply.text:
            return None
        if THINKING_MODELS.search(self.model):
            signature = sign(self.model, self.asked, self.asked["messages"], reply.thought)
            self._block(
                {"type": "thinking", "thinking": "", "signature": ""},
                type="signature_delta",
                signature=signature,
            )
        self._event("content_block_start", index=self.blocks, content_block={"type": "text", "text": ""})
        return lambda text: self._event(
            "content_block_delta", index=self.blocks, delta={"type": "text_delta", "text": text}
        )

    def _block(self, block, **delta):
        self._event("content_block_start", index=self.blocks, content_block=block)
        self._event("content_block_delta", index=self.blocks, delta=delta)
        self._event("content_block_stop", index=self.blocks)
        self.blocks += 1

    def _finish_message(self, reply):
        if reply.text or reply.stop_reason != "refusal":
            self._event("content_block_stop", index=self.blocks)
            self.blocks += 1
        for index, (name, given) in enumerate(reply.tools, 1):
            block = {
                "type": "tool_use",
                "id": f"toolu_{uuid.uuid4().hex[:8]}_{index}",
                "name": name,
                "input": {},
            }
            self._block(block, type="input_json_delta", partial_json=json.dumps(given))
        delta = {
            "stop_reason": "tool_use"
            if reply.tools and reply.stop_reason == "end_turn"
            else reply.stop_reason
        }
        if reply.refusal:
            delta["stop_details"] = {"type": "refusal", **reply.refusal}
        self._event("message_delta", delta=delta, usage={"output_tokens": reply.usage.get("output_tokens")})
        self._event("message_stop")

    def _start_response(self, reply):
        self.ident, self.items, self.said = uuid.uuid4().hex, [], ""
        self._event("response.created", response={"status": "in_progress", "output": []})
        if REASONING_MODELS.match(self.model):
            item = {"type": "reasoning", "id": f"rs_{self.ident}", "summary": []}
            self._event("response.output_item.added", item=item | {"encrypted_content": "incomplete"})
            sealed = f"{item['id']}.{seal(reply.thought)}" if "include" in self.asked else None
            self._item(**item, encrypted_content=sealed)

        def say(text):
            self.said += text
            self._event("response.output_text.delta", delta=text)

        return say

    def _item(self, **item):
        self.items.append(item)
        self._event("response.output_item.done", item=item)

    def _finish_response(self, reply):
        parts = [{"type": "output_text", "text": self.said, "annotations": []}] if self.said else []
        if explanation := reply.refusal.get("explanation"):
            parts.append({"type": "refusal", "refusal": explanation})
        if parts:
            phase = "commentary" if reply.tools else "final_answer"
            self._item(type="message", id=f"msg_{self.ident}", role="assistant", content=parts, phase=phase)
        for index, (name, given) in enumerate(reply.tools):
            self._item(
                type="function_call",
                id=f"fc_{index}{self.ident}",
                call_id=f"call_{index}{self.ident[:24]}",
                name=name,
                arguments=given if isinstance(given, str) else json.dumps(given),
            )
        reasons = {"max_tokens": "max_output_tokens", "refusal": None if explanation else "content_filter"}
        reason, cached = reasons.get(reply.stop_reason), reply.usage.get("cache_read_input_tokens", 0)
        response = {
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "instructions": self.asked.get("instructions"),
            "output": self.items,
        }
        if reply.usage:
            response["usage"] = {
                "input_tokens": reply.usage["input_tokens"] + cached,
                "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
                "output_tokens": reply.usage["output_tokens"],
                "output_tokens_details": {"reasoning_tokens": reply.usage["output_tokens"] // 2},
            }
        self._event(f"response.{response['status']}", response=response)

    def _start_completion(self, reply):
        self.ident = f"chatcmpl-{uuid.uuid4().hex}"
        self._chunk(role="assistant", reasoning_content=reply.thought)
        for half in (reply.thought[:4], reply.thought[4:]) if self.model.startswith("google/") else ():
            self._chunk(reasoning_details=[{"type": "reasoning.text", "text": half, "index": 0}])
        return lambda text: self._chunk(content=text)

    def _finish_completion(self, reply):
        for index, (name, given) in enumerate(reply.tools):
            arguments = given if isinstance(given, str) else json.dumps(given)
            call = {
                "index": index,
                "id": f"call_{index}",
                "function": {"name": name, "arguments": arguments[:3]},
            }
            signature = f"signed.{seal(reply.thought)}"
            if self.model.startswith("google/") and not index:
                call["id"] = f"tool_{name}_{uuid.uuid4().hex}"
                detail = {"type": "reasoning.encrypted", "id": call["id"], "data": signature, "index": 0}
                self._chunk(reasoning_details=[detail])
            elif "gemini-3" in self.model and not index:
                call["extra_content"] = {"google": {"thought_signature": signature}}
            self._chunk(tool_calls=[call])
            self._chunk(tool_calls=[{"index": index, "function": {"arguments": arguments[3:]}}])
        reasons = {
            "end_turn": "tool_calls" if reply.tools else "stop",
            "max_tokens": "length",
            "refusal": "content_filter",
        }
        self._chunk(reasons[reply.stop_reason], refusal=reply.refusal.get("explanation"))
        if reply.usage and self.asked.get("stream_options", {}).get("include_usage"):
            cached = reply.usage.get("cache_read_input_tokens", 0)
            usage = {
                "prompt_tokens": reply.usage["input_tokens"] + cached,
                "completion_tokens": reply.usage["output_tokens"],
                "prompt_tokens_details": {"cached_tokens": cached},
                "cost": reply.usage.get("cost"),
            }
            self._write(f"data: {json.dumps({'id': self.ident, 'choices': [], 'usage': usage})}\n\n".encode())
        self._write(b"data: [DONE]\n\n")

    def _chunk(self, finish_reason=None, **delta):
        chunk = {"id": self.ident, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}
        chunk["system_fingerprint"] = self.server.fingerprint
        self._write(f"data: {json.dumps(chunk)}\n\n".encode())

    def _event(self, kind, **data):
        event = json.dumps({"type": kind, **data})
        if self.is_bedrock:
            self._write(_aws_frame(kind, event))
        else:
            self._write((f"event: {kind}\n" * (not self.is_chat) + f"data: {event}\n\n").encode())

    def _write(self, payload):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(payload), payload))


def _aws_frame(kind, event):
    """AWS's event stream: two lengths, typed headers and a payload, with a checksum after each half."""
    names = {":message-type": "event", ":event-type": "chunk"}
    payload = {"bytes": base64.b64encode(event.encode()).decode()}
    if kind == "error":
        names = {":message-type": "exception", ":exception-type": "serviceUnavailableException"}
        payload = {"message": "Overloaded"}
    headers = b"".join(
        struct.pack(f">B{len(k)}sBH{len(v)}s", len(k), k.encode(), 7, len(v), v.encode())
        for k, v in names.items()
    )
    body = json.dumps(payload).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + body
    return frame + struct.pack(">I", zlib.crc32(frame))
