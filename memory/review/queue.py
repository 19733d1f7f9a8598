"""What waits for review, and in which order."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import BigIntegerField, Case, Count, Exists, Max, Min, OuterRef, Q, Subquery, Sum, When
from django.db.models.functions import Coalesce

from alembic_client.text import clean
from foundation.accounts.actors import COMMAND_LINE, Actor
from memory.access import closed_spaces, private_spaces
from memory.core.records import Status, Store
from memory.models import CurrentStatus, Event, Record, RecordQuerySet, Session, Tally
from memory.projects import placements
from memory.provenance import changes
from memory.provenance.lineage import SOUND
from memory.queries import list_records, list_space_names
from memory.review import neighbours
from memory.review.repeats import Repeat, list_repeats
from memory.search.groups import NOT_TRANSCRIPT, term_prefix
from memory.search.vectors import find_mark

_LAST = 2**62
_MAX_REPEATS = 200


@dataclass(frozen=True)
class Backlog:
    count: int
    oldest: datetime | None


def list_pending(
    *, actor: Actor, space: str = "", session: str = "", project: str = "", model: str = ""
) -> RecordQuerySet:
    """The pending records, oldest first. `project` is a project's name, or a session's folder."""
    given = {
        "space": space,
        "session": session,
        "data__associations__icontains": model and f'"distilled:{model[:300]}"',
    }
    pending = Record.objects.visible_to(actor).with_status().in_status(Status.PENDING)
    pending = pending.filter(**{key: clean(value) for key, value in given.items() if value})
    if project:
        in_folder = Session.objects.visible_to(actor).filter(
            space=OuterRef("space"), ident=OuterRef("session"), folder=clean(project)
        )
        pending = pending.filter(
            Q(placement__project__in=placements.find_keys([project])) | Exists(in_folder)
        )
    return pending.order_by("id")


class Queue:
    """The order in which one person is shown pending records.

    Repeated claims come first, most repeated first. The others go session by session, with those first that
    quote a person. Proposals come last.
    """

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._repeats: Sequence[Repeat] = list_repeats(actor)[:_MAX_REPEATS]

    def order(self, records: RecordQuerySet) -> RecordQuerySet:
        """Order records by their `group`, which is a session's key, or is negative for repeated claims."""
        sessions = Session.objects.visible_to(self._actor)
        session = sessions.filter(space=OuterRef("space"), ident=OuterRef("session")).values("pk")
        repeated = [
            When(pk__in=one.claims, then=place)
            for place, one in enumerate(self._repeats, -len(self._repeats))
        ]
        return records.annotate(
            group=Case(*repeated, default=Coalesce(Subquery(session), _LAST), output_field=BigIntegerField()),
            rank=Case(
                When(data__speaker="user", then=0), When(data__quotes__1__speaker="user", then=1), default=2
            ),
        ).order_by("group", "rank", "id")

    def is_after(self, record: Record) -> Q:
        """The condition that a record comes after this one, whether or not this one is still pending."""
        this = self.order(Record.objects.visible_to(self._actor).filter(pk=record.pk))
        group, rank = this.values_list("group", "rank").get()  # type: ignore[misc]
        return (
            Q(group__gt=group) | Q(group=group, rank__gt=rank) | Q(group=group, rank=rank, pk__gt=record.pk)
        )

    def find_repeat(self, record: Record) -> Repeat | None:
        return next((one for one in self._repeats if record.pk in one.claims), None)

    def list_alike(self, record: Record) -> list[Record]:
        """The other pending claims that repeat this one."""
        repeat = self.find_repeat(record)
        keys = set(repeat.claims) - {record.pk} if repeat else ()
        return list(list_pending(actor=self._actor).filter(pk__in=keys))


def measure_backlog(actor: Actor) -> Backlog:
    pending = CurrentStatus.objects.filter(status=Status.PENDING).exclude(
        Exists(Record.objects.hidden_from(actor).filter(pk=OuterRef("record")))
    )
    return Backlog(**pending.aggregate(count=Count("pk"), oldest=Min("recorded_at")))


def count_closed(actor: Actor) -> int:
    """Count the claims that wait where this person can't read."""
    return measure_backlog(COMMAND_LINE).count - measure_backlog(actor).count


class Clash(NamedTuple):
    claim: Record
    standing: list[Record]


class Conflicts(NamedTuple):
    found: list[Clash]
    remark: str
    """Says so if some claims were not compared."""


def list_conflicts(actor: Actor, *, among: int, project: str = "") -> Conflicts:
    """The claims among the oldest that are on the same subject as a current record."""
    claims = list(list_pending(actor=actor, project=project)[: among + 1])
    mark = _mark_knowledge(actor) if claims else None
    keys = {claim: _find_conflicts(claim, claim.recorded_at, actor, mark) for claim in claims[:among]}
    current = (
        list_records(actor=actor).in_status(*SOUND).in_bulk({key for some in keys.values() for key in some})
    )
    clashes = [Clash(claim, [current[key] for key in some if key in current]) for claim, some in keys.items()]
    remark = ""
    if len(claims) > among:
        remark = f"Only the first {among} claims to arrive were checked for conflicts."
    return Conflicts([clash for clash in clashes if clash.standing], remark)


def _mark_knowledge(actor: Actor) -> Hashable:
    """A value that changes with all that decides a claim's conflicts for this person. New turns leave it as it is."""
    shelves = [term_prefix(space, group) for space in list_space_names(actor) for group in NOT_TRANSCRIPT]
    return (
        changes.find_latest(),
        Event.objects.aggregate(last=Max("pk"))["last"],
        Tally.objects.exclude(store=Store.TRANSCRIPT).aggregate(count=Sum("count"))["count"],
        find_mark(shelves),
        closed_spaces(actor),
        private_spaces(),
    )


@lru_cache(1024)
def _find_conflicts(claim: Record, recorded_at: datetime, actor: Actor, mark: Hashable) -> list[int]:
    """The keys of a claim's conflicts. Each takes a search, so they are kept until the mark changes."""
    return [one.pk for one in neighbours.find_conflicts(claim, actor)]
