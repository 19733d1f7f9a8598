"""What happened between memory and the team's coding agents, by week, and what waits. It counts, and ranks nobody."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db.models import Count, DateField, Max, Min, Q, QuerySet, Sum
from django.db.models.functions import TruncWeek
from django.utils import timezone
from typing_extensions import TypedDict

from alembic_client import __version__
from alembic_client.anchors.shapes import MOVED
from alembic_client.answers import Use
from alembic_client.text import counted
from alembic_client.times import format_time
from distillation.surveys import list_unfinished, without_skipped
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Scope, Token
from foundation.db import any_of
from memory.access import closed_spaces
from memory.anchors.models import GroundingEvent
from memory.core.records import Status
from memory.models import AgentReport, CurrentStatus, Exposure, Session, UseCount
from memory.projects.models import Placement, Project
from memory.provenance.uses import DROPPED, list_dropped
from memory.recall import EXAMPLE_PROJECT

WEEKS = 12
QUIET_FOR = timedelta(days=7)
FORGOTTEN_AFTER = timedelta(days=90)


class WeekOut(TypedDict):
    week: str
    """Its Monday."""
    stopped: int
    dropped: int
    """The stops after which the agent made no other call against the record."""
    fixes: int
    reported: int
    moved: int
    """The records whose code was found changed, gone or unmerged."""


class WaitingOut(TypedDict):
    agent: str | None
    """Null stands for all the private spaces whose names this person may not know."""
    sessions: int
    claims: int
    oldest: str
    is_closed: bool


class LaptopOut(TypedDict):
    person: str
    token: int
    version: str | None
    last_contact: str
    last_session: str | None
    """The end of the latest session that its person has sent, from any machine."""
    remarks: list[str]


class ProgressOut(TypedDict):
    project: str | None
    weeks: list[WeekOut]
    waiting: list[WaitingOut]
    laptops: list[LaptopOut]
    """Those that have gone quiet, send no sessions or run another version. Only an admin gets other people's."""


def measure_progress(actor: Actor, project: Project | None = None) -> ProgressOut:
    today = timezone.now().date()
    first = today - timedelta(days=today.weekday(), weeks=WEEKS - 1)
    counts = count_events(datetime.combine(first, time.min, UTC), timezone.now(), project)
    mondays = (first + timedelta(weeks=number) for number in range(WEEKS))
    return {
        "project": project.name if project else None,
        "weeks": [describe_week(monday, counts.get(monday, Counter())) for monday in mondays],
        "waiting": list_waiting(actor, project),
        "laptops": [] if project else list_laptops(actor),
    }


def count_events(start: datetime, end: datetime, project: Project | None = None) -> dict[date, Counter[str]]:
    """Count by week what happened to one project's records, or to all but the examples."""
    examples = Placement.objects.filter(project__name=EXAMPLE_PROJECT).values("record")
    within = Q(record__placement__project=project) if project else ~Q(record__in=examples)
    uses = (Use.STOP, Use.FIX)
    week = TruncWeek("at", output_field=DateField(), tzinfo=UTC)

    def by_week(rows: QuerySet[Any]) -> QuerySet[Any]:
        dated: QuerySet[Any] = rows.filter(within, at__range=(start, end)).annotate(week=week)
        return dated.order_by()

    pruned = UseCount.objects.filter(within, use__in=(*uses, DROPPED), week__range=(start.date(), end.date()))
    records = Count("record", distinct=True)
    reported = (
        by_week(AgentReport.objects.filter(kind__in=("wrong", "outdated")))
        .values_list("week")
        .annotate(records=records)
    )
    states = GroundingEvent.objects.exclude(record__standing__status__in=(Status.PENDING, Status.REJECTED))
    moved = by_week(states.filter(kind__in=MOVED)).values_list("week").annotate(records=records)
    dropped = by_week(list_dropped(Exposure.objects.all())).values_list("week").annotate(Count("pk"))
    counts: dict[date, Counter[str]] = {}
    for monday, name, count in (
        *by_week(Exposure.objects.filter(use__in=uses)).values_list("week", "use").annotate(Count("pk")),
        *pruned.values_list("week", "use").annotate(Sum("count")),
        *((monday, DROPPED, count) for monday, count in dropped),
        *((monday, "reported", count) for monday, count in reported),
        *((monday, "moved", count) for monday, count in moved),
    ):
        counts.setdefault(monday, Counter())[name] += count
    return counts


