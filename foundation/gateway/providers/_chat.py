"""Chat completions, as Ollama, vLLM, llama.cpp, OpenRouter, Google and gateways serve them."""

import re
import uuid
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from foundation.gateway.messages import Reply, Request, Stop, TextBlock, ToolCall, ToolOutput, text_of
from foundation.gateway.provider import Json
from foundation.gateway.providers._compatible import (
    FILTERED,
    decode_call,
    decode_usage,
    encode_function,
    encode_output,
    list_blocks,
    read_version,
    seal,
    unseal,
)

_STOPS = {
    "stop": Stop.FINISHED,
    "tool_calls": Stop.TOOL_CALL,
    "length": Stop.OUTPUT_LIMIT,
    "content_filter": Stop.REFUSED,
}
_SIGNS_CALLS = re.compile(r"gemini-([3-9]|\d\d)", re.I)
# Google's own word for a call whose signature is gone.
_UNSIGNED = "skip_thought_signature_validator"


def encode(request: Request, host: str) -> dict[str, Any]:
    # OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores the other name.
    limit = "max_completion_tokens" if read_version(request.model) else "max_tokens"
    schema = request.reply_schema and {"name": "reply", "strict": True, "schema": request.reply_schema}
    functions = [
        {"name": one.name, "description": one.description, "parameters": one.input_schema}
        for one in request.tools
    ]
    messages = list(_encode_messages(request))
    if _SIGNS_CALLS.search(request.model):
        _excuse_unsigned(messages, is_routed="/" in request.model and not host.endswith("googleapis.com"))
    return {
        "model": request.model,
        limit: request.max_tokens,
        "messages": [{"role": "system", "content": text_of(request.system)}, *messages],
        "tools": [{"type": "function", "function": one} for one in functions] or None,
        "tool_choice": None if request.may_call_tools else "none",
        "response_format": schema and {"type": "json_schema", "json_schema": schema},
        "reasoning_effort": _choose_effort(request),
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def _choose_effort(request: Request) -> str | None:
    """From gpt-5.4 this API takes tools only without reasoning, and from 5.6 that has to be said."""
    version = read_version(request.model) or (0, 0)
    if request.tools and version >= (5, 4):
        return "none" if version >= (5, 6) else None
    return request.effort


def _encode_messages(request: Request) -> Iterator[dict[str, Any]]:
    as_sent: dict[str, Any] = {}  # By our id of a call: the server's own id, and its signature.
    for said in request.messages:
        blocks = list_blocks(said)
        for one in blocks:
            if isinstance(one, ToolOutput):
                ident = as_sent.get(one.call_id, {}).get("id", one.call_id)
                yield {"role": "tool", "tool_call_id": ident, "content": encode_output(one)}
        sealed = {key: value for one in blocks for key, value in unseal("chat", one).items()}
        as_sent |= sealed.pop("calls", {})
        text = "\n\n".join(one.text for one in blocks if isinstance(one, TextBlock))
        calls = [
            {"id": one.id, "type": "function", "function": encode_function(one), **as_sent.get(one.id, {})}
            for one in blocks
            if isinstance(one, ToolCall)
        ]
        if text or calls:
            yield {"role": said.role, "content": text, **({"tool_calls": calls} if calls else {}), **sealed}


def _excuse_unsigned(messages: list[dict[str, Any]], *, is_routed: bool) -> None:
    """Gemini refuses a call of the current turn that lacks its signature, as after a compaction."""
    for message in reversed(messages):
        if message["role"] == "user":
            return
        call = message.get("tool_calls", [None])[0]
        if not call or "reasoning_details" in message or "extra_content" in call:
            continue
        if is_routed:
            message["reasoning_details"] = [
                {
                    "type": "reasoning.encrypted",
                    "id": call["id"],
                    "data": _UNSIGNED,
                    "format": "google-gemini-v1",
                }
            ]
        else:
            call["extra_content"] = {"google": {"thought_signature": _UNSIGNED}}


def add_chunk(reply: dict[str, Any], chunk: Json) -> str:
    """Add a chunk to the reply, and return the chunk's text. Reasoning that no server wants back is left out."""
    if not reply:
        reply |= {"id": chunk.get("id") or uuid.uuid4().hex, "content": "", "refusal": "", "tool_calls": {}}
    choice = (chunk.get("choices") or [{}])[0]
    parts = {"usage": chunk, "system_fingerprint": chunk, "finish_reason": choice}
    reply |= {key: part[key] for key, part in parts.items() if part.get(key)}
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
        call |= {"extra_content": piece["extra_content"]} if piece.get("extra_content") else {}
    for detail in delta.get("reasoning_details") or ():
        _add_detail(reply.setdefault("reasoning_details", []), detail)
    reply["refusal"] += delta.get("refusal") or ""
    reply["content"] += (text := delta.get("content") or "")
    return text


def _add_detail(details: list[dict[str, Any]], piece: Json) -> None:
    """Add a piece of OpenRouter's reasoning. Text comes in fragments, its signature last, and the rest whole."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    last = details[-1] if details else {}
    if (
        field
        and not last.get("signature")
        and all(last.get(key) == piece.get(key) for key in ("type", "index"))
    ):
        text = (last.get(field) or "") + (piece.get(field) or "")
        last |= {key: value for key, value in piece.items() if value} | {field: text}
    else:
        details.append(dict(piece))


def decode(reply: Json) -> Reply:
    given = sorted(reply["tool_calls"].items(), key=lambda one: int(one[0]))
    calls = [decode_call(call, f"{reply['id']} {index}") for index, call in given]
    sealed = {"reasoning_details": reply["reasoning_details"]} if "reasoning_details" in reply else {}
    if sealed or any("extra_content" in call for _, call in given):
        sealed["calls"] = {
            ours.id: {key: theirs[key] for key in ("id", "extra_content") if theirs.get(key)}
            for ours, (_, theirs) in zip(calls, given, strict=True)
        }
    stop = (
        Stop.REFUSED if reply["refusal"] else _STOPS.get(reply["finish_reason"], str(reply["finish_reason"]))
    )
    usage = reply.get("usage") or {}
    cost = usage.get("cost")  # OpenRouter's, which differs with the route.
    return Reply(
        [*([seal("chat", sealed)] if sealed else []), TextBlock(reply["content"]), *calls],
        Stop.TOOL_CALL if calls and stop == Stop.FINISHED else stop,
        decode_usage(usage, "prompt", "completion"),
        detail=reply["refusal"] or (FILTERED if stop == Stop.REFUSED else ""),
        billed_usd=Decimal(str(cost)) if isinstance(cost, int | float) and 0 < cost < 10**6 else None,
        is_from_ollama=reply.get("system_fingerprint") == "fp_ollama",
    )
