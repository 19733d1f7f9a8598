"""Undo reverses one verdict with all that it did to other records, or refuses. History keeps both."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict
from foundation.core.text import quoted
from memory import citations, storage
from memory.core.records import (
    EDIT_UNDONE,
    EDITED,
    INTERPRETATIONS,
    OVERTAKEN,
    REPEATED,
    RESTORED,
    Status,
    first_status,
)
from memory.models import Event, Record
from memory.reading import get_record, list_replaced_by
from memory.spaces.sharing import list_copies

_IS_VERDICT = Q(status__in=(Status.APPROVED, Status.REJECTED)) | Q(
    status=Status.SUPERSEDED, reason__in=(EDITED, REPEATED, OVERTAKEN)
)
_LOOKED_AT = 20


@dataclass(frozen=True)
class _Effects:
    verdict: Event
    wording: Record | None
    """The reviewer's own record, if the verdict was an edit."""
    replaced: list[Record]


def deciding_event(record: Record) -> Event | None:
    """The event that gave the record its status, leaving out what has been undone."""
    standing: list[Event] = []
    for event in record.events.all():
        if event.status == Status.PENDING:
            standing.clear()
        elif event.is_restoration:
            del standing[-1:]
        else:
            standing.append(event)
    return standing[-1] if standing else None


def undo_verdict(*, actor: Actor, agent: str, ident: str, number: int | None) -> Record:
    actor.require(Role.MEMBER, "review")
    with storage.writing_to(agent):
        record, now = get_record(agent, ident, actor), timezone.now()
        effects = _find_effects(record, number)
        if effects.verdict.author != actor.name:
            actor.require(Role.ADMIN, f"undo {effects.verdict.author}'s verdict")
        if effects.wording:
            storage.add_event(effects.wording, Status.RETRACTED, actor.name, EDIT_UNDONE, at=now)
        if effects.verdict.reason == REPEATED:
            for same in record.same_space.filter(ident=effects.verdict.successor):
                citations.remove_evidence(same, list(record.citations.values_list("turn", flat=True)))
        for older in effects.replaced:
            *earlier, _ = older.events.all()
            status = Status(earlier[-1].status) if earlier else first_status(older.origin)
            storage.add_event(older, status, actor.name, RESTORED, at=now)
        storage.add_event(record, Status.PENDING, actor.name, "Undone.", at=now)
    return record


def find_last_verdict(actor: Actor) -> Event | None:
    """The latest of this person's verdicts that can be undone."""
    own = Event.objects.filter(_IS_VERDICT, author=actor.name, record__origin__in=INTERPRETATIONS)
    current = (
        own.filter(record__standing__status=F("status"))
        .exclude(reason=RESTORED)
        .exclude(Exists(Record.objects.hidden_from(actor).filter(pk=OuterRef("record"))))
    )
    for verdict in current.select_related("record").order_by("-id")[:_LOOKED_AT]:
        try:
            return _find_effects(verdict.record, verdict.number).verdict
        except Conflict:
            continue
    return None


def _find_effects(record: Record, number: int | None) -> _Effects:
    """Raises unless the record's verdict, the event of that number if one is given, can be reversed exactly."""
    verdict, name = deciding_event(record), quoted(record.ident)
    if verdict and number not in (None, verdict.number):
        raise Conflict(
            f"Record {name} has since been {verdict.status} by {verdict.author}, so nothing was undone."
        )
    if (
        verdict is None
        or not record.is_interpretation
        or not Event.objects.filter(_IS_VERDICT, pk=verdict.pk).exists()
    ):
        raise Conflict(f"Record {name} has no verdict to undo.")
    if hasattr(record, "share"):
        raise Conflict(f"Record {name} was shared from another space. Undo it there, or retract it here.")
    wording = record.same_space.filter(ident=verdict.successor).first() if verdict.reason == EDITED else None
    if wording and (later := deciding_event(wording)):
        raise Conflict(
            f"The edit of {name} has since been {later.status} by {later.author}, so it can't be undone."
        )
    standing = [
        wording or record,
        *(copy for copy in list_copies(wording or record, COMMAND_LINE) if not copy.is_withdrawn),
    ]
    replaced = [older for one in standing for older in list_replaced_by(one, COMMAND_LINE) if older != record]
    for older in replaced:
        if not _is_part_of(event := list(older.events.all())[-1], verdict):
            raise Conflict(
                f"{event.author} has since put record {name} in the place of {quoted(older.ident)}, "
                "so its verdict can't be undone. Retract it instead."
            )
    return _Effects(verdict, wording, replaced)


def _is_part_of(event: Event, verdict: Event) -> bool:
    """One action's events share their time. Those stored before this migration each have their own, moments apart."""
    if event.at == verdict.at:
        return True
    is_close = event.author == verdict.author and timedelta(0) < event.at - verdict.at < timedelta(seconds=1)
    migrations = MigrationRecorder.Migration.objects.filter(app="memory", name="0005_bases_and_remnants")
    return is_close and migrations.filter(applied__gt=event.at).exists()
