"""People's comments on a record and their reasons, which stay as private as the space they were written in."""

from collections.abc import Collection
from datetime import datetime

from memory.core.records import EventKind
from memory.models import Comment, CueSet, Event, Record


def list_comments(record: Record, closed: Collection[str]) -> list[Comment]:
    """The record's comments, for a reader who can't read the `closed` spaces."""
    return [one for one in record.comments.all() if _find_space(record, one.at) not in closed]


def list_events(record: Record, closed: Collection[str]) -> list[Event]:
    """The record's events, without the reasons that were given in the `closed` spaces."""
    events = list(record.events.all())
    for event in events:
        if event.kind == EventKind.PLAIN and _find_space(record, event.at) in closed:
            event.reason = ""
    return events


def list_cue_sets(record: Record, closed: Collection[str]) -> list[CueSet]:
    """The history of the record's cues, without the earlier ones that were set in the `closed` spaces."""
    rows = record.cue_sets.all()
    return [one for one in rows if one.is_current or _find_space(record, one.at) not in closed]


def _find_space(record: Record, at: datetime) -> str:
    """The space that the record was in at that time."""
    return next((move.source for move in record.moves.all() if move.at > at), record.space)
