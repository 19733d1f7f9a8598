"""Chat completions, as OpenAI, Ollama, vLLM, llama.cpp and OpenRouter serve them."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from alembic_client.errors import AlembicError, Conflict
from alembic_client.files.jsonl import parse_json
from alembic_client.text import storable
from foundation.gateway.connection import Connection
from foundation.gateway.failures import MaybeBilled, NotBilled, classify_break, classify_status
from foundation.gateway.messages import (
    Block,
    Reply,
    Request,
    Said,
    Stop,
    TextBlock,
    ToolCall,
    ToolOutput,
    Usage,
    text_of,
)
from foundation.gateway.provider import Json, OnText, Provider, Served, read_secret

DEFAULT_URL = "https://api.openai.com/v1"
_OPENAIS_OWN = re.compile(r"(ft:)?(gpt-\d|o\d|chatgpt-)")
_REASONS = re.compile(r"(gpt-[5-9]|o[134])(?!.*-(chat|pro|search))")
_STOPS = {
    "stop": Stop.FINISHED,
    "tool_calls": Stop.TOOL_CALL,
    "length": Stop.OUTPUT_LIMIT,
    "content_filter": Stop.REFUSED,
}


class ChatCompletions(Provider):
    prefix, label, sdk = "openai:", "OpenAI-compatible", "openai"

    @property
    def catalogue(self) -> str:  # type: ignore[override]
        return "openrouter" if urlsplit(_base_url()).netloc == "openrouter.ai" else "openai"

    def check_setup(self) -> None:
        if not read_secret("OPENAI_API_KEY") and _base_url() == DEFAULT_URL:
            raise Conflict(
                "An `openai:` model needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own. "
                "Set one and start again."
            )

    def encode(self, request: Request) -> dict[str, Any]:
        # OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores the other name.
        limit = "max_completion_tokens" if _OPENAIS_OWN.match(request.model.lower()) else "max_tokens"
        schema = request.reply_schema and {"name": "reply", "strict": True, "schema": request.reply_schema}
        functions = [
            {"name": one.name, "description": one.description, "parameters": one.input_schema}
            for one in request.tools
        ]
        messages = [one for said in request.messages for one in _encode_message(said)]
        body = {
            "model": request.model,
            limit: request.max_tokens,
            "messages": [{"role": "system", "content": text_of(request.system)}, *messages],
            "tools": [{"type": "function", "function": one} for one in functions] or None,
            "tool_choice": None if request.may_call_tools else "none",
            "response_format": schema and {"type": "json_schema", "json_schema": schema},
            "reasoning_effort": request.effort,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        return {name: value for name, value in body.items() if value is not None}

    def send(self, request: Request, on_text: OnText, line: Connection) -> Json:
        """Send the request, and put the reply together from its chunks.

        Reasoning is left out, since no server needs it back.
        """
        reply: dict[str, Any] = {}
        try:
            with (
                _client(line, reply) as client,
                client.chat.completions.create(**self.encode(request)) as stream,
            ):
                for chunk in stream:
                    on_text(_add_chunk(reply, chunk.to_dict(warnings=False)))
        except MaybeBilled:
            if "finish_reason" not in reply:  # Otherwise only the usage is lost, which comes last.
                raise
        if reply.get("finish_reason") in (None, "error"):
            raise MaybeBilled("The provider's reply ended before it was complete.")
        return reply

    def decode(self, reply: Json) -> Reply:
        calls = [_decode_call(call, f"{reply['id']} {index}") for index, call in reply["tool_calls"].items()]
        stop = (
            Stop.REFUSED
            if reply["refusal"]
            else _STOPS.get(reply["finish_reason"], str(reply["finish_reason"]))
        )
        usage = reply.get("usage") or {}
        cost = usage.get("cost")  # OpenRouter's, which differs with the route.
        return Reply(
            [TextBlock(reply["content"]), *calls],
            Stop.TOOL_CALL if calls and stop == Stop.FINISHED else stop,
            _decode_usage(usage),
            detail=reply["refusal"]
            or ("Its content filter stopped the reply." if stop == Stop.REFUSED else ""),
            billed_usd=Decimal(str(cost)) if isinstance(cost, int | float) and 0 < cost < 10**6 else None,
        )

    def list_models(self) -> list[Served]:
        with _client(Connection(), {}) as client:
            models = [model.to_dict(warnings=False) for model in client.models.list().data]
        # Each server has its own word for the window: vLLM, OpenRouter and llama.cpp, in this order.
        return [
            Served(
                one["id"],
                one.get("max_model_len") or one.get("context_length") or (one.get("meta") or {}).get("n_ctx"),
                (one.get("top_provider") or {}).get("max_completion_tokens"),
            )
            for one in models
        ]

    def find_efforts(self, model: str) -> tuple[str, ...] | None:
        if _REASONS.match(model.lower()):
            return ("low", "medium", "high")
        return () if _OPENAIS_OWN.match(model.lower()) else None


PROVIDER = ChatCompletions()


def _base_url() -> str:
    return os.environ.get("OPENAI_BASE_URL", "").strip() or DEFAULT_URL


def _encode_message(said: Said) -> Iterator[dict[str, Any]]:
    blocks: list[Block] = [TextBlock(said.content)] if isinstance(said.content, str) else list(said.content)
    for one in blocks:
        if isinstance(one, ToolOutput):
            yield {
                "role": "tool",
                "tool_call_id": one.call_id,
                "content": f"Error: {one.text}" if one.is_error else one.text,
            }
    text = "\n\n".join(one.text for one in blocks if isinstance(one, TextBlock))
    calls = [
        {
            "id": one.id,
            "type": "function",
            "function": {"name": one.name, "arguments": json.dumps(one.input, ensure_ascii=False)},
        }
        for one in blocks
        if isinstance(one, ToolCall)
    ]
    if text or calls:
        yield {"role": said.role, "content": text, **({"tool_calls": calls} if calls else {})}


def _add_chunk(reply: dict[str, Any], chunk: Json) -> str:
    """Add a chunk to the reply, and return the chunk's text."""
    if not reply:
        reply |= {"id": chunk.get("id") or uuid.uuid4().hex, "content": "", "refusal": "", "tool_calls": {}}
    choice = (chunk.get("choices") or [{}])[0]
    reply |= {key: part[key] for key, part in (("usage", chunk), ("finish_reason", choice)) if part.get(key)}
    delta = choice.get("delta") or {}
    for piece in delta.get("tool_calls") or ():
        calls, function = reply["tool_calls"], piece.get("function") or {}
        # Some servers give every call the index 0, or none, so a new id starts a new call too.
        same = [
            key
            for key, call in calls.items()
            if call["index"] == piece.get("index") and piece.get("id") in (None, "", call["id"])
        ]
        call = calls.setdefault(
            same[-1] if same else str(len(calls)),
            {"index": piece.get("index"), "id": piece.get("id"), "name": "", "arguments": ""},
        )
        call["name"] = call["name"] or function.get("name") or ""
        call["arguments"] += function.get("arguments") or ""
    reply["refusal"] += delta.get("refusal") or ""
    reply["content"] += (text := delta.get("content") or "")
    return text


