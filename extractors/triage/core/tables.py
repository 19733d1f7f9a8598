"""Finding the issues in a CSV file, as trackers export it and spreadsheets save it."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass

from alembic_client.errors import Invalid

# What each field's column may be called, best first.
_HEADINGS = {
    "title": ("title", "summary", "subject", "issue title", "título", "titulo", "resumo", "assunto", "name"),
    "body": ("body", "description", "issue body", "details", "descrição", "descricao", "corpo", "notes"),
    "number": ("number", "issue number", "#", "número", "numero", "issue id", "id"),
}


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    width: int
    columns: dict[str, int]
    """The place of each field's column."""


def find_header(text: str, *, within: int) -> Header | None:
    """Return the first of so many lines that names a column of titles."""
    for number, line in enumerate(text.split("\n", within)[:within], 1):
        found = [_read_header(line[:20_000], number, delimiter) for delimiter in ",;\t|"]
        if headers := [one for one in found if "title" in one.columns]:
            return max(headers, key=lambda one: len(one.columns))
    return None


def _read_header(line: str, number: int, delimiter: str) -> Header:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    names = [" ".join(cell.replace("_", " ").casefold().split()) for cell in cells]
    columns = {}
    for field, headings in _HEADINGS.items():
        if known := [heading for heading in headings if heading in names]:
            columns[field] = names.index(known[0])
    return Header(number, delimiter, len(cells), columns)


def read_rows(text: str, header: Header) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line and the fields of each row under the header. Empty rows are passed over."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    below = "".join(text.split("\n", header.line)[header.line :])
    rows = csv.reader(io.StringIO(below), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in rows:
            if any(cell.strip() for cell in cells[header.width :]):
                raise Invalid(f"Line {line} has more cells than the header. Put quotes around its texts.")
            fields = {name: cells[at].strip() for name, at in header.columns.items() if at < len(cells)}
            if fields.get("title") or fields.get("body"):
                yield line, fields
            line = header.line + rows.line_num + 1
    except csv.Error:
        raise Invalid(f"Line {line} has a quote that is not closed, or one that is not doubled.") from None
