"""Requests and replies, in no provider's format."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


@dataclass(frozen=True)
class TextBlock:
    text: str
    is_cached: bool = False
    """The provider may keep the request, as far as this block, for the next one."""


@dataclass(frozen=True)
class Thinking:
    text: str | None
    """None where the provider hid it."""
    signature: str


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    input: Any


@dataclass(frozen=True)
class ToolOutput:
    call_id: str
    text: str
    is_error: bool
    is_cached: bool = False


Block = TextBlock | Thinking | ToolCall | ToolOutput


@dataclass(frozen=True)
class Said:
    """One message. Its role is `user` or `assistant`."""

    role: str
    content: str | Sequence[Block]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True)
class Request:
    model: str
    max_tokens: int
    system: str | Sequence[TextBlock]
    messages: Sequence[Said]
    tools: Sequence[ToolSpec] = ()
    may_call_tools: bool = True
    reply_schema: dict[str, Any] | None = None

    @property
    def is_cached(self) -> bool:
        parts = [self.system, *(message.content for message in self.messages)]
        return any(
            getattr(block, "is_cached", False)
            for part in parts
            if not isinstance(part, str)
            for block in part
        )


@dataclass(frozen=True)
class Usage:
    """As the provider counts: `input_tokens` leaves out the tokens read from or written to the cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_creation_1h_input_tokens: int = 0
    """The part of the cache writes that is kept for an hour, at a higher price."""

    @property
    def is_plausible(self) -> bool:
        are_counts = all(isinstance(count, int) and 0 <= count < 10**10 for count in vars(self).values())
        return are_counts and self.cache_creation_1h_input_tokens <= self.cache_creation_input_tokens

    @property
    def context_tokens(self) -> int:
        return (
            self.input_tokens
            + self.cache_read_input_tokens
            + self.cache_creation_input_tokens
            + self.output_tokens
        )


class Stop(StrEnum):
    """Why a reply ended. Runs and turns store these words, or the provider's own for any other reason."""

    FINISHED = "end_turn"
    SEQUENCE = "stop_sequence"
    TOOL_CALL = "tool_use"
    REFUSED = "refusal"
    OUTPUT_LIMIT = "max_tokens"
    WINDOW_FULL = "model_context_window_exceeded"
    BROKE_SCHEMA = "schema_enforcement_failed"


@dataclass(frozen=True)
class Reply:
    blocks: Sequence[Block]
    stop_reason: str = Stop.FINISHED
    usage: Usage | None = None
    """None where the provider's counts are missing or senseless, which must never pass as zero."""

    @property
    def text(self) -> str:
        return text_of(self.blocks)


def text_of(content: str | Sequence[Block]) -> str:
    return (
        content
        if isinstance(content, str)
        else "".join(one.text for one in content if isinstance(one, TextBlock))
    )


def describe_ending(stop_reason: str) -> str:
    """Why a reply is not a whole answer, or "" if it is."""
    match stop_reason:
        case "" | Stop.FINISHED | Stop.SEQUENCE:
            return ""
        case Stop.REFUSED:
            return "The model refused this request."
        case Stop.OUTPUT_LIMIT:
            return "The reply was cut off at its limit of output tokens."
        case Stop.WINDOW_FULL:
            return "The reply was cut off because the model's context window was full."
    return f"The reply stopped early ({stop_reason})."
