"""The one way into the records' table, and the look-ups that keep a write from repeating. Callers check who asks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain, count
from operator import attrgetter
from typing import Any

import orjson
from django.db import connection
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone
from more_itertools import chunked

from alembic_client.errors import Invalid
from alembic_client.names import ERASED
from alembic_client.text import clean
from foundation.db import any_of
from memory.core.honesty import check_honesty, claim_key
from memory.core.records import INTERPRETATIONS, KNOWLEDGE, REASONS, Draft, EventKind, Origin, Status, Store
from memory.cues import sets
from memory.index import index_records
from memory.models import CurrentStatus, Event, Record, Session, Tally
from memory.projects import placements
from memory.provenance import changes, citations, lineage
from memory.spaces.models import Move, Share

BATCH = 500
MAX_REASON = 2000
_PLAIN = ("ident", "store", "origin", "text", "confidence", "session", "source_key", "author")
_COLUMNS = ("agent", *_PLAIN, "data", "at", "recorded_at", "claim")
_plain_columns = attrgetter("space", *_PLAIN)
SESSION_FACTS = (
    "source",
    "title",
    "folder",
    "model",
    "parent",
    "branch",
    "commit",
    "person",
    "commits",
    "is_example",
    "is_erased",
)


def append(drafts: Sequence[Draft]) -> list[Record]:
    """Store new records, inside `memory_lock`, and return them."""
    keys = insert(drafts)
    stored = Record.objects.with_status().in_bulk(keys)
    return [stored[key] for key in keys]


def insert(drafts: Sequence[Draft]) -> list[int]:
    """Store many new records inside `memory_lock`, and return only their primary keys."""
    for draft in drafts:
        check_honesty(draft)
    keys = [key for some in chunked(drafts, BATCH) for key in _insert_rows(some)]
    index_records(zip(keys, drafts, strict=True))
    _queue([key for key, draft in zip(keys, drafts, strict=True) if draft.origin in INTERPRETATIONS])
    for (space, store), added in Counter((draft.space, draft.store) for draft in drafts).items():
        if not Tally.objects.filter(space=space, store=store).update(count=F("count") + added):
            Tally.objects.create(space=space, store=store, count=added)
    _count_turns([draft for draft in drafts if draft.session and draft.store == Store.TRANSCRIPT])
    keyed = list(zip(keys, drafts, strict=True))
    placements.place_drafts(keyed)
    citations.cite(keyed)
    sets.store_drafts(keyed)
    changes.note([key for key, draft in keyed if draft.store in KNOWLEDGE and draft.origin == Origin.WRITTEN])
    return keys


def _insert_rows(drafts: Sequence[Draft]) -> list[int]:
    """Insert the rows by hand, since `bulk_create` spends longer on a row than the database does."""
    as_time, now = connection.ops.adapt_datetimefield_value, timezone.now()
    stamp = as_time(now)
    rows = [
        (
            *_plain_columns(draft),
            orjson.dumps(draft.data).decode(),
            as_time(draft.at),
            as_time(draft.recorded_at) if draft.recorded_at else stamp,
            claim_key(draft.text) if _is_claim(draft) else None,
        )
        for draft in drafts
    ]
    places = ", ".join([f"({', '.join(['%s'] * len(_COLUMNS))})"] * len(rows))
    with connection.cursor() as cursor:
        statement = f"INSERT INTO memory_record ({', '.join(_COLUMNS)}) VALUES {places} RETURNING id"
        cursor.execute(statement, list(chain.from_iterable(rows)))
        return sorted(key for (key,) in cursor.fetchall())  # Keys rise in the order of the rows.


def _is_claim(draft: Draft) -> bool:
    return draft.store in (Store.SEMANTIC, Store.DECISION) or draft.origin == Origin.DISTILLED


def _queue(keys: Sequence[int]) -> None:
    for some in chunked(keys, BATCH):
        rows = Record.objects.filter(pk__in=some).values("at", "recorded_at", record_id=F("pk"))
        CurrentStatus.objects.bulk_create(CurrentStatus(status=Status.PENDING, **row) for row in rows)


def note_status(record: Record, status: str) -> None:
    """Note a record's status. Whoever adds events calls this with the last one's, in the same transaction."""
    if not CurrentStatus.objects.filter(record=record).update(status=status):
        CurrentStatus.objects.create(
            record_id=record.pk, status=status, at=record.at, recorded_at=record.recorded_at
        )
    citations.follow_statuses([record.pk])
    if record.store in KNOWLEDGE:
        changes.note([record.pk])
    if status not in lineage.SOUND:
        lineage.mark_descendants([record.pk])


def add_event(
    record: Record,
    status: Status,
    author: str,
    reason: str = "",
    successor: str = "",
    at: datetime | None = None,
    kind: EventKind = EventKind.PLAIN,
    backing: str | None = None,
) -> None:
    """Change a record's status, inside `memory_lock`. The events of one action share their time, which undo goes by."""
    if len(reason) > MAX_REASON:
        raise Invalid(f"A reason can be at most {MAX_REASON:,} characters long.", field="reason")
    number = Event.objects.filter(record=record).count()
    record.events.create(
        number=number,
        status=status,
        author=author,
        kind=kind,
        reason=clean(reason) or REASONS.get(kind, ""),
        successor=successor,
        backing=backing,
        at=at or timezone.now(),
    )
    note_status(record, status)
    record.status, record.status_by = status, author
    if status in (Status.APPROVED, Status.PENDING) and kind != EventKind.RESTORED:
        record.corrected_backing = backing


