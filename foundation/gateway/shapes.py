from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from typing_extensions import TypedDict

from alembic_client.times import format_time
from foundation.core.money import format_optional_usd, format_usd, show_usd
from foundation.gateway.ledger import Charges
from foundation.gateway.models import Call, Price


class UsageOut(TypedDict):
    input_tokens: int | None
    output_tokens: int | None
    cache_read_input_tokens: int | None
    cache_creation_input_tokens: int | None


class CallOut(TypedDict):
    id: int
    job: int
    at: str
    purpose: str
    employee: str
    model: str
    state: str
    reserved_usd: str
    cost_usd: str | None
    estimated: bool
    corrects: int | None
    usage: UsageOut
    note: str
    request_id: str | None


class ChargesOut(TypedDict):
    cost_usd: str
    reserved_usd: str
    estimated_usd: str


class ShareOut(TypedDict):
    name: str
    cost_usd: str
    calls: int


class SpendOut(TypedDict):
    month: str
    budget_usd: str
    spent_usd: str
    reserved_usd: str
    estimated_usd: str
    remaining_usd: str
    by_day: list[ShareOut]
    by_employee: list[ShareOut]
    by_purpose: list[ShareOut]
    unresolved: list[CallOut]


class PriceOut(TypedDict):
    model: str
    input: str
    output: str
    cache_read: str
    cache_write: str
    author: str


class NewPriceOut(PriceOut):
    warning: str | None


def usage_out(call: Call) -> UsageOut:
    return {
        "input_tokens": call.input_tokens,
        "output_tokens": call.output_tokens,
        "cache_read_input_tokens": call.cache_read_input_tokens,
        "cache_creation_input_tokens": call.cache_creation_input_tokens,
    }


def charges_out(charges: Charges) -> ChargesOut:
    return {
        "cost_usd": format_usd(charges.cost_usd),
        "reserved_usd": format_usd(charges.reserved_usd),
        "estimated_usd": format_usd(charges.estimated_usd),
    }


def describe_charges(charges: Mapping[str, Any]) -> str:
    """A `ChargesOut` in words."""
    estimated, reserved = Decimal(charges["estimated_usd"]), Decimal(charges["reserved_usd"])
    text = show_usd(charges["cost_usd"])
    if estimated:
        text += f" (of which {show_usd(estimated)} is estimated)"
    if reserved:
        text += f", and {show_usd(reserved, ceiling=True)} reserved"
    return text


def call_out(call: Call) -> CallOut:
    return {
        "id": call.pk,
        "job": call.job_id,
        "at": format_time(call.created_at),
        "purpose": call.purpose,
        "employee": call.employee,
        "model": call.model,
        "state": call.state,
        "reserved_usd": format_usd(call.reserved_usd),
        "cost_usd": format_optional_usd(call.cost_usd),
        "estimated": call.is_estimate,
        "corrects": call.corrects_id,
        "usage": usage_out(call),
        "note": call.note,
        "request_id": call.request_id or None,
    }


def price_out(price: Price) -> PriceOut:
    return {
        "model": price.model,
        "input": format_usd(price.input),
        "output": format_usd(price.output),
        "cache_read": format_usd(price.cache_read),
        "cache_write": format_usd(price.cache_write),
        "author": price.author,
    }
