"""The turns that a distillation may send, from the store or from a file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from django.db.models import prefetch_related_objects
from more_itertools import chunked, map_reduce

from alembic_client.histories.masking import MaskedSession
from distillation.core.selecting import Turns, find_distilling, select
from distillation.core.spans import SentTurn
from distillation.core.worth import find_skip_reason
from foundation.accounts.actors import Actor
from memory import storage
from memory.actions import read_actions
from memory.core.records import Original
from memory.erasure.tombstones import find_erased
from memory.models import Record, Session
from memory.projects.placements import find_project
from memory.queries import read_sessions
from memory.spaces.moves import find_moved

T = TypeVar("T")

TURNS_AT_ONCE = 2000


@dataclass(frozen=True)
class SessionTurns:
    """A session's usable turns, stored or not."""

    space: str
    session: str
    turns: list[SentTurn]
    withdrawn: int = 0
    """How many more it has, which are never sent."""
    project: str = ""
    skip_reason: str = ""
    """Why it is sent only if someone asks for it."""

    @classmethod
    def of(cls, space: str, session: str, turns: Turns, withdrawn: int, project: str) -> "SessionTurns":
        chosen = select(turns)
        # A withdrawn turn may come back, and the session would not have grown by it.
        reason = "" if withdrawn else find_skip_reason(chosen, has_distilling=bool(find_distilling(turns)))
        return cls(space, session, chosen, withdrawn, project, reason)


def as_turn(record: Record | Original) -> SentTurn:
    return SentTurn(_key(record.source_key, record.session, record.ident), record.data["role"], record.text)


def _key(source_key: str | None, session: str, ident: str) -> str:
    return source_key or f"{session}\n{ident}"


def in_groups(sessions: Iterable[T], count_turns: Callable[[T], int]) -> Iterator[list[T]]:
    """Group sessions so that many small ones share a query, and a large one is held alone."""
    group, turns = [], 0
    for session in sessions:
        group.append(session)
        if (turns := turns + count_turns(session) + 1) >= TURNS_AT_ONCE:
            yield group
            group, turns = [], 0
    if group:
        yield group


def load_session(session: Session, actor: Actor) -> SessionTurns:
    return next(load_sessions([session], actor))


def load_sessions(sessions: Iterable[Session], actor: Actor) -> Iterator[SessionTurns]:
    for group in in_groups(sessions, lambda session: session.turns):
        prefetch_related_objects(group, "project")
        turns = {space: _load(own, actor) for space, own in map_reduce(group, lambda one: one.space).items()}
        for one in group:
            usable = turns[one.space][one.ident]
            yield SessionTurns.of(
                one.space, one.ident, usable, max(one.turns - len(usable), 0), one.project_name
            )


def _load(sessions: list[Session], actor: Actor) -> dict[str, Turns]:
    rows = read_sessions(sessions, actor)
    erased = find_erased(
        sessions[0].space, (one.ident for one in sessions), (row.source_key for row in rows if row.source_key)
    )
    turns, actions = defaultdict(list), read_actions(row.pk for row in rows)
    for row in rows:
        if not erased.covers(row.session, row.source_key):
            key = _key(row.source_key, row.session, row.ident)
            turns[row.session].append((SentTurn(key, row.data["role"], row.text), actions.get(row.pk, [])))
    return {one.ident: turns[one.ident] for one in sessions}


def read_turns(space: str, session: MaskedSession) -> SessionTurns:
    """Return the usable turns of a session from a file. Where a turn is stored, the store's text and status win."""
    turns, space = [], find_moved(space, [session.id]).sessions.get(session.id, space)
    for some in chunked(session.turns, storage.BATCH):
        keys = [turn.key for turn in some]
        stored, erased = find_stored_turns(space, keys), find_erased(space, [session.id], keys)
        moved = find_moved(space, (), keys).turn_keys
        for turn in (
            turn for turn in some if not erased.covers(session.id, turn.key) and turn.key not in moved
        ):
            if (record := stored.get(turn.key)) is None:
                turns.append((SentTurn(turn.key, turn.role, turn.text), turn.actions))
            elif not record.is_withdrawn:
                turns.append((as_turn(record), turn.actions))
    stored_session = storage.find_sessions(space, [session.id]).get(session.id)
    named = (stored_session and stored_session.project) or find_project(session.repository.name, space)
    return SessionTurns.of(space, session.id, turns, 0, named.name if named else session.repository.name)


def find_stored_turns(space: str, keys: Sequence[str]) -> dict[str, Record]:
    """Return the stored turns that have these `SentTurn` keys, by key."""
    imported = storage.find_imported(space, keys)
    idents = [key.partition("\n")[2] for key in keys if "\n" in key]
    written = storage.find_stored(space, idents).values() if idents else ()
    return {_key(one.source_key, one.session, one.ident): one for one in (*imported, *written)}


def is_still_usable(space: str, session: str, turns: Iterable[SentTurn]) -> bool:
    """Tell whether none of these turns has been withdrawn, erased or moved since a job loaded them."""
    keys = [turn.key for turn in turns]
    erased = find_erased(space, [session], keys)
    return not (
        any(erased.covers(session, key) for key in keys)
        or find_moved(space, [session]).sessions
        or any(record.is_withdrawn for record in find_stored_turns(space, keys).values())
    )
