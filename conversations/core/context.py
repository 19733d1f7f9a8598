"""A conversation's request, from its frozen prompt and its live messages."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from foundation.core.tokens import estimate_tokens

Block = dict[str, Any]
TOOLS_NOTICE = (
    "You have only the tools that are listed for you. Never say that you looked something up, or did something, "
    "unless you called a tool for it."
)
WITHDRAWN = "[This result is no longer shown: it was too large, or a record in it was withdrawn.]"
UNFINISHED = "[The turn above was stopped or failed. Don't go on with it unless you are asked to.]"
_CACHE = {"cache_control": {"type": "ephemeral"}}


@dataclass(frozen=True)
class Entry:
    """A message as the model is to see it."""

    number: int
    turn: int
    role: str
    blocks: list[Block]

    @property
    def tokens(self) -> int:
        return estimate_json(self.blocks)


def estimate_json(value: object) -> int:
    return estimate_tokens(json.dumps(value, ensure_ascii=False))


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def result_block(call_id: str, text: str, is_error: bool) -> Block:
    return {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}


def clock(started: date, today: date) -> str:
    """Dates only, so that two rebuilds on one day give the same bytes."""
    later = f"\nToday, as of the last rebuild of this prompt: {today:%Y-%m-%d}" if today > started else ""
    return f"Conversation started: {started:%Y-%m-%d}{later}"


def keep_blocks(content: Sequence[Block], stop_reason: str) -> list[Block]:
    """The parts of a reply that can be sent back. A tool call that was cut off can't."""
    keys = {"text": ("text",), "thinking": ("thinking", "signature"), "redacted_thinking": ("data",)}
    if stop_reason == "tool_use":
        keys["tool_use"] = ("id", "name", "input")
    return [
        {"type": block["type"], **{key: block.get(key) for key in keys[block["type"]]}}
        for block in content
        if block.get("type") in keys and (block["type"] != "text" or (block.get("text") or "").strip())
    ]


def build_request(
    *, model: str, max_tokens: int, system: str, tools: list[Block], summary: str, entries: Sequence[Entry]
) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    unanswered: list[str] = []

    def add(role: str, blocks: list[Block]) -> None:
        if blocks and messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": list(blocks)})

    add("user", [text_block(summary)] if summary else [])
    for earlier, entry in zip([None, *entries], entries, strict=False):
        # A process that died between a call and its result must not leave a request that is refused for ever.
        answered = {block.get("tool_use_id") for block in entry.blocks}
        add(
            "user",
            [
                result_block(call, "The turn ended first.", True)
                for call in unanswered
                if call not in answered
            ],
        )
        if earlier and earlier.turn != entry.turn and earlier.role == "user":
            add("user", [text_block(UNFINISHED)])
        add(entry.role, entry.blocks)
        unanswered = [block["id"] for block in entry.blocks if block["type"] == "tool_use"]
    # The marks go on copies. The earlier one lets a turn with many blocks still find the last one's cache.
    for message in [message for message in messages if message["role"] == "user"][-2:]:
        message["content"][-1] = message["content"][-1] | _CACHE
    return {
        "model": model,
        "max_tokens": max_tokens,
        "system": [text_block(system) | _CACHE],
        "tools": tools,
        "messages": messages,
        "stream": True,
    }
