"""A conversation's request, from its frozen prompt and its live messages."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from foundation.core.tokens import estimate_tokens
from foundation.gateway.messages import Block, Request, Said, TextBlock, ToolCall, ToolOutput, ToolSpec
from foundation.gateway.stored import dump_blocks

TOOLS_NOTICE = (
    "You have only the tools that are listed for you. Never say that you looked something up, or did something, "
    "unless you called a tool for it."
)
WITHDRAWN = "[This result is no longer shown: it was too large, or a record in it was withdrawn.]"
UNFINISHED = "[The turn above was stopped or failed. Don't go on with it unless you are asked to.]"


@dataclass(frozen=True)
class Entry:
    """A message as the model is to see it."""

    number: int
    turn: int
    role: str
    blocks: list[Block]

    @property
    def tokens(self) -> int:
        return estimate_json(dump_blocks(self.blocks))


def estimate_json(value: object) -> int:
    return estimate_tokens(json.dumps(value, ensure_ascii=False))


def clock(started: date, today: date) -> str:
    """Dates only, so that two rebuilds on one day give the same bytes."""
    later = f"\nToday, as of the last rebuild of this prompt: {today:%Y-%m-%d}" if today > started else ""
    return f"Conversation started: {started:%Y-%m-%d}{later}"


def build_request(
    *, model: str, max_tokens: int, system: str, tools: list[ToolSpec], summary: str, entries: Sequence[Entry]
) -> Request:
    messages: list[tuple[str, list[Any]]] = []
    unanswered: list[str] = []

    def add(role: str, blocks: Sequence[Block]) -> None:
        if blocks and messages and messages[-1][0] == role:
            messages[-1][1].extend(blocks)
        elif blocks:
            messages.append((role, list(blocks)))

    add("user", [TextBlock(summary)] if summary else [])
    for earlier, entry in zip([None, *entries], entries, strict=False):
        # A process that died between a call and its result must not leave a request that is refused for ever.
        answered = {block.call_id for block in entry.blocks if isinstance(block, ToolOutput)}
        add(
            "user",
            [ToolOutput(call, "The turn ended first.", True) for call in unanswered if call not in answered],
        )
        if earlier and earlier.turn != entry.turn and earlier.role == "user":
            add("user", [TextBlock(UNFINISHED)])
        add(entry.role, entry.blocks)
        unanswered = [block.id for block in entry.blocks if isinstance(block, ToolCall)]
    # The earlier mark lets a turn with many blocks still find the last one's cache.
    for blocks in [blocks for role, blocks in messages if role == "user"][-2:]:
        blocks[-1] = replace(blocks[-1], is_cached=True)
    return Request(
        model, max_tokens, [TextBlock(system, is_cached=True)], [Said(*one) for one in messages], tools
    )
