"""The list prices: those that genai-prices brings, and a newer list where an admin has brought one in."""

import os
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from django.utils import timezone
from typing_extensions import TypedDict

from alembic_client.errors import Conflict, Invalid, TooLarge
from alembic_client.files.decoding import decode
from alembic_client.files.jsonl import parse_json
from alembic_client.text import counted, storable
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import exclusive, release_connection
from foundation.gateway.models import PriceList

if TYPE_CHECKING:  # genai_prices is slow to import, so only the functions that need it load it.
    from genai_prices.types import ModelInfo

    Catalogues = dict[str, list[ModelInfo]]

MAX_BYTES = 16 * 2**20
_PROVIDERS = ("anthropic", "aws", "google", "openai", "openrouter")


class UpdateOut(TypedDict):
    models: int
    new: list[str]
    skipped: int
    """Models whose entries this release can't read. They keep the price that it brings, if any."""


def read_catalogues() -> "Catalogues":
    """Return each provider's models, of which the first that matches a name counts. Nothing is fetched."""
    return _load(PriceList.objects.values_list("set_at", flat=True).last())


@lru_cache(maxsize=1)
def _load(set_at: datetime | None) -> "Catalogues":
    from genai_prices.data import providers

    catalogues = {one.id: one.models for one in providers}
    if stored := PriceList.objects.last() if set_at else None:
        is_newer = stored.library == version("genai-prices")  # Otherwise an upgrade has come since.
        for ident, entries in stored.catalogues.items():
            brought, own = list(filter(None, map(_read_entry, entries))), catalogues.get(ident, [])
            catalogues[ident] = brought + own if is_newer else own + brought
    return catalogues


def _read_entry(raw: object) -> "ModelInfo | None":
    """Read one model, or return None if a call to it couldn't be priced now."""
    from genai_prices import Usage
    from genai_prices.types import _providers_from_raw  # The library has no public reader of its format.

    with suppress(Exception):
        [entry] = _providers_from_raw([{"id": "", "name": "", "api_pattern": "", "models": [raw]}])[0].models
        entry.is_match("")
        for prices in (
            [one.prices for one in entry.prices] if isinstance(entry.prices, list) else [entry.prices]
        ):
            prices.calc_price(Usage(input_tokens=1000, output_tokens=1000))
        if entry.get_prices(timezone.now()).input_mtok is not None:  # With none, it would pass as free.
            return entry
    return None


def _fetch() -> bytes:
    """Download the list that the makers of genai-prices publish, or a mirror of it. Nothing of ours is sent."""
    import httpx2
    from genai_prices import update_prices

    release_connection()
    mirror, data = os.environ.get("ALEMBIC_PRICES_URL", "").strip(), bytearray()
    url = mirror or update_prices.DEFAULT_UPDATE_URL
    try:
        with httpx2.stream("GET", url, timeout=15, follow_redirects=True) as response:
            for piece in response.raise_for_status().iter_bytes():
                data += piece
                if len(data) > MAX_BYTES:
                    break
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        cause = (
            error.response.status_code if isinstance(error, httpx2.HTTPStatusError) else type(error).__name__
        )
        advice = (
            "Check ALEMBIC_PRICES_URL." if mirror else f"Download {url} elsewhere, and give it as a file."
        )
        raise Conflict(f"The price list could not be fetched ({cause}). {advice}") from None
    return bytes(data)


def update_list(*, actor: Actor, data: bytes | None) -> UpdateOut:
    """Store a list in the form of genai-prices, in place of the last one. With no `data`, fetch it."""
    actor.require(Role.ADMIN, "update the price list")
    given = _parse(_fetch() if data is None else data)
    kept = {ident: list(filter(_read_entry, entries)) for ident, entries in given.items()}
    if not (count := sum(map(len, kept.values()))):
        raise Invalid(
            "That is not a price list of genai-prices: it prices no model of a provider that Alembic uses.",
            field="file",
        )
    known = {entry.id for ident in _PROVIDERS for entry in read_catalogues().get(ident, ())}
    with exclusive("prices"):
        PriceList.objects.all().delete()
        PriceList.objects.create(catalogues=kept, library=version("genai-prices"), author=actor.name)
        audit.note(actor.name, "setting", "prices-updated", f"{count:,} models")
    new = sorted({entry["id"] for entries in kept.values() for entry in entries} - known)
    return {"models": count, "new": new, "skipped": sum(map(len, given.values())) - count}


def _parse(data: bytes) -> dict[str, list[Any]]:
    if len(data) > MAX_BYTES:
        raise TooLarge(f"A price list can be at most {MAX_BYTES // 2**20} MB.", field="file")
    given = storable(parse_json(decode(data)))
    providers = given.get("providers") if isinstance(given, dict) else given
    return {
        one["id"]: one["models"]
        for one in (providers if isinstance(providers, list) else ())
        if isinstance(one, dict) and one.get("id") in _PROVIDERS and isinstance(one.get("models"), list)
    }


def describe_update(update: UpdateOut) -> str:
    skipped = (
        f" Left out {update['skipped']:,} with no price per token that can be read."
        if update["skipped"]
        else ""
    )
    return f"Read the prices of {counted(update['models'], 'model')}, {len(update['new']):,} of them new.{skipped}"


def find_update() -> PriceList | None:
    return PriceList.objects.defer("catalogues").last()
