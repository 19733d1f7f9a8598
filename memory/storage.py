"""The one way into the records' table. Callers have checked who is asking."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager

from django.db.models import F
from django.utils import timezone

from foundation.core.batches import batched
from foundation.core.errors import Invalid
from foundation.core.text import clean
from foundation.db import exclusive
from memory.core.honesty import check_honesty, claim_key
from memory.core.records import ERASED, Draft, Status, Store, first_status
from memory.index import index_records
from memory.models import Event, Record, Session, Tally

BATCH = 500
MAX_REASON = 2000
SESSION_FACTS = ("source", "title", "project", "model", "parent", "is_example", "is_erased")


def writing_to(agent: str) -> AbstractContextManager[None]:
    """A transaction in which nobody else adds to this agent's memory. Look for known ids inside it."""
    return exclusive(f"memory:{agent}")


def append(drafts: Sequence[Draft]) -> list[Record]:
    """Store new records, inside `writing_to`."""
    now = timezone.now()
    records = []
    for draft in drafts:
        check_honesty(draft)
        record = Record(**{name: getattr(draft, name) for name in Draft.__slots__})
        record.recorded_at = draft.recorded_at or now
        record.claim = claim_key(draft.text) if draft.store in (Store.SEMANTIC, Store.DECISION) else ""
        record.status = first_status(draft.origin)
        records.append(record)
    Record.objects.bulk_create(records, batch_size=BATCH)
    index_records(records)
    for (agent, store), added in Counter((draft.agent, draft.store) for draft in drafts).items():
        if not Tally.objects.filter(agent=agent, store=store).update(count=F("count") + added):
            Tally.objects.create(agent=agent, store=store, count=added)
    _count_turns([draft for draft in drafts if draft.session and draft.store == Store.TRANSCRIPT])
    return records


def add_event(record: Record, status: Status, author: str, reason: str = "", successor: str = "") -> None:
    """Change a record's status, inside `writing_to`."""
    if len(reason) > MAX_REASON:
        raise Invalid(f"A reason can be at most {MAX_REASON:,} characters long.", field="reason")
    number = Event.objects.filter(record=record).count()
    record.events.create(
        number=number, status=status, author=author, reason=clean(reason), successor=successor
    )
    record.status, record.status_by = status, author


def find_sessions(agent: str, idents: Iterable[str]) -> dict[str, Session]:
    sessions = Session.objects.filter(agent=agent)
    return {one.ident: one for some in batched(set(idents), BATCH) for one in sessions.filter(ident__in=some)}


def describe_sessions(agent: str, facts: Mapping[str, Mapping[str, object]]) -> None:
    """Note the title, source and so on of sessions that have turns, by their ids. What was erased stays so."""
    changed = []
    for ident, session in find_sessions(agent, facts).items():
        news = {
            key: value
            for key, value in facts[ident].items()
            if value and getattr(session, key) not in (value, ERASED)
        }
        if news and not session.is_erased:
            vars(session).update(news)
            changed.append(session)
    _save_sessions(changed, SESSION_FACTS)


def _count_turns(turns: Sequence[Draft]) -> None:
    for agent in {turn.agent for turn in turns}:
        own = [turn for turn in turns if turn.agent == agent]
        sessions = find_sessions(agent, (turn.session for turn in own))
        for turn in own:
            if turn.session not in sessions:
                sessions[turn.session] = Session(
                    agent=agent, ident=turn.session, started_at=turn.at, ended_at=turn.at
                )
            session = sessions[turn.session]
            session.turns += 1
            session.started_at, session.ended_at = (
                min(session.started_at, turn.at),
                max(session.ended_at, turn.at),
            )
        _save_sessions(sessions.values(), ("turns", "started_at", "ended_at"))


def _save_sessions(sessions: Iterable[Session], fields: Sequence[str]) -> None:
    rows = list(sessions)
    for session in rows:
        session.pk = (
            None  # One upsert is many times quicker than `bulk_update`, and must conflict by id alone.
        )
    Session.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["agent", "ident"], update_fields=fields
    )


def find_stored(agent: str, idents: Iterable[str]) -> dict[str, Record]:
    stored = Record.objects.with_status().filter(agent=agent)
    return {
        record.ident: record for some in batched(idents, BATCH) for record in stored.filter(ident__in=some)
    }


def says_the_same(one: Draft | Record, other: Draft | Record) -> bool:
    """Whether two records with one id agree in everything but their times and author."""
    fields = ("store", "origin", "text", "data", "confidence", "session")
    return all(getattr(one, name) == getattr(other, name) for name in fields)
