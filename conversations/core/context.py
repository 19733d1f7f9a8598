"""A conversation's request, from its frozen prompt and its live messages."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from foundation.core.tokens import estimate_tokens
from foundation.gateway.messages import (
    Block,
    Request,
    Said,
    TextBlock,
    ToolCall,
    ToolOutput,
    ToolSpec,
    text_of,
    without_thinking,
)
from foundation.gateway.stored import dump_blocks

TOOLS_NOTICE = (
    "You have only the tools that are listed for you. Never say that you looked something up, or did something, "
    "unless you called a tool for it."
)
WITHDRAWN = "[This result is no longer shown: it was too large, or a record in it was withdrawn.]"
NOT_RUN = "Not run: the turn ended first."
UNFINISHED = "[The turn above was stopped or failed. Don't go on with it unless you are asked to.]"


@dataclass(frozen=True)
class Entry:
    """A message as the model is to see it."""

    number: int
    turn: int
    role: str
    blocks: list[Block]
    bound_to: str = ""
    """For a reply, the digest of the request that it answered."""
    dateline: str = ""
    """For what a person sent on a later day. It goes with their message, so that the prompt's cache holds."""
    outcomes: Sequence[ToolOutput] = ()
    """For a reply whose calls got no results, what is known of those that went to a connector."""

    @property
    def tokens(self) -> int:
        return estimate_json(dump_blocks(self.blocks))


def estimate_json(value: object) -> int:
    return estimate_tokens(json.dumps(value, ensure_ascii=False))


def clock(started: date, today: date, zone: str = "") -> str:
    """Write the prompt's dates, with no hour, so that two rebuilds on one day give the same bytes."""
    lines = [f"Time zone: {zone}"] if zone else []
    lines.append(f"Conversation started: {started:%Y-%m-%d}")
    if today > started:
        lines.append(f"Today, as of the last rebuild of this prompt: {today:%Y-%m-%d}")
    return "\n".join(lines)


def keep_blocks(blocks: Sequence[Block]) -> list[Block]:
    """Return the blocks of a reply that can be sent again.

    A provider refuses blank text, even its own, and a message with nothing but thinking.
    """
    kept = [one for one in blocks if not isinstance(one, TextBlock) or one.text.strip()]
    return kept if without_thinking(kept) else []


class _Prefix:
    """A digest of all that comes before some point in a request. A provider binds thinking to that."""

    def __init__(self, model: str, system: str, tools: Sequence[ToolSpec]) -> None:
        self._digest = hashlib.sha256(json.dumps([model, system, list(map(vars, tools))]).encode())

    def add(self, role: str, blocks: Sequence[Block]) -> None:
        for block in blocks:
            self._digest.update(
                json.dumps([role, vars(block) | {"is_cached": False}], sort_keys=True).encode()
            )

    def __str__(self) -> str:
        return self._digest.hexdigest()[:32]


def digest_request(request: Request) -> str:
    """Return the digest of a request, which its reply is `bound_to`."""
    prefix = _Prefix(request.model, text_of(request.system), request.tools)
    for message in request.messages:
        prefix.add(
            message.role,
            [TextBlock(message.content)] if isinstance(message.content, str) else message.content,
        )
    return str(prefix)


def build_request(
    *, model: str, max_tokens: int, system: str, tools: list[ToolSpec], summary: str, entries: Sequence[Entry]
) -> Request:
    """Build a chat's next request.

    Thinking is sent back only while all before it is as it was, so any edit drops the thinking after it.
    """
    prefix = _Prefix(model, system, tools)
    messages: list[tuple[str, list[Any]]] = []
    unanswered: list[ToolOutput] = []

    def add(role: str, blocks: Sequence[Block]) -> None:
        prefix.add(role, blocks)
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
            [one for one in unanswered if one.call_id not in answered],
        )
        if earlier and earlier.turn != entry.turn and earlier.role == "user":
            add("user", [TextBlock(UNFINISHED)])
        add("user", [TextBlock(f"[{entry.dateline}]")] if entry.dateline else [])
        add(entry.role, entry.blocks if entry.bound_to == str(prefix) else without_thinking(entry.blocks))
        known = {one.call_id: one for one in entry.outcomes}
        calls = (block.id for block in entry.blocks if isinstance(block, ToolCall))
        unanswered = [known.get(call) or ToolOutput(call, NOT_RUN, True) for call in calls]
    # The earlier mark lets a turn with many blocks still find the last one's cache.
    for blocks in [blocks for role, blocks in messages if role == "user"][-2:]:
        blocks[-1] = replace(blocks[-1], is_cached=True)
    return Request(
        model, max_tokens, [TextBlock(system, is_cached=True)], [Said(*one) for one in messages], tools
    )
