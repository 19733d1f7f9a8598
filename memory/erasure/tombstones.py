"""Giving records their tombstones, and keeping what has one from coming back."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import orjson
from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from more_itertools import map_reduce

from alembic_client.documents.kinds import WRITERS
from alembic_client.names import ERASED
from foundation.accounts.actors import COMMAND_LINE
from foundation.db import any_of
from foundation.jobs.kinds import Payload
from foundation.jobs.models import Job
from memory.access import is_within, private_spaces
from memory.core.records import KNOWLEDGE, Origin, Status, Store
from memory.cues import sets
from memory.models import (
    AgentReport,
    Basis,
    Comment,
    Erasure,
    Event,
    Grounding,
    GroundingEvent,
    Record,
    Remnant,
    Session,
)
from memory.provenance import changes, citations, lineage
from memory.queries import list_space_names
from memory.search import queue

# Each statement takes every record at once, so that a session of any size goes in one short transaction.
_KEEP_REMNANTS = """
    INSERT INTO memory_remnant (record_id, job_id, text, data, is_named)
    SELECT id, %s, text, data, %s FROM memory_record WHERE id IN ({keys})
"""
_ADD_TOMBSTONES = """
    INSERT INTO memory_erasure (record_id, author, at, reason)
    SELECT id, %s, %s, %s FROM memory_record WHERE id IN ({keys})
"""
_ADD_EVENTS = """
    INSERT INTO memory_event (record_id, number, status, author, at, reason, successor)
    SELECT id, (SELECT count(*) FROM memory_event WHERE record_id = memory_record.id), %s, %s, %s, '', ''
    FROM memory_record WHERE id IN ({keys})
"""
_SET_STATUSES = """
    INSERT INTO memory_standing (record_id, status, at, recorded_at)
    SELECT id, %s, at, recorded_at FROM memory_record WHERE id IN ({keys})
    ON CONFLICT (record_id) DO UPDATE SET status = excluded.status
"""


# For a tombstone in another space, whose readers may not be meant to read the reason.
AS_A_COPY = "It was a copy of text that was erased."
# For a turn that its space no longer keeps. Nobody judged its words, so other spaces may have them.
EXPIRED = "Its space dropped its old transcripts."


class Purge(Payload, extra="allow"):
    """An erasure's job. Once the copies are scrubbed, its report takes the place of the author and the reason."""

    author: str = ""
    reason: str = ""
    with_shared: bool = False
    expired_in: str = ""
    """The space that drops its old transcripts. Nobody judged their words, so what others hold of them stays."""
    kept_keys: list[int] = []
    """The shared and approved records that the person chose to keep."""
    typed_in: tuple[list[int], list[int]] | None = None
    """The chats and the runs that hold the text without having seen its record, once they have been looked for."""
    tables: list[str] = []
    """Those whose files are to be rewritten."""


def erase_records(records: QuerySet[Record], job: Job, *, is_named: bool, reason: str = "") -> list[int]:
    """Give records their tombstones, inside `memory_lock`. Their text moves to remnants for `job`."""
    keys = list(records.filter(erasure=None).order_by().values_list("pk", flat=True))
    if not keys:
        return []
    among, purge = any_of(keys), Purge(**job.params)
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    sets.forget(keys)
    standing = Record.objects.filter(pk__in=among).exclude(text=ERASED)
    with connection.cursor() as cursor:
        for statement, values in (
            (_KEEP_REMNANTS, [job.pk, is_named]),
            (_ADD_TOMBSTONES, [purge.author, now, reason or purge.reason]),
            (_ADD_EVENTS, [Status.RETRACTED.value, purge.author, now]),
            (_SET_STATUSES, [Status.RETRACTED.value]),
        ):
            cursor.execute(statement.format(keys=among.sql), [*values, *among.params])
        others = standing.filter(~Q(store=Store.TRANSCRIPT) | Q(data__role__in=WRITERS)).only(
            "origin", "data"
        )
        cursor.executemany(
            "UPDATE memory_record SET text = %s, data = %s WHERE id = %s",
            [(ERASED, orjson.dumps(_what_stays(record)).decode(), record.pk) for record in others],
        )
    standing.update(text=ERASED)  # Turns of conversations, whose other fields hold no words.
    if not is_named:  # Nobody judged the claim itself, so a later session may make it again.
        Record.objects.filter(pk__in=among).exclude(claim=None).update(claim=None)
    Event.objects.filter(record__in=among).exclude(reason="").update(reason="")
    Comment.objects.filter(record__in=among).delete()
    for model in (AgentReport, Grounding, GroundingEvent):
        model.objects.filter(record__in=among).delete()
    changes.note(Record.objects.filter(pk__in=among, store__in=KNOWLEDGE).values_list("pk", flat=True))
    lineage.mark_descendants(keys)
    citations.follow_statuses(keys)
    queue.forget(keys)
    return keys


def erase_derived(records: Iterable[Record], job: Job, spaces: Collection[str]) -> list[int]:
    """Erase records that were made from those named in `spaces`, inside `memory_lock`. Return their keys."""
    keys = []
    for space, same in map_reduce(records, lambda one: one.space, lambda one: one.pk).items():
        reason = "" if space in spaces or is_within(space, spaces) else AS_A_COPY
        keys += erase_records(Record.objects.filter(pk__in=any_of(same)), job, is_named=False, reason=reason)
    return keys


def list_being_erased() -> QuerySet[Record]:
    """The records whose erasure's job hasn't ended, and the write-backs that may repeat them."""
    if not (remnants := Remnant.objects.values("record")).exists():
        return Record.objects.none()
    return Record.objects.filter(
        Q(pk__in=remnants) | Q(pk__in=Basis.objects.filter(source__in=remnants).values("record"))
    )


def _what_stays(record: Record) -> dict[str, Any]:
    wordless = ("source", "supersedes", "reworded", "role", "at_inferred", "after")
    kept = {key: record.data[key] for key in wordless if key in record.data}
    if record.origin == Origin.DISTILLED:
        marks = [tag for tag in record.data["associations"] if tag.startswith(("distilled:", "session:"))]
        kept |= {"quote": ERASED, "associations": marks}
    return kept


@dataclass(frozen=True)
class Erased:
    sessions: set[str]
    turn_keys: set[str | None]

    def covers(self, session: str, key: str | None) -> bool:
        return session in self.sessions or key in self.turn_keys


def find_erased(space: str, sessions: Iterable[str], turn_keys: Iterable[str]) -> Erased:
    """Find which of these sessions' ids and turns' source keys were erased, in this space or any other."""
    if not Erasure.objects.exists():
        return Erased(set(), set())
    spaces = list_space_names(COMMAND_LINE)
    erased = Session.objects.filter(space__in=spaces, ident__in=any_of(set(sessions)), is_erased=True)
    turns = Record.objects.filter(space__in=spaces, source_key__in=any_of(turn_keys), erasure__isnull=False)
    turns = turns.filter(Q(space=space) | ~Q(erasure__reason=EXPIRED))
    if (
        space in private_spaces()
    ):  # What was erased from elsewhere may have been erased so as to be only here.
        standing = Session.objects.filter(space=space, is_erased=False).values("ident")
        erased = erased.exclude(ident__in=standing)
        turns = turns.exclude(
            Exists(Record.objects.filter(space=space, source_key=OuterRef("source_key"), erasure=None))
        )
    # An id that a person made up says nothing about another agent's session of that id.
    return Erased(
        {one.ident for one in erased if one.source or one.space == space},
        set(turns.values_list("source_key", flat=True)),
    )
