"""OpenAI's Responses API, with nothing stored there: each request carries the whole conversation."""

from collections.abc import Iterator
from typing import Any

from foundation.gateway.messages import (
    Block,
    Reply,
    Request,
    Said,
    Stop,
    TextBlock,
    Thinking,
    ToolCall,
    ToolOutput,
    text_of,
)
from foundation.gateway.provider import Json
from foundation.gateway.providers._compatible import (
    FILTERED,
    can_reason,
    decode_call,
    decode_usage,
    encode_function,
    encode_output,
    list_blocks,
    read_version,
    seal,
    unseal,
)

_LEAST_OUTPUT_TOKENS = 16
_STOPS = {"completed": Stop.FINISHED, "max_output_tokens": Stop.OUTPUT_LIMIT, "content_filter": Stop.REFUSED}


class StreamError(Exception):
    """A failure that an event reports. Its argument has the `code` and the `message`."""


def encode(request: Request) -> dict[str, Any]:
    # A strict tool, which is the default, must be given every one of its optional arguments.
    tools = [
        {
            "type": "function",
            "name": one.name,
            "description": one.description,
            "parameters": one.input_schema,
            "strict": False,
        }
        for one in request.tools
    ]
    form = {"type": "json_schema", "name": "reply", "strict": True, "schema": request.reply_schema}
    may_reason = can_reason(request.model) or not read_version(request.model)
    return {
        "model": request.model,
        "max_output_tokens": max(request.max_tokens, _LEAST_OUTPUT_TOKENS),
        "instructions": text_of(request.system),
        "input": [item for said in request.messages for item in _encode_items(said)],
        "tools": tools or None,
        "tool_choice": None if request.may_call_tools else "none",
        "text": {"format": form} if request.reply_schema else None,
        "reasoning": {"effort": request.effort} if request.effort else None,
        "include": ["reasoning.encrypted_content"] if may_reason else None,
        "store": False,
        "stream": True,
    }


def _encode_items(said: Said) -> Iterator[dict[str, Any]]:
    """Encode a message. Reasoning is refused without the item that followed it, so each goes with its item."""
    blocks = list_blocks(said)
    for earlier, block in zip([TextBlock(""), *blocks], blocks, strict=False):
        if isinstance(block, Thinking):
            continue
        sealed = unseal("responses", earlier)
        marks = sealed.get("marks", {})
        yield from sealed.get("reasoning", ())
        match block:
            case ToolOutput():
                yield {
                    "type": "function_call_output",
                    "call_id": block.call_id,
                    "output": encode_output(block),
                }
            case ToolCall():
                yield {"type": "function_call", "call_id": block.id, **encode_function(block), **marks}
            case TextBlock() if "id" in marks:
                content = [{"type": "output_text", "text": block.text, "annotations": []}]
                yield {
                    "type": "message",
                    "role": said.role,
                    "status": "completed",
                    "content": content,
                    **marks,
                }
            case TextBlock():
                yield {"role": said.role, "content": block.text, **marks}


def add_event(reply: dict[str, Any], event: Json) -> str:
    """Add an event to the reply, and return its text. The reply stays empty until the model has begun."""
    kind, response = event.get("type", ""), event.get("response") or {}
    if kind in ("error", "response.failed"):
        raise StreamError(response.get("error") or event)
    if kind in ("response.completed", "response.incomplete"):
        # The rest of the response repeats the prompt, which no erasure would look for here.
        reply["output"] = list(filter(_is_kept, reply.get("output") or response.get("output") or ()))
        reason = (response.get("incomplete_details") or {}).get("reason")
        reply |= {"finish_reason": reason or kind.removeprefix("response."), "usage": response.get("usage")}
    elif kind == "response.output_item.done":
        reply.setdefault("output", []).append(event["item"])
    elif kind.endswith((".added", ".delta")):
        reply.setdefault("output", [])
    return event["delta"] if kind == "response.output_text.delta" else ""


def _is_kept(item: Json) -> bool:
    return item["type"] in ("message", "function_call") or (
        item["type"] == "reasoning" and bool(item.get("encrypted_content"))
    )


def decode(reply: Json) -> Reply:
    blocks: list[Block] = []
    reasoning: list[Json] = []
    refusal, has_reasoned = "", False
    for item in reply["output"]:
        block: Block
        if item["type"] == "reasoning":
            reasoning.append(
                {"summary": []} | {key: value for key, value in item.items() if value and key != "status"}
            )
            has_reasoned = True
            continue
        if item["type"] == "function_call":
            block = decode_call({**item, "id": item["call_id"]}, f"{item.get('id')} {item['call_id']}")
        else:
            refusal += "".join(part.get("refusal") or "" for part in item["content"])
            block = TextBlock("".join(part.get("text") or "" for part in item["content"]))
            if not block.text.strip():
                continue
        # An item's id is refused without the reasoning that led to it.
        marks = {key: item[key] for key in (("id", "phase") if has_reasoned else ("phase",)) if item.get(key)}
        if reasoning or marks:
            blocks.append(seal("responses", {"reasoning": reasoning, "marks": marks}))
        blocks.append(block)
        reasoning = []
    if reasoning:  # It is never sent back, but an erasure must see that it is stored.
        blocks.append(seal("responses", {"reasoning": reasoning}))
    stop = Stop.REFUSED if refusal else _STOPS.get(reply["finish_reason"], str(reply["finish_reason"]))
    return Reply(
        blocks,
        Stop.TOOL_CALL
        if stop == Stop.FINISHED and any(isinstance(one, ToolCall) for one in blocks)
        else stop,
        decode_usage(reply["usage"] or {}, "input", "output"),
        detail=refusal or (FILTERED if stop == Stop.REFUSED else ""),
    )
