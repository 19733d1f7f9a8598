"""Undo reverses one verdict with all that it did to other records, or refuses. History keeps both."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.utils import timezone

from alembic_client.errors import Conflict
from alembic_client.text import quoted
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from memory import storage
from memory.access import closed_spaces, memory_lock
from memory.core.records import INTERPRETATIONS, EventKind, Status, first_status
from memory.models import Event, Record
from memory.projects import placements
from memory.provenance import citations
from memory.queries import get_record, list_replaced_by
from memory.spaces import shares
from memory.spaces.models import Share

_IS_VERDICT = Q(status__in=(Status.APPROVED, Status.REJECTED), kind=EventKind.PLAIN) | Q(
    kind__in=(EventKind.EDITED, EventKind.REPEATED, EventKind.OVERTAKEN)
)
_LOOKED_AT = 20


@dataclass(frozen=True)
class _Effects:
    verdict: Event
    wording: Record | None
    """The reviewer's own record, if the verdict was an edit."""
    share: Share | None
    replaced: list[Record]


def find_deciding(events: Iterable[Event]) -> Event | None:
    """The one of a record's events that gave it its status, leaving out what has been undone."""
    standing: list[Event] = []
    for event in events:
        if event.status == Status.PENDING:
            standing.clear()
        elif event.is_restoration:
            del standing[-1:]
        else:
            standing.append(event)
    return standing[-1] if standing else None


def undo_verdict(*, actor: Actor, space: str, ident: str, event: int | None = None) -> Record:
    """Put a record back in the queue. `event` is the verdict's place in its history, so that no later one is undone."""
    actor.require(Role.MEMBER, "review")
    with memory_lock():
        record, now = get_record(space, ident, actor), timezone.now()
        effects = _find_effects(record, event, actor)
        if effects.verdict.author != actor.name:
            actor.require(Role.ADMIN, f"undo {effects.verdict.author}'s verdict")
        if effects.wording:
            storage.add_event(
                effects.wording, Status.RETRACTED, actor.name, at=now, kind=EventKind.EDIT_UNDONE
            )
        if effects.share:
            shares.take_back(effects.share, actor.name, now)
        if effects.verdict.kind == EventKind.REPEATED:
            for same in record.same_space.filter(ident=effects.verdict.successor):
                citations.remove_evidence(same, list(record.citations.values_list("turn", flat=True)))
        for older in effects.replaced:
            *earlier, _ = older.events.all()
            status = Status(earlier[-1].status) if earlier else first_status(older.origin)
            storage.add_event(older, status, actor.name, at=now, kind=EventKind.RESTORED)
        storage.add_event(record, Status.PENDING, actor.name, at=now, kind=EventKind.UNDONE)
        placements.restore_project(record)
    return get_record(space, ident, actor)


def find_last_verdict(actor: Actor) -> Event | None:
    """The latest of this person's verdicts that can be undone."""
    # With no join, the database reads the events from the newest, and stops when it has enough.
    claim = Record.objects.visible_to(actor).filter(pk=OuterRef("record"), origin__in=INTERPRETATIONS)
    own = Event.objects.filter(_IS_VERDICT, author=actor.name).alias(
        now=Subquery(claim.values("standing__status"))
    )
    is_shared = Exists(Share.objects.filter(original=OuterRef("record"), is_handover=True))
    current = own.filter(Q(now=F("status")) | (is_shared & Q(now__isnull=False)))
    for verdict in current.order_by("-id")[:_LOOKED_AT]:
        try:
            return _find_effects(verdict.record, verdict.number, actor).verdict
        except Conflict:
            continue
    return None


def _find_verdict(record: Record, number: int | None, actor: Actor) -> Event:
    """The verdict that gave the record its status, which must be the event of that number if one is given."""
    events, name = list(record.events.all()), quoted(record.ident)
    verdict = find_deciding(events)
    if verdict and verdict.kind == EventKind.HANDED_OVER:
        approval = find_deciding(events[: verdict.number])
        if approval is None or approval.at != verdict.at:
            shares.require_not_handed_over(record, actor)
        verdict = approval
    if verdict and number not in (None, verdict.number):
        raise Conflict(
            f"Record {name} has since been {verdict.status} by {verdict.author}, so nothing was undone."
        )
    if shares.list_handovers().filter(copy=record, is_copy=False).exists():
        raise Conflict(f"Someone has since shared the same as record {name}. Retract it instead.")
    if verdict and record.is_interpretation and Event.objects.filter(_IS_VERDICT, pk=verdict.pk).exists():
        return verdict
    if record.share:
        raise Conflict(f"Record {name} was shared from another space. Undo it there, or retract it here.")
    raise Conflict(f"Record {name} has no verdict to undo.")


def _check_share(share: Share, verdict: Event, actor: Actor) -> None:
    """Refuse to take back a shared record that others have since acted on."""
    name, copy = quoted(share.original.ident), share.copy
    if copy.space in closed_spaces(actor):
        raise Conflict(f"Record {name} was shared to a space that is closed to you.")
    if not share.is_copy:
        return
    later = find_deciding(copy.events.all())
    if later and later.kind != EventKind.RECEIVED:
        raise Conflict(
            f"What was shared of {name} has since been {later.status} by {later.author}, so it can't be undone."
        )
    joined = shares.list_handovers().filter(copy=copy, is_copy=False)
    if joined.exclude(original__events__at=verdict.at).exists():
        raise Conflict(
            f"Someone has since shared the same as {name}, so it can't be undone. Retract it instead."
        )


def _find_effects(record: Record, number: int | None, actor: Actor) -> _Effects:
    """All that the record's verdict did. Raises Conflict unless it can be reversed exactly."""
    verdict, name = _find_verdict(record, number, actor), quoted(record.ident)
    wording = None
    if verdict.kind == EventKind.EDITED:
        wording = record.same_space.filter(ident=verdict.successor).first()
        if wording is None:
            raise Conflict(f"The edit of {name} is now in another space, so it can't be undone.")
        shares.require_not_handed_over(wording, actor)
        if later := find_deciding(wording.events.all()):
            raise Conflict(
                f"The edit of {name} has since been {later.status} by {later.author}, so it can't be undone."
            )
    replaced = [older for older in list_replaced_by(wording or record, COMMAND_LINE) if older != record]
    if share := record.handover:
        _check_share(share, verdict, actor)
        for older in list_replaced_by(share.copy, COMMAND_LINE):
            if share.is_copy or _is_part_of(older.events.latest("number"), verdict):
                replaced.append(older)
    for older in replaced:
        if not _is_part_of(event := list(older.events.all())[-1], verdict):
            raise Conflict(
                f"{event.author} has since put record {name} in the place of {quoted(older.ident)}, "
                "so its verdict can't be undone. Retract it instead."
            )
    return _Effects(verdict, wording, share, replaced)


def _is_part_of(event: Event, verdict: Event) -> bool:
    """Whether an event was made by a verdict, whose events share their time."""
    return (event.verdict_at or event.at) == verdict.at
