"""The line above a turn that gives its speaker and time, as Otter, Teams, Zoom and Fathom write it."""

from collections import Counter

from alembic_client.meetings.deadlines import find_due
from alembic_client.meetings.markup import MarkedLine
from alembic_client.meetings.names import is_loose_name, is_name
from alembic_client.meetings.patterns import Pattern
from alembic_client.meetings.pieces import CLOCK

_SPELT = r"(?:\d{1,3} (?:hour|hora|minut[eo]|second|segundo)s?(?:,? (?:e |and )?)?){1,3}"
_TIME = rf"(?:{_SPELT}(?:{CLOCK})?|{CLOCK}(?: ?{_SPELT})?)"
TIME_ALONE = Pattern(rf"[\[(]?{_TIME}[\])]?")
_NAME_FIRST = Pattern(rf"(?:\[(.{{1,80}}?)\]|(.{{1,80}}?))(?: [-|\u2022])? [\[(]?{_TIME}[\])]?:?")
_INLINE = Pattern(rf" {CLOCK} (?=\S)")
_TIME_FIRST = Pattern(rf"[@\[(]?{CLOCK}[\])]? (?:[-\u2013\u2014|] )?([^:]{{1,80}}(?<![.?!]))")


def find_headers(lines: list[MarkedLine]) -> list[str]:
    """Return, for each line, the speaker that it announces, or ""."""
    texts = ["" if line.is_bullet or len(line.text) > 140 else line.text for line in lines]
    before, after = list(map(_name_first, texts)), list(map(_time_first, texts))
    counts = Counter(filter(None, after))
    # An agenda also puts times first, but its items don't come round again as speakers do.
    is_fathom = max(counts.values(), default=0) > 1 or any(t.startswith("VIEW RECORDING") for t in texts[:20])
    return after if is_fathom and counts.total() > sum(map(bool, before)) else before


def split_inline_headers(lines: list[MarkedLine]) -> list[str]:
    """Return each line's speaker where the words are on the same line, as in `**Ana** 1:12 Hello`.

    Each such line is left with its words.
    """
    names = [""] * len(lines)
    for index, line in enumerate(lines):
        found = line.bold and not line.is_bullet and _INLINE.re.match(line.text, len(line.bold))
        if found and is_name(line.bold, any_case=True):
            names[index], line.text = line.bold, line.text[found.end() :]
    return names


def _name_first(line: str) -> str:
    found = _NAME_FIRST.re.fullmatch(line) if any(map(str.isdigit, line[-12:])) else None
    name = (found[1] or found[2]) if found else ""
    if any(map(str.isdigit, name)) and find_due(f"by {name}"):  # The meeting's date and hour.
        return ""
    any_case = " " not in name or name == name.title() or line[0] == "["
    return name if is_name(name, any_case=any_case) or is_loose_name(name) else ""


def _time_first(line: str) -> str:
    found = _TIME_FIRST.re.fullmatch(line)
    return found[1] if found and (is_name(found[1]) or is_loose_name(found[1])) else ""
