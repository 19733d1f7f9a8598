"""A month's spending, summed for the spend page, the API and the command line."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.expressions import Combinable
from django.db.models.functions import TruncDate

from alembic_client.errors import Invalid
from alembic_client.text import quoted
from alembic_client.times import parse_time
from foundation.core.money import format_usd
from foundation.gateway import ledger
from foundation.gateway.models import Call, CallState
from foundation.gateway.shapes import ShareOut, SpendOut, call_out


def month_bounds(month: str | None) -> tuple[datetime, datetime]:
    try:
        start = parse_time(f"{month}-01") if month else ledger.month_start()
    except ValueError:
        raise Invalid(f"{quoted(month)} is not a month. Write it as 2026-03.") from None
    return start, (start + timedelta(days=32)).replace(day=1)


def calls_in(month: str | None, *, examples: bool = False) -> QuerySet[Call]:
    start, end = month_bounds(month)
    calls = Call.examples.order_by("-id") if examples else ledger.list_calls()
    return calls.filter(created_at__gte=start, created_at__lt=end)


def summarise_spend(month: str | None = None, *, examples: bool = False) -> SpendOut:
    calls = calls_in(month, examples=examples)
    settled = calls.filter(state=CallState.SETTLED)
    charges = ledger.total_charges(calls)
    spent, reserved, budget = charges.cost_usd, charges.reserved_usd, ledger.find_budget()
    return {
        "month": f"{month_bounds(month)[0]:%Y-%m}",
        "budget_usd": format_usd(budget),
        "spent_usd": format_usd(spent),
        "reserved_usd": format_usd(reserved),
        "estimated_usd": format_usd(charges.estimated_usd),
        "remaining_usd": format_usd(max(budget - spent - reserved, Decimal(0))),
        "by_day": _shares(settled, TruncDate("created_at", tzinfo=UTC), "name"),
        "by_employee": _shares(settled, F("employee"), "-cost"),
        "by_purpose": _shares(settled, F("purpose"), "-cost"),
        "unresolved": [call_out(call) for call in ledger.list_calls().filter(state=CallState.UNKNOWN)],
    }


def _shares(calls: QuerySet[Call], key: Combinable, order: str) -> list[ShareOut]:
    rows = (
        calls.values(name=key)
        .annotate(cost=Sum("charged_usd"), calls=Count("id", filter=Q(corrects=None)))
        .order_by(order, "name")
    )
    return [
        {"name": str(row["name"]), "cost_usd": format_usd(row["cost"]), "calls": row["calls"]} for row in rows
    ]
