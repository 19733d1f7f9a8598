"""What OpenAI's two APIs have in common: its models' names, tool calls, usage and sealed reasoning."""

import hashlib
import json
import re
from typing import Any

from alembic_client.errors import AlembicError
from alembic_client.files.jsonl import parse_json
from alembic_client.text import storable
from foundation.gateway.messages import Block, Said, TextBlock, Thinking, ToolCall, ToolOutput, Usage
from foundation.gateway.provider import Json

FILTERED = "Its content filter stopped the reply."
_OWN = re.compile(r"(?:ft:)?(?:gpt-(\d+)(?:\.(\d+))?|(o\d|codex-)|chatgpt-)")


def read_version(model: str) -> tuple[int, int] | None:
    """Return the version of one of OpenAI's own models, or None for any other.

    The o-series counts as 5.0, which it is like. A router's name, such as `openai/gpt-6`, is the router's to
    translate.
    """
    if not (found := _OWN.match(model.lower())):
        return None
    if found[1] in (None, "35"):  # Azure calls 3.5 so.
        return (5, 0) if found[3] else (3, 5)
    return int(found[1]), int(found[2] or 0)


def can_reason(model: str) -> bool:
    return (read_version(model) or (0, 0)) >= (5, 0) and not re.search("-(chat|search)", model.lower())


def seal(api: str, kept: Json) -> Thinking:
    """Keep what an API wants back as thinking, which is bound to its prefix and erased as all thinking is."""
    return Thinking(None, json.dumps({api: kept}, ensure_ascii=False))


def unseal(api: str, block: Block) -> dict[str, Any]:
    """Return what `seal` kept for this API, or nothing for any other block."""
    is_sealed = isinstance(block, Thinking) and block.signature.startswith(f'{{"{api}":')
    return dict(json.loads(block.signature)[api]) if isinstance(block, Thinking) and is_sealed else {}


def list_blocks(said: Said) -> list[Block]:
    return [TextBlock(said.content)] if isinstance(said.content, str) else list(said.content)


def encode_function(call: ToolCall) -> dict[str, str]:
    return {"name": call.name, "arguments": json.dumps(call.input, ensure_ascii=False)}


def encode_output(output: ToolOutput) -> str:
    return f"Error: {output.text}" if output.is_error else output.text


def decode_call(call: Json, place: str) -> ToolCall:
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


def decode_usage(usage: Json, input_word: str, output_word: str) -> Usage | None:
    """Convert OpenAI's usage to ours. Its input includes what was cached, and its output the reasoning."""
    cached = usage.get(f"{input_word}_tokens_details") or {}
    read, written = cached.get("cached_tokens") or 0, cached.get("cache_write_tokens") or 0
    if not all(isinstance(count, int) for count in (usage.get(f"{input_word}_tokens"), read, written)):
        return None
    fresh = usage[f"{input_word}_tokens"] - read - written
    return Usage(fresh, usage.get(f"{output_word}_tokens", -1), read, written)
