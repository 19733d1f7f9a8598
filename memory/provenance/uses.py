"""How records reached coding agents: taking laptops' reports, counting them, and pruning old ones into counts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import Count, DateField, Exists, OuterRef, QuerySet, Sum
from django.db.models.functions import TruncWeek
from django.utils import timezone

from alembic_client.answers import Use
from alembic_client.diary import Report
from foundation.accounts.actors import Actor
from foundation.db import any_of, exclusive
from memory.models import CodingSession, Exposure, Record, UseCount

KEPT = timedelta(days=35)
DROPPED = "dropped"
"""In a week's counts, the stops after which the agent made no other call against the record."""
# A stop that the agent then repeated counts for nothing, and a place in the brief earns no further one.
_WORTH: dict[str, int] = {Use.STOP: 3, Use.REPEAT: -3, Use.NOTE: 2, Use.FIX: 2, Use.FILE: 1, Use.PROMPT: 1}


def take_reports(actor: Actor, reports: Sequence[Report]) -> None:
    """Store a laptop's reports of records that its person may read. One that comes twice counts once."""
    now = timezone.now()
    recent = [one for one in reports if one["at"] > (now - KEPT).timestamp()]
    if not recent:
        return
    records = Record.objects.visible_to(actor).filter(pk__in=any_of({one["key"] for one in recent}))
    heirs = {one.pk: one.find_heir().pk for one in records.only("pk").prefetch_related("shares")}
    with transaction.atomic():
        sessions = {
            ident: CodingSession.objects.get_or_create(person=actor.name, ident=ident)[0]
            for ident in sorted({one["session"] for one in recent})
        }
        exposures = [
            Exposure(
                record_id=heirs[one["key"]],
                coding_session=sessions[one["session"]],
                use=one["use"],
                at=datetime.fromtimestamp(min(one["at"], now.timestamp()), UTC),
                report=one["id"],
            )
            for one in recent
            if one["key"] in heirs
        ]
        Exposure.objects.bulk_create(exposures, ignore_conflicts=True)


def count_by_use(keys: Collection[int]) -> dict[int, Counter[str]]:
    """For each of these records, how often it reached coding agents in each way. A tool's result has the use ""."""
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    recent = Exposure.objects.filter(record__in=any_of(keys), coding_session__isnull=False).order_by()
    pruned = UseCount.objects.filter(record__in=any_of(keys)).exclude(use=DROPPED)
    for key, use, count in (
        *recent.values_list("record", "use").annotate(Count("pk")),
        *pruned.values_list("record", "use").annotate(Sum("count")),
    ):
        counts[key][use or ""] += count
    return counts


def list_dropped(exposures: QuerySet[Exposure]) -> QuerySet[Exposure]:
    """The stops among these that ended the breach. Another call against the record runs, as a repeat or with a note."""
    pursued = Exposure.objects.filter(
        record=OuterRef("record"),
        coding_session=OuterRef("coding_session"),
        use__in=(Use.REPEAT, Use.NOTE),
        at__gte=OuterRef("at"),
    )
    return exposures.filter(use=Use.STOP).exclude(Exists(pursued))


def weigh(counts: Counter[str]) -> int:
    """How much a record has mattered, by which the brief is chosen."""
    return sum(_WORTH.get(use, 0) * count for use, count in counts.items())


def prune() -> None:
    """Turn old exposures to coding agents into counts by week, and forget the sessions that have none left."""
    old = Exposure.objects.filter(at__lt=timezone.now() - KEPT).order_by("at")
    if not old.exists():
        return
    with exclusive("pruning uses"):
        some = Exposure.objects.filter(pk__in=any_of(old.values_list("pk", flat=True)[:20_000])).order_by()
        its_week = TruncWeek("at", output_field=DateField(), tzinfo=UTC)
        dropped = list_dropped(some).values_list("record", its_week).annotate(Count("pk"))
        UseCount.objects.bulk_create(
            UseCount(record_id=key, use=use or "", week=week, count=count)
            for key, use, week, count in (
                *some.values_list("record", "use", its_week).annotate(Count("pk")),
                *((key, DROPPED, week, count) for key, week, count in dropped),
            )
        )
        sessions = set(some.values_list("coding_session", flat=True))
        some.delete()
        CodingSession.objects.filter(pk__in=any_of(sessions), exposures=None).exclude(ident="").delete()
