"""What every shape of transcript is reduced to."""

from dataclasses import dataclass

from alembic_client.meetings.names import is_loose_name, is_name, is_ordinary
from alembic_client.meetings.patterns import Pattern

CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?(?: ?[AaPp][Mm])?"
_PREFIX = Pattern(rf"(?:From )?(.{{1,80}}?)(?: to Everyone)?(?: [\[(]?{CLOCK}[\])]?)? ?:(?: |$|(?=[^\W\d]))")
_LEADING_TIME = Pattern(rf"[\[(]?{CLOCK}[\])]?(?: -)? ")
_BRACKETED = Pattern(r"\[([^\]]{1,80})\]:? ")


@dataclass(slots=True)
class Piece:
    text: str
    line: int
    speaker: str | None = None
    kind: str = ""
    """What a label or a heading says that this is."""
    is_apart: bool = False
    """A bullet or a labelled line, which continues nothing."""
    is_cue: bool = False
    is_written: bool = False
    """Somebody typed it as minutes, which leave out words that speech has."""
    is_wrapped: bool = False
    """The rest of the bullet above."""
    is_whole: bool = False
    """One item, however many sentences it has."""
    owner: str | None = None
    """What a column or a heading gives, outside the text. "" is nobody in particular."""
    due: str | None = None


def without_time(line: str) -> str:
    found = _LEADING_TIME.re.match(line)
    return line[found.end() :] if found else line


def split_prefix(line: str) -> tuple[str, str]:
    found = _PREFIX.re.match(line) if ":" in line[:120] else None
    if bracketed := _BRACKETED.re.match(line):
        found = bracketed if is_name(bracketed[1]) else found
    return (found[1], line[found.end() :]) if found else ("", line)


def opens_a_turn(name: str, said: str, line_before: str) -> bool:
    """Return whether a line opens the turn of somebody who speaks once, under a name in lower case.

    A wrapped line with a colon in it is not that.
    """
    last = line_before.rpartition(" ")[2]
    is_wrapped = last.isalpha() and is_ordinary(last)
    is_speech = said[:1].isupper() or is_ordinary(said.partition(" ")[0])
    return name[:1].islower() and is_speech and not is_wrapped and is_loose_name(name)
