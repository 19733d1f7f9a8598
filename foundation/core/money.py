"""US dollars, exact in JSON and rounded for people."""

from decimal import ROUND_CEILING, ROUND_HALF_UP, Decimal

PLACES = 10
MAX_USD = Decimal(1_000_000)


def exact(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal(10) ** -PLACES)


def format_usd(amount: Decimal) -> str:
    return f"{exact(amount).normalize():f}"


def format_optional_usd(amount: Decimal | None) -> str | None:
    return None if amount is None else format_usd(amount)


def show_usd(amount: Decimal | str, *, ceiling: bool = False) -> str:
    """Format dollars, with cents from a dollar up and four places below.

    A ceiling rounds up, so that it stays true.
    """
    amount = exact(Decimal(amount))
    if amount < 0:
        return f"-{show_usd(-amount)}"
    if 0 < amount < Decimal("0.0001") and not ceiling:
        return "<$0.0001"
    step = Decimal("0.01") if amount >= 1 or amount == round(amount, 2) else Decimal("0.0001")
    return f"${amount.quantize(step, ROUND_CEILING if ceiling else ROUND_HALF_UP):,}"


def describe_ceiling(amount: Decimal | str | None, likely: Decimal | str | None = None) -> str:
    if amount is None:
        return "an unknown amount"
    return f"at most {show_usd(amount, ceiling=True)}" + (
        "" if likely is None else f" and likely {show_usd(likely)}"
    )


def describe_cap(monthly_usd: Decimal | None) -> str:
    return "no cap of its own" if monthly_usd is None else f"{show_usd(monthly_usd)} a month"
