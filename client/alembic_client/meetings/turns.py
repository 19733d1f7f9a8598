"""A meeting as turns that each open with their speaker, to be kept as a session."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby

from alembic_client.errors import Invalid
from alembic_client.meetings.minutes import list_present
from alembic_client.meetings.patterns import Pattern, fold
from alembic_client.meetings.pieces import Piece
from alembic_client.meetings.transcript import read_transcript

_MONTHS = (
    "jan",
    "feb|fev",
    "mar",
    "apr|abr",
    "may|mai",
    "jun",
    "jul",
    "aug|ago",
    "sep|set",
    "oct|out",
    "nov",
    "dec|dez",
)
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATES = (
    Pattern(r"(?<!\d)(?P<year>20\d\d)[-_]?(?P<month>\d\d)[-_]?(?P<day>\d\d)(?!\d)"),
    Pattern(rf"\b{_MONTH} {_DAY},? (?P<year>20\d\d)\b"),
    Pattern(rf"\b{_DAY} (?:de )?{_MONTH},? (?:de )?(?P<year>20\d\d)\b"),
)
_ASSISTANTS = {"assistant", "system", "claude", "chatgpt", "gemini", "copilot"}


def is_meeting(text: str) -> bool:
    """Return whether a text is a meeting: most of it is said by somebody, or it lists who was present.

    A chat with a model is no meeting.
    """
    transcript = read_transcript(text)
    pieces = [piece for piece in transcript.pieces if piece.kind != "heading"]
    turns = Counter(fold(piece.speaker) for piece in pieces if piece.speaker)
    if turns.keys() & _ASSISTANTS and len(turns) <= 3 and turns.keys() & {"user", "human", "assistant"}:
        return False
    spoken = sum(len(piece.text) for piece in pieces if piece.speaker)
    is_talk = turns.total() > 1 and spoken * 2 > sum(len(piece.text) for piece in pieces)
    return is_talk or transcript.is_summary or len(list_present(pieces)) > 1


def read_turns(text: str) -> list[str]:
    transcript = read_transcript(text)
    if transcript.is_summary:
        raise Invalid(
            "It is a summary that a model wrote, and a session holds what people said. "
            "Import the meeting's transcript, or take notes of this file and save its decisions."
        )
    turns = []
    for speaker, run in groupby((one for one in transcript.pieces if one.text), lambda one: one.speaker):
        pieces = list(run)
        name = speaker or ("Unknown speaker" if pieces[0].is_cue else "Minutes")
        said = "".join(("\n" if piece.is_apart else " ") + _words(piece) for piece in pieces)
        turns.append(f"{name}: {said.lstrip()}")
    return turns


def find_day(text: str, name: str) -> datetime | None:
    """Noon on the day in the title lines or the file's name. A day that somebody mentions is not the meeting's."""
    first = next((one.line for one in read_transcript(text[:5000]).pieces if one.speaker or one.is_cue), 10)
    for place in (*text[:5000].split("\n")[: min(first - 1, 10)], name):
        for found in filter(None, (pattern.re.search(fold(place)) for pattern in _DATES)):
            named = (number for number, names in enumerate(_MONTHS, 1) if found["month"] in names)
            with suppress(ValueError):
                month = next(named, 0) or int(found["month"])
                return datetime(int(found["year"]), month, int(found["day"]), 12, tzinfo=UTC)
    return None


def _words(piece: Piece) -> str:
    """Return a piece's text, with what a table's other columns said."""
    given = ", ".join(filter(None, [piece.owner, piece.due])) if piece.is_whole else ""
    return f"{piece.text} ({given})" if given else piece.text
