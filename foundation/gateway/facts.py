"""What is known of a model: what an admin has set, else its provider's own list, else the price list."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from alembic_client.text import clean
from foundation.core.tokens import estimate_tokens
from foundation.gateway.messages import (
    DEFAULT_OUTPUT_TOKENS,
    Request,
    TextBlock,
    ToolCall,
    text_of,
    without_thinking,
)
from foundation.gateway.models import ListedModel
from foundation.gateway.price_list import read_catalogues
from foundation.gateway.provider import find_provider

if TYPE_CHECKING:  # genai_prices is slow to import, so only the functions that need it load it.
    from genai_prices.types import ModelInfo

    from foundation.gateway.price_list import Catalogues

USUAL_WINDOW = 200_000
SMALL_WINDOW = 64_000
# Guesses, for a likely cost.
ANSWER_TOKENS = 500
THINKING_TOKENS = {"low": 300, "medium": 1000, None: 1500, "high": 1500, "xhigh": 4000, "max": 8000}


@dataclass(frozen=True)
class ModelFacts:
    """A model's limits and efforts. A field is None if it isn't known."""

    name: str
    window: int | None
    max_output: int | None
    efforts: tuple[str, ...] | None

    @property
    def thinks(self) -> bool:
        """Return whether the model thinks unasked, as those that take an effort do."""
        return bool(self.efforts)

    def fit(self, request: Request, effort: str | None) -> Request:
        """Return the request with no more output than the model gives, and this effort unless the model
        refuses it.
        """
        return replace(
            request,
            max_tokens=self.allow(request.max_tokens),
            effort=effort if self.efforts is None or effort in self.efforts else None,
        )

    def fit_chore(self, request: Request) -> Request:
        """Fit a summary's or a distillation's request, which needs room to think and little thought."""
        roomy = request if self.efforts == () else replace(request, max_tokens=DEFAULT_OUTPUT_TOKENS)
        return self.fit(roomy, "low" if self.thinks else None)

    def allow(self, max_tokens: int) -> int:
        """Return how many output tokens to ask for.

        Some servers refuse a request whose input and longest reply together pass the window.
        """
        room = self.window // 4 if self.window and self.window < SMALL_WINDOW else max_tokens
        return min(max_tokens, self.max_output or max_tokens, room)

    def guess_output(self, request: Request) -> int:
        thinking = THINKING_TOKENS[request.effort] if self.thinks or request.effort else 0
        return min(ANSWER_TOKENS + thinking, request.max_tokens)

    def find_excess(self, request: Request) -> str:
        """Why the request can't be sent, or "" if it fits."""
        if self.window and (tokens := estimate_input(request)) > self.window:
            return (
                f"The prompt is too large: about {tokens:,} tokens, and {self.name} reads at most {self.window:,}. "
                "Bind fewer or shorter skills, send less, or choose another model."
            )
        return ""


def estimate_input(request: Request) -> int:
    return sum(map(estimate_tokens, [*list_texts(request), *(str(vars(tool)) for tool in request.tools)]))


def list_texts(request: Request) -> list[str]:
    """List what the system prompt and the messages say, without thinking."""
    texts = [text_of(request.system)]
    for content in (message.content for message in request.messages):
        blocks = [TextBlock(content)] if isinstance(content, str) else without_thinking(content)
        texts += [str(block.input) if isinstance(block, ToolCall) else block.text or "" for block in blocks]
    return texts


def find_facts(model: str) -> ModelFacts:
    (provider, name), entry = find_provider(model), find_entry(model)
    rows = ListedModel.objects.filter(name__iexact=clean(model)[:300]).order_by("-is_set")
    return ModelFacts(
        model,
        next((one.window for one in rows if one.window), entry.context_window if entry else None),
        next((one.max_output for one in rows if one.max_output), None),
        next((tuple(one.efforts) for one in rows if one.efforts is not None), provider.find_efforts(name)),
    )


def find_entry(model: str, catalogues: "Catalogues | None" = None) -> "ModelInfo | None":
    provider, name = find_provider(model)
    entries = (catalogues or read_catalogues()).get(provider.catalogue, ())
    return next((entry for entry in entries if entry.is_match(name)), None)
