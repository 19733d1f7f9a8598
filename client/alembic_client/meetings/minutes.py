"""Text in which a line may open with its speaker: Meet's transcripts, pasted talk and typed minutes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from alembic_client.meetings import tables
from alembic_client.meetings.headers import TIME_ALONE
from alembic_client.meetings.markup import MarkedLine
from alembic_client.meetings.names import (
    People,
    heading_kind,
    is_name,
    is_ordinary,
    known_speaker,
    label_kind,
)
from alembic_client.meetings.patterns import Pattern, fold, words
from alembic_client.meetings.pieces import Piece, opens_a_turn, split_prefix, without_time
from alembic_client.meetings.roster import read_roster

_ADDRESS = Pattern(r"<?(?:https?://|www\.)\S+$|<[^<>]*>$")
_PERSONAL = words("i we me my our you let's eu vou vamos")
_DETAIL = Pattern(r"(?:rationale|reason|why|impact|owner|status|timeline|due(?: date)?|deadline|context):")
_ITEMS = ("action", "decision", "question", "asked")
_LOWEST = 7


@dataclass(frozen=True, slots=True)
class _Section:
    kind: str = ""
    level: int = _LOWEST
    indent: int = -1
    """Of the bullet that opened it, if one did."""
    owner: str | None = None


def read_minutes(lines: list[MarkedLine]) -> Iterator[Piece]:
    """Read typed minutes.

    They are read twice, since the list of those present tells a name from a label, wherever that list stands.
    """
    pieces = list(_Reader(lines, People(())).read())
    listed = list_present(pieces)
    return _Reader(lines, People((), listed)).read() if listed else iter(pieces)


def list_present(pieces: list[Piece]) -> dict[str, list[str]]:
    listed: dict[str, list[str]] = {}
    for piece in pieces:
        label, rest = split_prefix(piece.text)
        if label and not piece.speaker and heading_kind(label) == "people":
            listed |= read_roster(rest, is_item=False)
        elif piece.kind == "people":
            listed |= read_roster(piece.text, is_item=piece.is_written)
    return listed


class _Reader:
    def __init__(self, lines: list[MarkedLine], present: People) -> None:
        self.lines, self.present = lines, present
        self.turns = Counter(split_prefix(without_time(line.text))[0] for line in lines)
        named = sum(count for name, count in self.turns.items() if is_name(name))
        self.has_names = bool(named)
        # Where most lines don't open with a name, one that seems to is more likely a topic.
        has_outline = any(line.level or line.is_bullet for line in lines)
        spoken = sum(not one.is_bullet and is_name(split_prefix(one.text)[0]) for one in lines)
        self.is_outline = has_outline and spoken * 3 < sum(bool(one.text) and not one.level for one in lines)
        is_timed = any(TIME_ALONE.re.fullmatch(line.text) for line in lines)
        is_spoken = is_timed or (named and not present.names)
        self.is_written = self.is_outline or not is_spoken
        self.sections = [_Section(level=0)]
        self.speaker: str | None = None
        self.item_indent: int | None = None
        self.items = 0

    def read(self) -> Iterator[Piece]:
        columns: list[str] = []
        in_bullet = False
        for index, line in enumerate(self.lines):
            before = self.lines[index - 1].text if index else ""
            if not line.text.startswith("|"):
                columns = []
            if not line.text:
                in_bullet = False
                self.speaker = self.speaker if before == f"{self.speaker}:" else None
            elif TIME_ALONE.re.fullmatch(line.text):
                self.speaker = None
            elif line.text.startswith("|"):
                cells, kind = tables.split_row(line.text), self.sections[-1].kind
                if columns and (row := tables.read_row(columns, cells, kind, index + 1)):
                    yield row
                columns = columns or cells
            elif (
                in_bullet
                and line.indent > 1
                and not line.is_bullet
                and not self.present.find(split_prefix(line.text)[0])
            ):
                yield Piece(line.text, index + 1, self.speaker, is_written=True, is_wrapped=True)
            else:
                in_bullet = line.is_bullet
                self._close_sections(line, before)
                if self._opens_section(line):
                    self.speaker, self.item_indent, self.items, in_bullet = None, None, 0, False
                    yield Piece(line.text, index + 1, kind="heading", is_apart=True)
                else:
                    yield self._read_line(line, index + 1, before)
                    self.items += 1

    def _close_sections(self, line: MarkedLine, before: str) -> None:
        while line.indent <= self.sections[-1].indent:
            self.sections.pop()
        section = self.sections[-1]
        # Under a mere label, a list ends at the first paragraph that follows a blank line.
        is_paragraph = self.items and not before and not line.is_bullet
        if is_paragraph and section.kind and section.level == _LOWEST:
            self.sections.pop()

    def _opens_section(self, line: MarkedLine) -> bool:
        title, section = line.text.rstrip(": "), self.sections[-1]
        if not line.level and (len(title) > 80 or split_prefix(line.text)[1] not in ("", line.text)):
            return False
        kind, has_colon = heading_kind(title), line.text.endswith(":")
        if line.level > 2 and fold(title) in ("conclusion", "outcome"):  # Of one topic, and not of the page.
            kind = "decision"
        is_marked = bool(line.level) or (line.bold.rstrip(":") == title and not line.is_bullet)
        is_person = bool(self.present.find(title)) or (is_name(title) and (has_colon or is_marked))
        is_inside_section = not line.level or line.level > section.level
        is_marked_title = is_marked and not is_person and title[-1:] not in ".?!"
        is_bare_label = fold(title) not in ("agreed", "open") and not title[:1].islower()
        is_short_title = title.count(" ") < 3 and title[:1].isupper()
        if section.kind == "action" and is_person and is_inside_section:
            self._open(line, "action", (self.present.find(title) or title))
        elif line.is_bullet:
            if not kind and not (has_colon and section.kind in _ITEMS):
                return False
            self._open(line, kind or section.kind)
        elif line.level or is_marked_title:
            if split_prefix(line.text)[1] not in ("", line.text) and label_kind(split_prefix(line.text)[0]):
                return False
            self._open(line, kind)
        elif kind and (has_colon or is_bare_label):
            if line.text.endswith("."):
                return False
            self._open(line, kind)
        elif has_colon and is_short_title and not is_name(title):
            self._open(line, "")
        else:
            return False
        return True

    def _open(self, line: MarkedLine, kind: str, owner: str | None = None) -> None:
        level = line.level or _LOWEST
        while not line.is_bullet and self.sections[-1].level >= level:
            self.sections.pop()
        parent = self.sections[-1]
        # A subheading stays in its list, unless that list's heading is the title of the whole page.
        inherited = parent.kind if parent.level > 1 and parent.kind in ("action", "done", "people") else ""
        self.sections.append(_Section(kind or inherited, level, line.indent if line.is_bullet else -1, owner))

    def _read_line(self, line: MarkedLine, number: int, before: str) -> Piece:
        section, text = self.sections[-1], without_time(line.text)
        name, rest = split_prefix(text)
        has_bold_label = not name and line.bold and label_kind(line.bold) in _ITEMS
        if has_bold_label and text[len(line.bold) :][1:2].isupper():
            said = text[len(line.bold) + 1 :]  # A label in bold needs no colon.
            return Piece(said, number, kind=label_kind(line.bold), is_apart=True, is_written=True)
        is_turn = self._is_speaker(name, rest, line, before)
        is_listed = section.kind and section.kind != "agenda"
        names_an_owner = section.kind == "action" and is_turn and self.turns[name] == 1
        if is_listed and (line.is_bullet or names_an_owner):
            self.speaker = None
            return Piece(
                text, number, None, self._item_kind(line), True, is_written=True, owner=section.owner
            )
        if is_turn and line.is_ticked is None:
            if is_listed:
                del self.sections[1:]
            self.speaker = known_speaker((self.is_outline and self.present.find(name)) or name)
            return Piece(rest, number, self.speaker, is_apart=line.is_bullet, is_written=self.is_written)
        is_short_title = name[:1].isupper() and name.count(" ") < 2
        has_label = name and (label_kind(name) or is_short_title)
        if line.is_bullet or has_label:
            self.speaker = None
            has_box = line.is_ticked is not None and section.kind != "agenda"
            kind = ""
            if has_box:
                kind = "done" if line.is_ticked else "action"
            return Piece(text, number, kind=kind, is_apart=True, is_written=True)
        is_new = not text[:1].islower() and (bool(is_listed) or not before or not self.items)
        # Prose that follows a list explains it.
        is_item = is_listed and is_new and (self.item_indent is None or section.kind == "done")
        kind = section.kind if is_item else ""
        return Piece(text, number, self.speaker, kind, is_new, is_written=self.is_written)

    def _item_kind(self, line: MarkedLine) -> str:
        kind = self.sections[-1].kind
        if kind == "people":
            self.item_indent = line.indent
            return "aside" if line.is_ticked is False else kind
        if _DETAIL.re.match(fold(line.text[:30])):
            return "aside"
        if self.item_indent is not None and line.indent > self.item_indent + 1 and line.is_ticked is None:
            return "done" if kind == "done" else ""  # A detail of the item above.
        self.item_indent = line.indent
        return "done" if line.is_ticked and kind != "decision" else kind

    def _is_speaker(self, name: str, said: str, line: MarkedLine, before: str) -> bool:
        """Return whether a line opens with a speaker's name.

        A word that comes once before a bare value is a label, as in `Server load: high`.
        """
        if not name or heading_kind(name):
            return False
        if self.present.find(name):
            return True
        turns = self.turns[name]
        if turns == 1 and _ADDRESS.re.match(said):
            return False
        if self.is_outline:
            is_personal = bool(_PERSONAL.re.search(fold(said[:200])))
            if self.present.names or line.bold:
                return is_name(name) and turns > 1 and is_personal
            return is_name(name, any_case=turns > 1 and is_personal) and (turns > 1 or is_personal)
        is_value = said.count(" ") < 3 and (said[:1].islower() or any(map(str.isdigit, said[:2])))
        is_lone_value = turns == 1 and is_value
        is_label = is_lone_value and not name.islower() and not is_ordinary(said.split()[0])
        any_case = turns > 1 or (not self.has_names and " " not in name)
        if not is_label and is_name(name, any_case=any_case):
            return True
        return not line.is_bullet and opens_a_turn(name, said, before)
