"""What people do to memory: add, retract and supersede."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import IO

from django.utils import timezone

from alembic_client.errors import AlembicError, Conflict, Invalid
from alembic_client.files.jsonl import parse_line, read_lines
from alembic_client.masking import mask
from alembic_client.names import check_name
from alembic_client.text import clean, quoted
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from memory import storage
from memory.access import memory_lock, require_writable
from memory.anchors import work
from memory.core.parsing import parse_written
from memory.core.quoting import as_fields
from memory.core.records import Draft, EventKind, Status, Store
from memory.cues import sets
from memory.models import Record
from memory.projects import placements
from memory.provenance import citations
from memory.queries import get_record
from memory.spaces.shares import require_not_handed_over


def add_record(*, actor: Actor, store: Store, space: str, record: object) -> Record:
    """Add a record. Adding the same one under the same id again changes nothing, so a script can run twice."""
    actor.require(Role.MEMBER, "write to memory")
    draft = parse_written(record, store=store, space=space, author=actor.name, now=timezone.now())
    with memory_lock():
        require_writable(actor, space)
        if stored := storage.find_stored(space, [draft.ident]).get(draft.ident):
            _require_same(stored, draft, _has_time(record))
            return stored
        return storage.append([draft])[0]


def add_records(*, actor: Actor, store: Store, space: str, records: Iterable[tuple[str, object]]) -> int:
    """Add all of the records or none, and return how many were new. Each comes with its place, for errors."""
    actor.require(Role.MEMBER, "write to memory")
    check_name(space, field="agent")
    now = timezone.now()
    drafts = []
    for place, record in records:
        try:
            draft = parse_written(record, store=store, space=space, author=actor.name, now=now)
        except AlembicError as error:
            raise _at(place, error) from None
        drafts.append((place, draft, _has_time(record)))
    with memory_lock():
        require_writable(actor, space)
        stored = storage.find_stored(space, (draft.ident for _, draft, _ in drafts))
        new: dict[str, Draft] = {}
        for place, draft, has_time in drafts:
            try:
                _require_same(stored.get(draft.ident) or new.setdefault(draft.ident, draft), draft, has_time)
            except AlembicError as error:
                raise _at(place, error) from None
        return len(storage.insert(list(new.values())))


def read_records(stream: IO[bytes]) -> Iterable[tuple[str, object]]:
    """Read records from JSON Lines, for `add_records`."""
    for number, line in read_lines(stream):
        try:
            yield f"Line {number}", parse_line(line)
        except AlembicError as error:
            raise _at(f"Line {number}", error) from None


def retract_record(*, actor: Actor, space: str, ident: str, reason: str) -> Record:
    actor.require(Role.MEMBER, "retract records")
    if not clean(reason).strip():
        raise Invalid("Give a reason, so that the record's history says why.", field="reason")
    with memory_lock():
        record = _get_current(space, ident, actor)
        storage.add_event(record, Status.RETRACTED, actor.name, reason)
    return record


def supersede_record(
    *,
    actor: Actor,
    space: str,
    ident: str,
    record: object,
    reason: str = "",
    at: datetime | None = None,
    is_rewording: bool = False,
) -> Record:
    """Write a record that takes another's place, in the same store. Returns the new one.

    A rewording of a claim keeps its quotes, its session and its time.
    """
    actor.require(Role.MEMBER, "supersede records")
    with memory_lock():
        old = _get_current(space, ident, actor)
        stays_put = old.store == Store.TRANSCRIPT or (is_rewording and bool(old.quotes))
        now = old.at if stays_put else timezone.now()
        draft = parse_written(record, store=Store(old.store), space=space, author=actor.name, now=now)
        draft.session = draft.session or (old.session if stays_put else "")
        draft.data = {**draft.data, **as_fields(old.quotes if is_rewording else ())}
        if is_rewording and "document" in old.data:
            draft.data = {**draft.data, "document": old.data["document"]}
        if storage.find_stored(space, [draft.ident]):
            raise Conflict(f"The id {quoted(draft.ident)} is taken. Give the new record another, or none.")
        kind = EventKind.EDITED if is_rewording else EventKind.PLAIN
        storage.add_event(old, Status.SUPERSEDED, actor.name, reason, draft.ident, at, kind)
        [new] = storage.append([replace(draft, data={**draft.data, "supersedes": old.ident})])
        if draft.project is None:
            placements.inherit(new, old)
        if is_rewording:
            sets.inherit(new, old, actor.name)
            work.inherit(new, old)
        if old.is_pinned:
            sets.revise(new, actor.name, is_pinned=True)
        for one in old.further_evidence if is_rewording else ():
            citations.add_evidence(new, one.turn, one.start or 0, one.end or 0, one.model or "")
        return new


def mark_superseded(
    *, actor: Actor, space: str, ident: str, by: str, reason: str = "", at: datetime | None = None
) -> Record:
    """Let a record that is already stored take another's place. Returns the one that goes."""
    actor.require(Role.MEMBER, "supersede records")
    with memory_lock():
        old, new = _get_current(space, ident, actor), _get_current(space, by, actor)
        if old == new or new.status == Status.PENDING:
            raise Conflict("A record can be superseded only by another, and not by one that awaits review.")
        storage.add_event(old, Status.SUPERSEDED, actor.name, reason, successor=new.ident, at=at)
    return old


def warn_of_secrets(value: object) -> str:
    """Return a warning if what a person wrote looks like a secret, or else "". It is stored as it is."""
    kinds = ", ".join(dict.fromkeys(kind for text in _texts_in(value) for kind in mask(text)[1]))
    return kinds and (
        f"This looks like a secret ({kinds}). In memory, everyone in its space can read it, "
        "it may be sent in prompts, and only an erasure removes it."
    )


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _get_current(space: str, ident: str, actor: Actor) -> Record:
    record = get_record(space, ident, actor)
    require_not_handed_over(record, actor)
    if record.is_withdrawn:
        raise Conflict(f"Record {quoted(ident)} is already {record.status}, so no prompt holds it.")
    return record


def _has_time(record: object) -> bool:
    return isinstance(record, Mapping) and record.get("at") is not None


def _require_same(stored: Record | Draft, draft: Draft, has_time: bool) -> None:
    if not storage.says_the_same(stored, draft) or (has_time and stored.at != draft.at):
        raise Conflict(
            f"{draft.space} already has a different record with the id {quoted(draft.ident)}. "
            "Memory is append-only: supersede that one, or use another id.",
            field="id",
        )


def _at(place: str, error: AlembicError) -> AlembicError:
    return type(error)(f"{place}: {error} Nothing was added.")
