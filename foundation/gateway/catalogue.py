"""Which models there are to choose from."""

import re
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from alembic_client.errors import AlembicError, Conflict
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.money import format_optional_usd
from foundation.core.validation import ModelName, Strict, Text, validate
from foundation.db import any_of, exclusive
from foundation.gateway.facts import find_entry, find_facts
from foundation.gateway.failures import MaybeBilled, NotBilled
from foundation.gateway.messages import Effort, Usage
from foundation.gateway.models import ListedModel
from foundation.gateway.price_list import read_catalogues
from foundation.gateway.prices import find_tariff, list_prices
from foundation.gateway.provider import Provider, find_provider, list_providers

_CLAUDE = re.compile(r"(?:global\.anthropic\.)?claude-([a-z]+)-(\d)(?:-(\d))?")


class ModelOut(TypedDict):
    name: str
    window: int | None
    max_output: int | None
    efforts: list[str] | None
    priced: bool
    input: str | None
    output: str | None


class FactsIn(Strict):
    """What an admin says of a model. What is left out comes from its provider's list or the price list."""

    model: ModelName
    window: Annotated[int, Field(ge=256, lt=2**40)] | None = None
    max_output: Annotated[int, Field(ge=16, lt=2**40)] | None = None
    efforts: list[Effort] | None = None
    """Those that it takes. An empty list is for a model that doesn't think."""


def set_facts(*, actor: Actor, facts: FactsIn) -> ModelOut:
    """Replace what an admin has said of a model."""
    actor.require(Role.ADMIN, "set a model's limits")
    said = facts.model_dump(exclude={"model"}, exclude_none=True)
    with exclusive("models"):
        ListedModel.objects.filter(name__iexact=facts.model, is_set=True).delete()
        audit.note(actor.name, "setting", "model-set", facts.model)
        if said:
            ListedModel.objects.create(name=facts.model, is_set=True, **said)
    return model_out(facts.model)


def split_efforts(text: str | None) -> list[str] | None:
    """Read efforts as a person types them: a list with commas, `none`, or nothing."""
    words = (text or "").lower().replace(",", " ").split()
    return [] if words == ["none"] else list(dict.fromkeys(words)) or None


def list_models() -> list[str]:
    """Return the names of the known models.

    They are those with an admin's price, those that the providers list, and the newest priced Claude of each
    line.
    """
    listed = dict(ListedModel.objects.order_by("name", "is_set").values_list("name", "is_active"))
    newest = [name for one in list_providers() if not one.prefix or one.is_set_up for name in _newest(one)]
    names = [*list_prices().values_list("model", flat=True), *newest, *listed]
    return [name for name in dict.fromkeys(names) if listed.get(name, True)]


def priced_models() -> list[str]:
    """Return the models that have a price, to suggest them."""
    own = {name.lower() for name in list_prices().values_list("model", flat=True)}
    catalogues = read_catalogues()
    return [name for name in list_models() if name.lower() in own or find_entry(name, catalogues)]


def suggest_model(line: str) -> str:
    """The newest of Anthropic's in a line, such as `sonnet`, that has a list price."""
    return next(name for name in _newest(find_provider("")[0]) if line in name)


def _newest(provider: Provider) -> list[str]:
    entries = [
        _CLAUDE.fullmatch(entry.id)
        for entry in read_catalogues().get(provider.catalogue, ())
        if not entry.deprecated
    ]
    lines = {one[1]: one[0] for one in sorted(filter(None, entries), key=lambda one: (one[2], one[3] or ""))}
    return [provider.prefix + name for name in sorted(lines.values(), reverse=True)]


def model_out(name: str) -> ModelOut:
    """Describe a model for the API. The prices are dollars per million tokens, for a short prompt."""
    facts, tariff = find_facts(name), find_tariff(name)
    input_usd, output_usd = (
        tariff.cost(usage) * 1000 if tariff else None for usage in (Usage(1000), Usage(0, 1000))
    )
    return {
        "name": name,
        "window": facts.window,
        "max_output": facts.max_output,
        "efforts": None if facts.efforts is None else list(facts.efforts),
        "priced": tariff is not None,
        "input": format_optional_usd(input_usd),
        "output": format_optional_usd(output_usd),
    }


def refresh_models(*, actor: Actor) -> list[str]:
    """Ask each provider that is set up for its list, which is free. Returns what went wrong."""
    actor.require(Role.ADMIN, "refresh the list of models")
    if not (providers := [one for one in list_providers() if one.is_set_up]):
        raise Conflict("No provider is set up, so there is none to ask. `alembic doctor` says what to set.")
    return list(filter(None, map(refresh_provider, providers)))


def refresh_provider(provider: Provider) -> str:
    """Refresh one provider's list of models, and return what went wrong, if anything.

    The earlier list then stays.
    """
    try:
        served = [
            validate(_Checked, vars(one) | {"name": provider.prefix + one.name})
            for one in provider.list_models()
        ]
    except Exception as error:
        reason = (
            error
            if isinstance(error, NotBilled | MaybeBilled | AlembicError)
            else "Its answer is not a list of models."
        )
        return f"The {provider.label} list of models could not be read. {reason}"
    with exclusive("models"):
        earlier = [
            one.pk
            for one in ListedModel.objects.filter(is_set=False)
            if find_provider(one.name)[0] is provider
        ]
        ListedModel.objects.filter(pk__in=any_of(earlier)).delete()
        ListedModel.objects.bulk_create((ListedModel(**dict(one)) for one in served), ignore_conflicts=True)
    return ""


class _Checked(Strict):
    name: Annotated[Text, Field(max_length=200)]
    window: Annotated[int, Field(ge=0, lt=2**40)] | None
    max_output: Annotated[int, Field(ge=0, lt=2**40)] | None
    efforts: list[str] | None
    is_active: bool
