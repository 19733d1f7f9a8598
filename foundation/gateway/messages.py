"""Reading the Messages API's requests and replies."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from foundation.core.tokens import bound_tokens

Request = Mapping[str, Any]
Message = Mapping[str, Any]

# Room for the role markers and template text that a provider wraps around a request.
FRAMING_TOKENS = 100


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
    def context_tokens(self) -> int:
        return (
            self.input_tokens
            + self.cache_read_input_tokens
            + self.cache_creation_input_tokens
            + self.output_tokens
        )


def reported_usage(message: Message) -> Usage | None:
    """None where the provider's counts are missing or senseless, which must never pass as zero."""
    usage = message.get("usage") or {}
    written = usage.get("cache_creation_input_tokens") or 0
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    read = usage.get("cache_read_input_tokens") or 0
    counts = [usage.get("input_tokens"), usage.get("output_tokens"), read, written, for_an_hour]
    valid = [count for count in counts if isinstance(count, int) and 0 <= count < 10**10]
    return Usage(*valid) if len(valid) == len(counts) and for_an_hour <= written else None


def worst_usages(request: Request) -> list[Usage]:
    """The most that a request can use, once for each way in which its input may be priced."""
    body = json.dumps(request, ensure_ascii=False)
    most_in, most_out = bound_tokens(body) + FRAMING_TOKENS, request["max_tokens"]
    usages = [Usage(most_in, most_out)]
    if '"cache_control":' in body:
        usages.append(Usage(output_tokens=most_out, cache_creation_input_tokens=most_in))
        usages.append(Usage(output_tokens=most_out, cache_read_input_tokens=most_in))
    return usages


def describe_ending(stop_reason: str) -> str:
    """Why a reply is not a whole answer, or "" if it is."""
    match stop_reason:
        case "" | "end_turn" | "stop_sequence":
            return ""
        case "refusal":
            return "The model refused this request."
        case "max_tokens":
            return "The reply was cut off at its limit of output tokens."
        case "model_context_window_exceeded":
            return "The reply was cut off because the model's context window was full."
    return f"The reply stopped early ({stop_reason})."


def reply_text(message: Message) -> str:
    return "".join(block.get("text") or "" for block in message["content"] if block.get("type") == "text")
