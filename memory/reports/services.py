"""Taking an agent's report of a record, and settling it. Only a person changes the record."""

from collections import Counter
from collections.abc import Callable, Collection
from datetime import datetime
from typing import Literal

from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet
from typing_extensions import TypedDict

from alembic_client.errors import Conflict, NotFound
from alembic_client.masking import mask_after
from alembic_client.text import clean
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import any_of
from memory import services
from memory.access import closed_spaces, memory_lock, private_spaces
from memory.core.records import Status
from memory.models import AgentReport, Record
from memory.provenance import changes
from memory.queries import get_record_by_key
from memory.review.queue import Backlog, measure_backlog
from memory.shapes import RecordOut, record_out

Kind = Literal["wrong", "outdated", "beside the point"]
MAX_REASON = 500
WORTH = -3
"""What an open report does to its record's worth for the brief. It cancels one stop."""

_STANDING = (Status.ACTIVE, Status.APPROVED)
_IS_OPEN = Q(dismissed_by="") & (Q(record__standing=None) | Q(record__standing__status__in=_STANDING))


class ReportOut(TypedDict):
    id: int
    kind: str
    reason: str | None
    """A model's words. It is null if the agent could read a private space that you can't."""
    author: str
    """The person whose agent it was."""
    at: str
    record: RecordOut


def add_report(
    *, actor: Actor, record: Record, kind: Kind, reason: str, space: str, typed: Collection[str] = ()
) -> bool:
    """Store a report whose reason is as private as `space`, and return whether it is new.

    A person's agents have one open report of each kind on a record, and can't repeat one that was dismissed.
    """
    actor.require(Role.MEMBER, "report records")
    reason = mask_after(clean(reason).strip(), typed)[:MAX_REASON]
    with memory_lock():
        if get_record_by_key(record.pk, actor).status not in _STANDING:
            raise Conflict("That record no longer stands, so it needs no report.")
        same = record.reports.filter(Q(dismissed_by="") | Q(reason=reason), author=actor.name, kind=kind)
        if same.exists():
            return False
        reason_space = space if space in private_spaces() else ""
        record.reports.create(kind=kind, reason=reason, reason_space=reason_space, author=actor.name)
        changes.note([record.pk])
    return True


def _list_visible(actor: Actor) -> QuerySet[AgentReport]:
    return AgentReport.objects.exclude(
        Exists(Record.objects.hidden_from(actor).filter(pk=OuterRef("record")))
    )


def list_open(actor: Actor) -> QuerySet[AgentReport]:
    """The open reports of the records that this person may read, oldest first."""
    return _list_visible(actor).filter(_IS_OPEN).order_by("id")


def describe_reports(reports: Collection[AgentReport], actor: Actor) -> list[ReportOut]:
    """Return reports as this person may see them. Every entrance shows a reason through here."""
    closed = closed_spaces(actor)
    records = Record.objects.visible_to(actor).with_status().in_bulk({one.record_id for one in reports})
    return [
        ReportOut(
            id=one.pk,
            kind=one.kind,
            reason=None if one.reason_space in closed else one.reason,
            author=one.author,
            at=one.at.isoformat(),
            record=record_out(records[one.record_id]),  # type: ignore[typeddict-item]
        )
        for one in reports
    ]


def weigh_reports(keys: Collection[int]) -> Counter[int]:
    """Return what the open reports add to each of these records' worth."""
    reported = AgentReport.objects.filter(record__in=any_of(keys), dismissed_by="").values_list("record")
    return Counter({key: WORTH * count for key, count in reported.order_by().annotate(Count("pk"))})


def measure_with_reports(actor: Actor) -> Backlog:
    """Measure all that waits for review: the pending records and the open reports."""
    records, reports = measure_backlog(actor), list_open(actor).aggregate(count=Count("pk"), oldest=Min("at"))
    times: list[datetime] = [one for one in (records.oldest, reports["oldest"]) if one]
    return Backlog(records.count + reports["count"], min(times, default=None))


def dismiss_report(*, actor: Actor, key: int) -> Record:
    """Close a report, and return its record, which stays as it is."""
    with memory_lock():
        report, record = _get_open(key, actor)
        AgentReport.objects.filter(pk=report.pk).update(dismissed_by=actor.name)
        changes.note([record.pk])
    return record


def retract_reported(*, actor: Actor, key: int, reason: str = "") -> Record:
    """Retract a report's record, which closes all of its reports."""
    with memory_lock():
        report, record = _get_open(key, actor)
        reason = reason.strip() or _explain(report)
        return services.retract_record(actor=actor, space=record.space, ident=record.ident, reason=reason)


def replace_reported(*, actor: Actor, key: int, text: str) -> Record:
    """Write a record in the place of a report's, and return the new one."""
    with memory_lock():
        report, old = _get_open(key, actor)
        return services.supersede_record(
            actor=actor,
            space=old.space,
            ident=old.ident,
            record={old.text_key: text},
            reason=_explain(report),
        )


def _explain(report: AgentReport) -> str:
    """The reason for a record's history. The model's own words may be private, so they stay out."""
    return f"An agent reported it as {report.kind}."


def _get_open(key: int, actor: Actor) -> tuple[AgentReport, Record]:
    actor.require(Role.MEMBER, "settle reports")
    report = _list_visible(actor).filter(pk=key).first()
    if report is None:
        raise NotFound(f"There is no report {key}.")
    if report.dismissed_by:
        raise Conflict(f"This report was already dismissed by {report.dismissed_by}.")
    record = get_record_by_key(report.record_id, actor)
    if record.status not in _STANDING:
        raise Conflict(f"This report is closed, since its record is {record.status} by now.")
    return report, record


def strike_reasons(strike: Callable[[str], str]) -> None:
    """Take erased text out of the reasons, since an agent may repeat one record in its report of another."""
    for key, reason in list(AgentReport.objects.values_list("pk", "reason")):
        if (struck := strike(reason)) != reason:
            AgentReport.objects.filter(pk=key).update(reason=struck)
