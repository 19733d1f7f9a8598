"""Handing a record over to another space. Besides moving a session, it is the only way that private words get out."""

import uuid
from datetime import datetime

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from alembic_client.errors import Conflict, Invalid
from alembic_client.text import quoted
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from memory import storage
from memory.access import closed_spaces, is_within, memory_lock, private_spaces
from memory.anchors import work
from memory.core.records import DETAIL_KEYS, SHARED_PREFIX, Draft, EventKind, Origin, Status, Store
from memory.cues import sets
from memory.models import Event, Record
from memory.projects import placements
from memory.provenance.lineage import SOUND
from memory.queries import get_record
from memory.spaces.models import Share
from memory.spaces.services import require_destination

_SHARED_KEYS = (
    *DETAIL_KEYS,
    "quote",
    "speaker",
    "source",
    "quotes",
    "backing",
    "submitted_by",
    "reworded",
    "document",
    "adr_status",
)


def may_be_shared(record: Record) -> bool:
    """Whether a record can be shared. A turn goes with its session, and nobody has vouched for a write-back."""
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


def share_record(*, actor: Actor, space: str, ident: str, to: str, at: datetime | None = None) -> Record:
    """Hand a record over, and return the one that stands in its place: a copy, or one that said the same already."""
    actor.require(Role.MEMBER, "share records")
    at = at or timezone.now()
    with memory_lock():
        require_destination(actor, to, "share")
        record = get_record(space, ident, actor)
        heir = record.find_heir()
        if heir != record and heir.space == to:
            return _require_standing(heir)
        _check_share(record, to, actor)
        _audit(actor.name, "record", record, to)
        if same := find_same(record, to):
            hand_over(record, _require_standing(same), actor.name, is_copy=False, at=at)
            sets.add_from(same, record, actor.name)
            return same
        [copy] = storage.append([draft_copy(record, to)])
        placements.inherit(copy, record)
        sets.inherit(copy, record, actor.name)
        work.inherit(copy, record)
        if copy.is_interpretation:
            storage.add_event(
                copy,
                Status.APPROVED,
                actor.name,
                at=at,
                kind=EventKind.RECEIVED,
                backing=record.corrected_backing,
            )
        hand_over(record, copy, actor.name, is_copy=True, at=at)
        for waiting in list_waiting(record, to):
            hand_over(waiting, copy, actor.name, is_copy=False, at=at)
    return copy


def _check_share(record: Record, to: str, actor: Actor) -> None:
    require_not_handed_over(record, actor)
    if to == record.space:
        raise Invalid(f"The record is in {quoted(to)} already. Name another space.", field="share")
    if not may_be_shared(record) or record.status not in SOUND:
        raise Conflict("Only a record that a person wrote or approved, and that stands, can be shared.")
    require_same_readers(record, to)


def require_same_readers(record: Record, to: str) -> None:
    """Refuse to let a record give way to one that some of its readers can't read."""
    if not is_within(record.space, [to]):
        raise Conflict(
            f"Some who can read {quoted(record.space)} can't read {quoted(to)}, so this would take the "
            "record from them.",
            field="share",
        )


def _require_standing(same: Record) -> Record:
    if same.status in SOUND:
        return same
    raise Conflict(
        f"The same was {same.status} in {quoted(same.space)} by {same.events.latest('number').author}, "
        "so it was not shared. If it holds after all, write it there in your own words."
    )


def require_not_handed_over(record: Record, actor: Actor) -> None:
    """Refuse an act on the original of a shared record, and name the record to act on."""
    if not record.handover:
        return
    heir = record.find_heir()
    if heir.space in closed_spaces(actor):
        raise Conflict(f"Record {quoted(record.ident)} was shared to a space that is closed to you.")
    raise Conflict(
        f"Record {quoted(record.ident)} was shared, and {quoted(heir.ident)} in {quoted(heir.space)} "
        f"has taken its place. That one is {heir.status}, and is the one to act on."
    )


def find_same(record: Record, space: str) -> Record | None:
    """The record by which a space has settled this claim: one that stands, or else one that it withdrew."""
    settled = []
    for same in storage.list_same(record, space):
        if same.status in SOUND:
            return same
        last = same.events.last()
        if last and same.is_withdrawn and last.kind != EventKind.TAKEN_BACK and not same.handover:
            settled.append(same)
    return settled[0] if settled else None


def list_waiting(record: Record, space: str) -> list[Record]:
    """A space's unreviewed claims that say the same as this record."""
    return [same for same in storage.list_same(record, space) if same.status == Status.PENDING]


def hand_over(
    record: Record,
    heir: Record,
    author: str,
    *,
    is_copy: bool,
    at: datetime | None = None,
    kind: EventKind = EventKind.HANDED_OVER,
) -> None:
    """Let a record that says the same take this one's place, inside `memory_lock`."""
    Share.objects.create(original=record, copy=heir, author=author, is_copy=is_copy)
    _pass_on_uses(record, heir, is_copy=is_copy)
    storage.add_event(record, Status.SUPERSEDED, author, at=at, kind=kind)


def _pass_on_uses(record: Record, heir: Record, *, is_copy: bool) -> None:
    """Pass an original's uses to its heir, so that whoever was given it hears when that is withdrawn.

    A run or a chat may hold the original's quotes, so it is passed on only to a record that has the same.
    """
    record.exposures.exclude(coding_session=None).update(record=heir)
    record.use_counts.update(record=heir)
    if not is_copy:
        return
    if record.space in private_spaces():
        record.exposures.filter(left_space=None).update(left_space=record.space)
    record.exposures.update(record=heir)
    # A write-back in another space may be private only because it rests on the original.
    bases = record.dependants.filter(record__space=record.space)
    bases.update(source=heir)


def take_back(share: Share, author: str, at: datetime) -> None:
    """Undo a share, inside `memory_lock`. The caller gives the original its status."""
    if share.original.space != share.copy.space:
        _audit(author, "undone", share.original, share.copy.space)
    if not share.is_copy:
        share.delete()
        return
    for joined in share.copy.shared_from.filter(is_copy=False):  # The claims that repeated it.
        joined.delete()
        storage.add_event(joined.original, Status.PENDING, author, at=at, kind=EventKind.UNDONE)
    share.is_handover = False
    share.save()
    storage.add_event(share.copy, Status.RETRACTED, author, at=at, kind=EventKind.TAKEN_BACK)


def _audit(author: str, verb: str, record: Record, to: str) -> None:
    audit.note(author, "share", verb, f"a {record.store} record, from {record.space} to {to}")


def list_handovers() -> QuerySet[Share]:
    """The shares in force, without the claims that a reviewer only marked as the same, which shares nothing."""
    last = Event.objects.filter(record=OuterRef("original")).order_by("-number").values("kind")[:1]
    return Share.objects.filter(is_handover=True).alias(kind=Subquery(last)).exclude(kind=EventKind.REPEATED)


def find_shared(record: Record, actor: Actor) -> Record | None:
    """The record that this one was handed over to, if this person may read it."""
    if not record.handover:
        return None
    return Record.objects.visible_to(actor).with_status().filter(pk=record.find_heir().pk).first()