def _decode_call(call: Json, place: str) -> ToolCall:
    """Decode a tool call.

    Its id and its input must also suit another provider, to which the chat may move.
    """
    ident = call["id"] or ""
    if not re.fullmatch(r"[\w-]{8,40}", ident, re.ASCII):
        ident = "call_" + hashlib.sha256(place.encode()).hexdigest()[:24]
    try:
        given = storable(parse_json(call["arguments"].strip() or "{}"))
    except AlembicError:
        given = None
    return ToolCall(
        ident,
        call["name"] or "unnamed",
        given if isinstance(given, dict) else {"malformed_arguments": call["arguments"]},
    )


def _decode_usage(usage: Json) -> Usage | None:
    """Convert OpenAI's usage to ours. Unlike ours, its count of the input includes what was cached."""
    cached = usage.get("prompt_tokens_details") or {}
    read, written = cached.get("cached_tokens") or 0, cached.get("cache_write_tokens") or 0
    if not all(isinstance(count, int) for count in (usage.get("prompt_tokens"), read, written)):
        return None
    return Usage(usage["prompt_tokens"] - read - written, usage.get("completion_tokens", -1), read, written)


@contextmanager
def _client(line: Connection, reply: Json) -> Iterator[Any]:
    import openai

    key = read_secret("OPENAI_API_KEY")
    try:
        with line.open_client() as http:
            yield openai.OpenAI(
                api_key=key or "unused",
                base_url=_base_url(),
                http_client=http,
                timeout=http.timeout,
                max_retries=0,
            )
    except openai.APIConnectionError as error:
        raise classify_break(error, "OPENAI_BASE_URL") from None
    except openai.APIError as error:
        # A failure after the stream has begun is a chunk, with no status of its own.
        status, headers = (
            (error.status_code, error.response.headers)
            if isinstance(error, openai.APIStatusError)
            else (200, {})
        )
        body = error.body if isinstance(error.body, dict) else {"message": error.body or ""}
        said, code = str(body.get("message", "")), f"{body.get('code')} {body.get('type')}"
        failed_before_replying = status == 200 and not reply
        is_busy = status == 503 or (failed_before_replying and bool(re.search(r"429|503|overloaded", code)))
        raise classify_status(
            status,
            said.replace(key, "[the key]") if key else said,
            headers,
            code=code,
            is_busy=is_busy,
            credentials="OPENAI_API_KEY",
        ) from None
    except NotBilled:
        raise
    except Exception as error:
        raise (error if line.was_used else NotBilled("OPENAI_BASE_URL is not a usable URL.")) from None
