"""Copying one record to another space. It is the only way, besides moving a session, that private words get out."""

import uuid
from datetime import datetime

from django.utils import timezone

from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict, Invalid
from foundation.core.text import quoted
from memory import storage
from memory.core.records import DETAIL_KEYS, FOLLOWED, SHARED_PREFIX, Draft, Origin, Status, Store
from memory.lineage import SOUND
from memory.models import Record
from memory.projects import placing
from memory.reading import get_record
from memory.spaces.models import Share
from memory.spaces.services import require_destination

_SHARED_KEYS = (*DETAIL_KEYS, "quote", "speaker", "source", "quotes", "backing", "submitted_by", "reworded")


def may_be_shared(record: Record) -> bool:
    """A turn goes with its whole session or not at all, and nobody has vouched for a write-back."""
    return record.store != Store.TRANSCRIPT and record.origin != Origin.OBSERVED and not record.is_withdrawn


def draft_copy(record: Record, space: str = "") -> Draft:
    """All that sharing makes visible, besides the project. The page shows this, and `share_record` stores it."""
    data = {key: record.data[key] for key in _SHARED_KEYS if key in record.data}
    if "source" in data and record.origin == Origin.WRITTEN:
        data["reworded"] = True  # What it supersedes stays behind.
    if tags := [tag for tag in record.data.get("associations", ()) if not tag.startswith("session:")]:
        data["associations"] = tags
    ident, kind = f"{SHARED_PREFIX}{uuid.uuid4().hex[:12]}", (Store(record.store), Origin(record.origin))
    return Draft(space, ident, *kind, record.at, record.text, record.author, data, record.confidence)


def share_record(*, actor: Actor, agent: str, ident: str, to: str, at: datetime | None = None) -> Record:
    """Returns the copy, or the record that says the same there already."""
    actor.require(Role.MEMBER, "share records")
    with storage.writing_to(require_destination(actor, to, "share")):
        record = get_record(agent, ident, actor)
        if to == agent:
            raise Invalid(f"The record is in {quoted(to)} already. Name another space.", field="share")
        if not may_be_shared(record) or record.status not in SOUND:
            raise Conflict("Only a record that a person wrote or approved, and that stands, can be shared.")
        if known := _find_same(record, to):
            return known
        [copy] = storage.append([draft_copy(record, to)])
        Share.objects.create(copy=copy, original=record, author=actor.name)
        placing.inherit(copy, record)
        if copy.is_interpretation:
            storage.add_event(copy, Status.APPROVED, actor.name, at=at or timezone.now())
    return copy


def _find_same(record: Record, space: str) -> Record | None:
    there = storage.list_same(record, space)
    if standing := next((one for one in there if one.status in SOUND), None):
        return standing
    for one in there:
        last = one.events.last()
        if last and one.is_withdrawn and last.reason != FOLLOWED:
            raise Conflict(
                f"The same was {one.status} in {quoted(space)} by {last.author}, so it was not shared. "
                "If it holds after all, edit it and share your own wording."
            )
    return None


def list_copies(record: Record, actor: Actor) -> list[Record]:
    return list(Record.objects.visible_to(actor).with_status().filter(share__original=record).order_by("id"))
