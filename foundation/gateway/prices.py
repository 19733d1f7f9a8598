"""What a model costs: an admin's price if there is one, else the catalogue's, else unknown. Never free."""

import json
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import AfterValidator

from alembic_client.errors import Conflict, NotFound
from alembic_client.text import clean, quoted, suggest
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.money import exact, format_usd
from foundation.core.tokens import bound_tokens, estimate_tokens
from foundation.core.validation import Dollars, ModelName, Strict
from foundation.db import exclusive
from foundation.gateway.facts import ModelFacts, estimate_input, find_entry
from foundation.gateway.messages import Request, TextBlock, Usage
from foundation.gateway.models import Call, ListedModel, Price
from foundation.gateway.price_list import read_catalogues
from foundation.gateway.provider import encode, find_provider

if TYPE_CHECKING:  # genai_prices is slow to import, so only the functions that price something load it.
    from genai_prices.types import ModelPrice


# Room for the role markers and template text that a provider wraps around a request.
FRAMING_TOKENS = 100
# Below any provider's price for a million tokens, and above any provider's price for one.
LEAST_PRICE = Decimal("0.001")


class Unpriced(Conflict):
    def __init__(self, model: str) -> None:
        super().__init__(
            f"The model {quoted(model)} has no known price, so it can't run online. An admin can set one on the "
            "Prices page or with `alembic price set MODEL --input USD --output USD` (0 for a local model, "
            "whose name starts with `openai:`). "
            "If the model is new, `alembic price update --online` may bring its price."
        )


def _check_unit(price: Decimal) -> Decimal:
    if 0 < price < LEAST_PRICE:
        raise ValueError(
            f"{format_usd(price)} looks like a price for one token. Give dollars per million tokens, "
            f"which would be {format_usd(price * 1_000_000)}, or 0 for a model that is free"
        )
    return price


PerMillionTokens = Annotated[Dollars, AfterValidator(_check_unit)]


class PriceIn(Strict):
    """Dollars per million tokens. Cache prices default to Anthropic's usual shares of the input price."""

    model: ModelName
    input: PerMillionTokens
    output: PerMillionTokens
    cache_read: PerMillionTokens | None = None
    cache_write: PerMillionTokens | None = None


@dataclass(frozen=True)
class Tariff:
    rates: "ModelPrice"
    source: str
    factor: Decimal = Decimal(1)
    """For a region whose price the list doesn't have."""
    most_extra: Decimal = Decimal(1)
    """The most that a reply's own `price_factor` can be."""

    @property
    def dearer_from(self) -> int | None:
        """The size of a prompt past which every token costs more."""
        return min((tier.start for tier in getattr(self.rates.input_mtok, "tiers", ())), default=None)

    def cost(self, usage: Usage) -> Decimal:
        import genai_prices

        read, written = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens + read + written,  # Unlike the provider, it counts them all here.
            output_tokens=usage.output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
            cache_write_1h_tokens=usage.cache_creation_1h_input_tokens,
        )
        return exact(self.rates.calc_price(counts)["total_price"] * self.factor)

    def highest_cost(self, request: Request) -> Decimal:
        """The most that it can use, in the dearest way that its input may be priced."""
        most_in = bound_tokens(json.dumps(encode(request), ensure_ascii=False)) + FRAMING_TOKENS
        usages = [Usage(most_in, request.max_tokens)]
        if request.is_cached:
            usages.append(Usage(output_tokens=request.max_tokens, cache_creation_input_tokens=most_in))
            usages.append(Usage(output_tokens=request.max_tokens, cache_read_input_tokens=most_in))
        return exact(max(map(self.cost, usages)) * self.most_extra)

    def likely_cost(self, request: Request, facts: ModelFacts) -> Decimal:
        """Return a request's likely cost with a cold cache, where what is marked is written at a higher
        price.
        """
        marked = sum(
            estimate_tokens(block.text)
            for block in request.system
            if isinstance(block, TextBlock) and block.is_cached
        )
        return self.cost(
            Usage(
                estimate_input(request) - marked,
                facts.guess_output(request),
                cache_creation_input_tokens=marked,
            )
        )


def find_tariff(model: str) -> Tariff | None:
    from genai_prices.types import ModelPrice

    provider, name = find_provider(model)
    factor, most_extra = provider.find_factors(name)
    if price := _find_price(model):
        rates = ModelPrice(
            input_mtok=price.input,
            output_mtok=price.output,
            cache_read_mtok=price.cache_read,
            cache_write_mtok=price.cache_write,
        )
        return Tariff(rates, f"the price set by {price.author}", most_extra=most_extra)
    listed, source = find_entry(model), "the list price" if provider.prefix else "Anthropic's list price"
    return Tariff(listed.get_prices(timezone.now()), source, factor, most_extra) if listed else None


def require_tariff(model: str) -> Tariff:
    tariff = find_tariff(model)
    if tariff is None:
        raise Unpriced(model)
    return tariff


def list_prices() -> QuerySet[Price]:
    return Price.objects.order_by("model")


def set_price(*, actor: Actor, price: PriceIn) -> Price:
    actor.require(Role.ADMIN, "set prices")
    values = {
        "input": price.input,
        "output": price.output,
        "cache_read": round(price.input / 10, 6) if price.cache_read is None else price.cache_read,
        "cache_write": round(price.input * 5 / 4, 6) if price.cache_write is None else price.cache_write,
        "author": actor.name,
        "set_at": timezone.now(),
    }
    with exclusive("prices"):
        name = known.model if (known := _find_price(price.model)) else price.model
        audit.note(actor.name, "setting", "price-set", f"{name}: ${price.input} in and ${price.output} out")
        return Price.objects.update_or_create(model=name, defaults=values)[0]


def doubt_name(model: str) -> str | None:
    """A warning for a price under a name that may be misspelt, which would apply to nothing."""
    provider, _ = find_provider(model)
    listed = [provider.prefix + entry.id for entry in read_catalogues().get(provider.catalogue, ())]
    listed += [name.lower() for name in ListedModel.objects.values_list("name", flat=True)]
    if model.lower() in listed or Call.objects.filter(model__iexact=model).exists():
        return None
    return (
        f"No listed model is named {quoted(model)}, and no call has used that name. "
        f"The price applies only to a model that is named so.{suggest(model.lower(), listed)}"
    )


def remove_price(*, actor: Actor, model: str) -> None:
    actor.require(Role.ADMIN, "remove prices")
    if (price := _find_price(model)) is None:
        raise NotFound(f"No price has been set for {quoted(model)}.")
    price.delete()
    audit.note(actor.name, "setting", "price-removed", price.model)


def _find_price(model: str) -> Price | None:
    """Return the admin's price for a model in any letter case, as the catalogue is read.

    A store may hold two spellings, of which the exact one wins.
    """
    return max(
        Price.objects.filter(model__iexact=clean(model)[:300]),
        key=lambda one: one.model == model,
        default=None,
    )
