"""The turns that a distillation may send, from the store or from a file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from more_itertools import chunked

from distillation.core.requests import SentTurn
from foundation.db import any_of
from memory import storage
from memory.core.records import WITHDRAWN, Original, Store
from memory.erasure.tombstones import find_erased
from memory.models import Record, Session
from memory.reading import find_places
from sessions.core.preparing import ReadySession

T = TypeVar("T")

TURNS_AT_ONCE = 2000


@dataclass(frozen=True)
class SessionTurns:
    """A session's usable turns, stored or not."""

    agent: str
    session: str
    turns: list[SentTurn]


def as_turn(record: Record | Original) -> SentTurn:
    return SentTurn(_key(record.source_key, record.session, record.ident), record.data["role"], record.text)


def _key(source_key: str | None, session: str, ident: str) -> str:
    return source_key or f"{session}\n{ident}"


def in_groups(sessions: Iterable[T], count_turns: Callable[[T], int]) -> Iterator[list[T]]:
    """Many small sessions share a query, and a large one is held alone."""
    group, turns = [], 0
    for session in sessions:
        group.append(session)
        if (turns := turns + count_turns(session) + 1) >= TURNS_AT_ONCE:
            yield group
            group, turns = [], 0
    if group:
        yield group


def load_session(session: Session) -> SessionTurns:
    return next(load_sessions([session]))


def load_sessions(sessions: Iterable[Session]) -> Iterator[SessionTurns]:
    for group in in_groups(sessions, lambda session: session.turns):
        turns = {
            agent: _load(agent, [s.ident for s in group if s.agent == agent])
            for agent in {s.agent for s in group}
        }
        yield from (SessionTurns(one.agent, one.ident, turns[one.agent][one.ident]) for one in group)


def _load(agent: str, sessions: list[str]) -> dict[str, list[SentTurn]]:
    # The store is checked below, so that the database goes by the index of sessions and not of all the agent's turns.
    records = Record.objects.filter(agent=agent, session__in=any_of(sessions))
    columns = ("pk", "store", "standing__status", "source_key", "session", "ident", "data", "text")
    stored = records.values_list(*columns, named=True)
    rows = [row for row in stored if row.store == Store.TRANSCRIPT and row.standing__status not in WITHDRAWN]
    places = find_places(records) if any("supersedes" in row.data for row in rows) else {}
    erased = find_erased(agent, sessions, (row.source_key for row in rows if row.source_key))
    turns = defaultdict(list)
    for row in sorted(rows, key=lambda row: (places.get(row.pk, row.pk), row.pk)):
        if not erased.covers(row.session, row.source_key):
            key = _key(row.source_key, row.session, row.ident)
            turns[row.session].append(SentTurn(key, row.data["role"], row.text))
    return turns


def read_turns(agent: str, session: ReadySession) -> SessionTurns:
    """From a file. Where a turn is stored, the store's word on its text and status wins."""
    turns = []
    for some in chunked(session.turns, storage.BATCH):
        keys = [turn.key for turn in some]
        stored, erased = find_stored_turns(agent, keys), find_erased(agent, [session.id], keys)
        for turn in (turn for turn in some if not erased.covers(session.id, turn.key)):
            if (record := stored.get(turn.key)) is None:
                turns.append(SentTurn(turn.key, turn.role, turn.text))
            elif not record.is_withdrawn:
                turns.append(as_turn(record))
    return SessionTurns(agent, session.id, turns)


def find_stored_turns(agent: str, keys: Sequence[str]) -> dict[str, Record]:
    """By the keys of `SentTurn`."""
    imported = Record.objects.with_status().filter(agent=agent, source_key__in=any_of(keys))
    idents = [key.partition("\n")[2] for key in keys if "\n" in key]
    written = storage.find_stored(agent, idents).values() if idents else ()
    return {_key(one.source_key, one.session, one.ident): one for one in (*imported, *written)}


def is_still_usable(agent: str, session: str, turns: Iterable[SentTurn]) -> bool:
    """A job holds its material for as long as it runs, and a turn may be withdrawn or erased meanwhile."""
    keys = [turn.key for turn in turns]
    erased = find_erased(agent, [session], keys)
    return not (
        any(erased.covers(session, key) for key in keys)
        or any(record.is_withdrawn for record in find_stored_turns(agent, keys).values())
    )
