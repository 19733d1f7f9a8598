"""People's comments on a record and their reasons, which stay as private as the space they were written in."""

from collections.abc import Collection, Iterator
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from foundation.db import any_of, scan
from memory.core.cues import list_cues
from memory.core.records import EventKind
from memory.models import Comment, CueSet, Event, Record
from memory.spaces.models import Move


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


def read_notes(records: QuerySet[Record], closed: Collection[str]) -> Iterator[tuple[int, str]]:
    """Every cue, comment and reason of these records that such a reader may read, with its record's key."""
    moves = Move.objects.filter(record=OuterRef("record"), at__gt=OuterRef("at"), source__in=any_of(closed))
    theirs, is_open = Q(record__in=records.values("pk")), ~Exists(moves)
    cue_sets = CueSet.objects.filter(theirs, Q(is_current=True) | is_open)
    for key, when, held in scan(cue_sets.values_list("record", "when", "held"), 1000):
        yield from ((key, cue) for cue in list_cues(when, held))
    yield from scan(Comment.objects.filter(theirs, is_open).values_list("record", "text"), 1000)
    reasoned = Event.objects.filter(theirs, is_open).exclude(reason="")
    yield from scan(reasoned.values_list("record", "reason"), 1000)


def _find_space(record: Record, at: datetime) -> str:
    """The space that the record was in at that time."""
    return next((move.source for move in record.moves.all() if move.at > at), record.space)
