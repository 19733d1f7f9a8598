"""Requests and replies, in no provider's format."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal, get_args

Effort = Literal["low", "medium", "high", "xhigh", "max"]
EFFORTS: tuple[str, ...] = get_args(Effort)
# Thinking counts as output, and a smaller allowance can be used up before the answer starts.
DEFAULT_OUTPUT_TOKENS = 16_000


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
    effort: str | None = None
    """One of `EFFORTS`: how long the model may think."""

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
    """A call's tokens, as the provider counts them.

    `input_tokens` leaves out the tokens read from or written to the cache.
    """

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
    detail: str = ""
    """The provider's own words on why it ended, as for a refusal."""
    price_factor: Decimal = Decimal(1)
    """More than 1 where it was served in a region that costs extra."""
    billed_usd: Decimal | None = None
    """Where that is known without a price, as for a refusal that is free."""
    is_from_ollama: bool = False

    @property
    def text(self) -> str:
        return text_of(self.blocks)

    @property
    def whole_blocks(self) -> list[Block]:
        """Return the blocks of a reply that can be sent back to the model.

        A tool call that was cut off can't be answered, and so can't be sent back.
        """
        return [
            one for one in self.blocks if self.stop_reason == Stop.TOOL_CALL or not isinstance(one, ToolCall)
        ]


def text_of(content: str | Sequence[Block]) -> str:
    return (
        content
        if isinstance(content, str)
        else "".join(one.text for one in content if isinstance(one, TextBlock))
    )


def without_thinking(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if not isinstance(block, Thinking)]


def describe_ending(stop_reason: str, detail: str = "") -> str:
    """Why a reply is not a whole answer, or "" if it is."""
    match stop_reason:
        case "" | Stop.FINISHED | Stop.SEQUENCE:
            return ""
        case Stop.REFUSED:
            reason = f" The provider's reason: {detail}" if detail else ""
            return f"The model refused this request.{reason}"
        case Stop.OUTPUT_LIMIT:
            return "The reply was cut off at its limit of output tokens."
        case Stop.WINDOW_FULL:
            return "The reply was cut off because the model's context window was full."
    return f"The reply stopped early ({stop_reason})."
