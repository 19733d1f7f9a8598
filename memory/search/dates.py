"""The days, months and years that a query names, in English or Portuguese. There is no clock, so no "yesterday"."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from alembic_client.terms import fold

MAX_DATES = 4
# People tell of a thing in the days after it, and a day starts earlier in some time zones.
_BEFORE, _AFTER = timedelta(days=1), timedelta(days=7)

_NAMES = (
    "january february march april may june july august september october november december",
    "janeiro fevereiro marco abril maio junho julho agosto setembro outubro novembro dezembro",
)
_FULL = {name: number for names in _NAMES for number, name in enumerate(names.split(), 1)}
_MONTHS = _FULL | {name[:3]: number for name, number in _FULL.items()} | {"sept": 9}
# Beside a number, these are more often words: "set 5 retries", "2 out of 3". They need a year.
_ALSO_WORDS = {"set", "out", "ago", "dez"}

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|o)?"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\b\.?"
_OF = r",? (?:of |de )?"
_FORMS = [
    re.compile(rf"\b{form}(?!\w)")
    for form in (
        rf"{_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?)(?:t[\d:]+z?)?)?",
        rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}",
        rf"{_DAY}{_OF}{_MONTH}(?:{_OF}{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:{_OF}{_YEAR})?",
        rf"{_MONTH}{_OF}{_YEAR}",
        rf"(?:in|during|em|durante) (?P<month>{'|'.join(_FULL)})",
        rf"(?:in|of|during|em|de|durante) {_YEAR}",
    )
]
_MAY_HOLD_ONE = re.compile(rf"\d|\b(?:{'|'.join(_FULL)})\b")


@dataclass(frozen=True)
class NamedDate:
    year: int | None
    month: int | None
    day: int | None


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    """Both are part of it."""

    def widened(self) -> "Period":
        return Period(self.first - _BEFORE, self.last + _AFTER)


def find_dates(query: str) -> list[NamedDate]:
    text = fold(" ".join(query.split()))
    if not _MAY_HOLD_ONE.search(text):
        return []
    dates: list[NamedDate] = []
    for form in _FORMS:  # The most exact first, and each takes its words out of the text.
        for found in form.finditer(text):
            dates += _readings(found.groupdict(), is_day_first=form is _FORMS[1])
        text = form.sub("|", text)
    return list(dict.fromkeys(dates))[:MAX_DATES]


def periods_of(dates: Iterable[NamedDate], years: Iterable[int]) -> list[Period]:
    """A date without a year stands for that date in the latest few of `years` and the years before them."""
    latest, periods = sorted({year - back for year in years for back in (0, 1)})[-5:], []
    for named in dates:
        for year in [named.year] if named.year else latest:
            with suppress(ValueError, OverflowError):  # Such as 31 February.
                period = _period(year, named.month, named.day)
                period.widened()
                periods.append(period)
    return periods


def _readings(parts: dict[str, str | None], *, is_day_first: bool) -> list[NamedDate]:
    year, day = (int(text) if (text := parts.get(key)) else None for key in ("year", "day"))
    name = parts.get("month")
    if name in _ALSO_WORDS and not year:
        return []
    month = (_MONTHS.get(name) or int(name)) if name else None
    if month == 0 or day == 0:
        return []
    # 3/4/2026 is in April in Lisbon and in March in Boston.
    return [NamedDate(year, month, day), *([NamedDate(year, day, month)] if is_day_first else [])]


def _period(year: int, month: int | None, day: int | None) -> Period:
    if month is None:
        return Period(date(year, 1, 1), date(year, 12, 31))
    first = date(year, month, day or 1)
    return Period(first, first if day else (first + timedelta(days=31)).replace(day=1) - timedelta(days=1))
