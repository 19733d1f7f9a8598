"""One module per format. Each has a `FORMAT`, and is found by itself."""

from alembic_client.errors import Invalid
from alembic_client.histories.databases import DatabaseFormat
from alembic_client.histories.history import HistoryFormat, TextFormat
from alembic_client.modules import collect
from alembic_client.text import quoted

Format = HistoryFormat | DatabaseFormat | TextFormat

FORMATS: dict[str, Format] = {
    one.name: one for one in sorted(collect(__name__, "FORMAT"), key=lambda one: one.rank)
}


def parse_format(name: str) -> Format:
    if found := FORMATS.get(name.strip().lower()):
        return found
    raise Invalid(f"Unknown format {quoted(name)}. The formats are {', '.join(FORMATS)}.", field="format")
