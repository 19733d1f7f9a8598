"""One module per format. Each has a `FORMAT`, and is found by itself."""

from foundation.core.errors import Invalid
from foundation.core.modules import collect
from foundation.core.text import quoted
from sessions.core.databases import DatabaseFormat
from sessions.core.history import HistoryFormat, TextFormat

Format = HistoryFormat | DatabaseFormat | TextFormat

FORMATS: dict[str, Format] = {
    one.name: one for one in sorted(collect(__name__, "FORMAT"), key=lambda one: one.rank)
}


def parse_format(name: str) -> Format:
    if found := FORMATS.get(name.strip().lower()):
        return found
    raise Invalid(f"Unknown format {quoted(name)}. The formats are {', '.join(FORMATS)}.", field="format")