def find_sessions(space: str, idents: Iterable[str]) -> dict[str, Session]:
    return {one.ident: one for one in Session.objects.filter(space=space, ident__in=any_of(idents))}


def find_session_rows(space: str, idents: Iterable[str]) -> list[Any]:
    """What the end of an import needs of each of these sessions that is stored."""
    rows = Session.objects.filter(space=space, ident__in=any_of(idents))
    return list(rows.values_list("ident", "title", "folder", "certainty", named=True))


def has_forks(space: str) -> bool:
    return Session.objects.filter(space=space).exclude(parent="").exists()


def describe_sessions(space: str, facts: Mapping[str, Mapping[str, object]]) -> None:
    """Note the title, source and so on of sessions that have turns, by their ids. What was erased stays so."""
    changed = []
    for ident, session in find_sessions(space, facts).items():
        news = {
            key: value
            for key, value in facts[ident].items()
            if value and getattr(session, key) not in (value, ERASED)
        }
        if news and not session.is_erased:
            vars(session).update(news)
            changed.append(session)
    _save_sessions(changed, SESSION_FACTS)


def note_distilled(space: str, ident: str, turns: int) -> None:
    Session.objects.filter(space=space, ident=ident, distilled_turns__lt=turns).update(distilled_turns=turns)


def _count_turns(turns: Sequence[Draft]) -> None:
    for space in {turn.space for turn in turns}:
        own = [turn for turn in turns if turn.space == space]
        sessions = find_sessions(space, (turn.session for turn in own))
        for turn in own:
            if turn.session not in sessions:
                sessions[turn.session] = Session(
                    space=space, ident=turn.session, author=turn.author, started_at=turn.at, ended_at=turn.at
                )
            session = sessions[turn.session]
            session.turns += 1
            session.started_at = min(session.started_at, turn.at)
            session.ended_at = max(session.ended_at, turn.at)
        _save_sessions(sessions.values(), ("turns", "started_at", "ended_at"))


def _save_sessions(sessions: Iterable[Session], fields: Sequence[str]) -> None:
    """Upsert sessions by hand, since Django takes longer to write the statement than the database to run it."""
    columns = [one for one in Session._meta.concrete_fields if not one.primary_key]
    changed = [one.column for one in columns if one.name in fields]
    as_time = connection.ops.adapt_datetimefield_value
    rows = [
        [as_time(value) if isinstance(value, datetime) else value for value in values]
        for values in map(attrgetter(*(one.attname for one in columns)), sessions)
    ]
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO memory_session ({', '.join(str(one.column) for one in columns)}) "
            f"VALUES ({', '.join(['%s'] * len(columns))}) ON CONFLICT (agent, ident) "
            f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in changed)}",
            rows,
        )


def find_stored(space: str, idents: Iterable[str]) -> dict[str, Record]:
    return {
        one.ident: one for one in Record.objects.with_status().filter(space=space, ident__in=any_of(idents))
    }


