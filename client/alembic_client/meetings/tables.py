"""Tables in minutes, whose column headings say what each cell is."""

from alembic_client.meetings.names import label_kind
from alembic_client.meetings.patterns import Pattern, any_of, fold, words
from alembic_client.meetings.pieces import Piece

_OWNER = words("owners? assignees? assigned who responsible lead responsave(?:l|is) quem")
_DUE = words("due deadline when prazo quando")
_WHAT = words("description what item details descricao name nome")
_FINISHED = Pattern(any_of("done completed? closed feito concluid[oa]"))


def split_row(text: str) -> list[str]:
    return [cell.strip() for cell in text.strip("|").split("|")]


def read_row(headings: list[str], cells: list[str], section: str, line: int) -> Piece | None:
    """Read a table's row as a piece, or return None for the rule under the headings."""
    if not any(cell.strip(":- ") for cell in cells):
        return None
    row = {fold(heading): cell for heading, cell in zip(headings, cells, strict=False) if cell.strip("- ")}
    if len(cells) == 2 and label_kind(cells[0].rstrip(": ")) == "people":
        return Piece(cells[1], line, kind="people", is_apart=True)
    owner, due = (next((row[h] for h in row if one.re.search(h)), None) for one in (_OWNER, _DUE))
    named = [(kind, row[h]) for h in row if (kind := label_kind(h)) in ("action", "decision")]
    if named and (section or owner or due):
        kind, text = named[0]
    elif section in ("action", "decision", "people"):
        first = cells[0] if section == "people" else max(cells, key=len)
        kind, text = section, next((row[h] for h in row if _WHAT.re.search(h) and " " in row[h]), first)
    else:
        kind, text = "aside", " | ".join(cells)
    if kind == "action" and any(_FINISHED.re.fullmatch(fold(cell)) for cell in cells):
        kind = "done"
    return Piece(text, line, kind=kind, is_apart=True, is_written=True, is_whole=True, owner=owner, due=due)