def describe_week(monday: date, counts: Counter[str]) -> WeekOut:
    return {
        "week": monday.isoformat(),
        "stopped": counts[Use.STOP],
        "dropped": counts[DROPPED],
        "fixes": counts[Use.FIX],
        "reported": counts["reported"],
        "moved": counts["moved"],
    }


def list_waiting(actor: Actor, project: Project | None = None) -> list[WaitingOut]:
    """Count each space's undistilled sessions and unreviewed claims. Of a closed space that is all that is told."""
    sessions = without_skipped(list_unfinished(COMMAND_LINE)).filter(is_example=False)
    claims = CurrentStatus.objects.filter(status=Status.PENDING)
    if project:
        sessions, claims = sessions.filter(project=project), claims.filter(record__placement__project=project)
    closed, found = closed_spaces(actor), dict[str | None, WaitingOut]()
    for is_claims, rows in enumerate(
        (
            sessions.order_by().values_list("space").annotate(Count("pk"), Min("ended_at")),
            claims.values_list("record__space").annotate(Count("pk"), Min("recorded_at")),
        )
    ):
        for space, count, since in rows:
            name, oldest = None if space in closed and not actor.is_admin else space, format_time(since)
            row = found.setdefault(
                name, WaitingOut(agent=name, sessions=0, claims=0, oldest=oldest, is_closed=space in closed)
            )
            row["claims" if is_claims else "sessions"] += count
            row["oldest"] = min(row["oldest"], oldest)
    return sorted(found.values(), key=lambda one: (one["agent"] is None, one["agent"] or ""))


def list_laptops(actor: Actor) -> list[LaptopOut]:
    """List the connected laptops that need a look, by their people's names. Each has a token of its own."""
    now = timezone.now()
    tokens = Token.objects.filter(
        scope__in=(Scope.LAPTOP, Scope.CAPTURE), revoked_at=None, last_used_at__gt=now - FORGOTTEN_AFTER
    )
    own = tokens if actor.is_admin else tokens.filter(user=actor.user_id or 0)
    fields = ("user__name", "pk", "client_version", "last_used_at", "created_at")
    rows = list(own.order_by("user__name", "id").values_list(*fields))
    sent = Session.objects.visible_to(COMMAND_LINE).filter(author__in=any_of(row[0] for row in rows))
    latest = dict(sent.values_list("author").annotate(Max("ended_at"))) if rows else {}
    laptops = []
    for person, key, version, contact, connected in rows:
        assert contact
        session = latest.get(person)
        is_quiet = now - contact > QUIET_FOR
        remarks = {
            f"No contact for {counted((now - contact).days, 'day')}.": is_quiet,
            "Its person has stopped sending sessions.": not is_quiet
            and session
            and now - max(session, connected) > QUIET_FOR,
            f"It runs {version or 'an older version'}, and the server {__version__}.": version != __version__,
        }
        if any(remarks.values()):
            laptops.append(
                LaptopOut(
                    person=person,
                    token=key,
                    version=version or None,
                    last_contact=format_time(contact),
                    last_session=format_time(session) if session else None,
                    remarks=[remark for remark, holds in remarks.items() if holds],
                )
            )
    return laptops


def summarise_events(weeks: Iterable[WeekOut]) -> str:
    total = Counter[str]()
    for week in weeks:
        total.update({name: count for name, count in week.items() if isinstance(count, int)})
    return (
        f"Calls stopped: {total['stopped']:,}, of which the agent dropped {total['dropped']:,}. "
        f"Fixes given: {total['fixes']:,}. Records reported as wrong or outdated: {total['reported']:,}. "
        f"Records whose code moved: {total['moved']:,}."
    )