def find_by_source_key(space: str, keys: Iterable[str], column: str) -> dict[str, str]:
    """One column of each of these turns that is stored."""
    rows = Record.objects.filter(space=space, source_key__in=any_of(keys)).values_list("source_key", column)
    return dict(rows)


def find_turn_rows(space: str, keys: Iterable[str]) -> dict[str, Any]:
    """What an import needs of each of these turns that is stored. `verdict` is None until it has an event."""
    rows = Record.objects.filter(space=space, source_key__in=any_of(keys)).annotate(
        verdict=F("standing__status")
    )
    return {
        row.source_key or "": row
        for row in rows.values_list("source_key", "pk", "ident", "session", "text", "verdict", named=True)
    }


def count_earlier_actions(turns: Sequence[int]) -> dict[int, int]:
    """Return how many of each turn's first actions are stored with an earlier turn, where any are."""
    found = Record.objects.filter(pk__in=any_of(turns), data__has_key="earlier_actions")
    return dict(found.values_list("pk", "data__earlier_actions")) if turns else {}


def find_said_at(space: str, times: Iterable[datetime]) -> list[tuple[datetime, str, str]]:
    """The time, text and session of the turns at these times."""
    turns = Record.objects.filter(space=space, store=Store.TRANSCRIPT, at__in=list(times))
    return list(turns.values_list("at", "text", "session"))


def find_prompts(space: str, openings: Iterable[str]) -> list[Record]:
    """The standing, imported turns in the person's role that open in one of these ways."""
    opens = Q(*(("text__startswith", opening) for opening in openings), _connector=Q.OR)
    turns = Record.objects.with_status().filter(opens, space=space, origin=Origin.IMPORTED, data__role="user")
    return list(turns.in_status(Status.ACTIVE).exclude(source_key=None).order_by("id"))


def find_imported(space: str, keys: Iterable[str]) -> list[Record]:
    return list(Record.objects.with_status().filter(space=space, source_key__in=any_of(keys)))


def find_claim(space: str, key: str, project: str = "", turn: Record | None = None) -> Record | None:
    """The first record that says the same in this project or everywhere, or that came from this turn."""
    handed_to_here = Share.objects.filter(original=OuterRef("pk"), is_handover=True, copy__space=space)
    same = Record.objects.with_status().filter(~Exists(handed_to_here), space=space, claim=key).order_by("id")
    return next(
        (
            one
            for one in same
            if one.project in ("", project)
            or one.is_erased
            or (turn and turn.ident in [quote["source"] for quote in one.quotes])
        ),
        None,
    )


def find_free_id(space: str, hoped: str) -> str:
    """Return this id, or a numbered form of it if it is taken. The same words may be a claim in several projects."""
    taken = find_taken_ids(space, [hoped], [hoped])
    return next(ident for ident in chain([hoped], (f"{hoped}-{n}" for n in count(2))) if ident not in taken)


def find_taken_ids(space: str, hoped: Iterable[str], prefixes: Iterable[str]) -> set[str]:
    """Return every taken id with one of the prefixes, or nothing if all of `hoped` are free.

    The ids of turns that have moved away stay taken, so that the parts of a session can be joined again.
    """
    moves = Move.objects.filter(source=space, record__store=Store.TRANSCRIPT)
    tables = [rows.values_list("ident", flat=True) for rows in (Record.objects.filter(space=space), moves)]
    wanted = any_of(hoped)
    if not any(ids.filter(ident__in=wanted).exists() for ids in tables):
        return set()
    return {ident for prefix in prefixes for ids in tables for ident in ids.filter(ident__startswith=prefix)}


def says_the_same(one: Draft | Record, other: Draft | Record) -> bool:
    """Whether two records with one id agree in everything but their times and author."""
    fields = ("store", "origin", "text", "data", "confidence", "session")
    return all(getattr(one, name) == getattr(other, name) for name in fields)


def list_same(record: Record, space: str) -> list[Record]:
    """Another space's records that say the same as this one, in its project or everywhere."""
    there = Record.objects.with_status().filter(space=space, erasure=None).order_by("id")
    if record.claim:
        same = there.filter(claim=record.claim)
    else:
        same = there.filter(store=record.store, text=record.text, shared_from__original=record)
    return [one for one in same if one.project in ("", record.project)]
