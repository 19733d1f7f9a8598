"""Records, their history, and what they rest on or quote."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, Self

from django.db import models
from django.db.models import Case, Exists, OuterRef, Q, Subquery, Value, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import In
from django.urls import reverse
from django.utils import timezone

from alembic_client.anchors.shapes import MOVED
from alembic_client.copy import Cues
from alembic_client.histories.actions import Action
from alembic_client.names import ERASED
from foundation.db import Sql
from memory.access import Guarded, is_made_from, is_within
from memory.anchors.models import Grounding
from memory.core.honesty import CONFIDENCE_CEILING
from memory.core.quoting import (
    CAUTIONS,
    Backing,
    ClaimQuote,
    backing_of,
    describe_backing,
    describe_role,
    quotes_of,
)
from memory.core.records import (
    INTERPRETATIONS,
    MAX_ID_LENGTH,
    TEXT_KEYS,
    WITHDRAWN,
    EventKind,
    Origin,
    Status,
    Store,
)
from memory.cues.models import CueSet
from memory.projects.models import project_key, project_name
from memory.search.ranking import Fit
from memory.spaces.models import Share

IS_INTERPRETATION = Q(origin__in=[origin.value for origin in INTERPRETATIONS])
MAY_HAVE_BASES = Q(origin__in=[Origin.OBSERVED.value, Origin.PROPOSED.value])


@cache
def _status_columns() -> dict[str, Any]:
    """The columns that `with_status` adds. They are kept, since building them takes longer than most queries."""
    events = Event.objects.filter(record=OuterRef("pk")).order_by("-number")
    current = CurrentStatus.objects.filter(record=OuterRef("pk")).values("status")
    status = Coalesce(Subquery(current), Value(Status.ACTIVE.value), output_field=models.CharField())
    decided = events.exclude(status=Status.SUPERSEDED).exclude(kind=EventKind.RESTORED)[:1]
    # The `||` keeps the planner from the index by status, which it would read whole for each record.
    is_judgement = Sql("{status} || '' IN ('approved', 'pending')", models.BooleanField(), status="status")
    judged = events.filter(is_judgement).exclude(kind=EventKind.RESTORED)[:1]
    cues = CueSet.objects.filter(record=OuterRef("pk"), is_current=True).order_by()
    bases = Basis.objects.in_force().withdrawn().filter(record=OuterRef("pk"))
    moved = Grounding.objects.filter(record=OuterRef("pk"), state__in=MOVED)
    return {
        "status": status,
        "status_by": Subquery(decided.values("author")),
        "corrected_backing": Subquery(judged.values("backing")),
        "project": project_name(),
        "when": Subquery(cues.values("when"), output_field=models.JSONField()),
        "is_pinned": Exists(cues.filter(is_pinned=True)),
        "code_state": Subquery(moved.values("state")),
        "is_outdated": Case(
            When(MAY_HAVE_BASES & Exists(bases), then=True), When(is_overtaken(), then=True), default=False
        ),
    }


def is_overtaken() -> Exists:
    """The condition that a record which quotes a turn was retracted or replaced."""
    return Exists(Citation.objects.filter(turn=OuterRef("pk"), is_outdated=True))


def beyond(projects: Collection[int]) -> Q:
    """The condition that a basis has its source in another project than these."""
    return ~Q(In(project_key("source__"), [0, *projects]))


class RecordQuerySet(Guarded["Record"]):
    def made_from(self, spaces: Collection[str]) -> Q:
        """The condition that a record is in these spaces, or is a write-back with a basis in one."""
        return is_made_from(spaces)

    def in_projects(self, keys: Collection[int] | None) -> Self:
        """The records that are true everywhere or in one of these projects. None asks for all."""
        if keys is None:
            return self
        return self.filter(In(project_key(), [0, *keys]))

    def resting_within(self, keys: Collection[int] | None) -> Self:
        """The records without the write-backs that may repeat another project's records."""
        if keys is None:
            return self
        return self.exclude(
            MAY_HAVE_BASES, Exists(Basis.objects.in_force().filter(beyond(keys), record=OuterRef("pk")))
        )

    def without_handed_over(self) -> Self:
        """The records but for the originals of shared ones, which would show the same words twice."""
        return self.exclude(Exists(Share.objects.filter(original=OuterRef("pk"), is_handover=True)))

    def with_status(self) -> Self:
        """The records with their status, who decided it, their project, their cues and whether they are outdated."""
        return self.annotate(**_status_columns())

    def in_status(self, *statuses: Status) -> Self:
        if Status.ACTIVE in statuses:
            return self.filter(status__in=statuses)
        # Most records are active. The database finds the few others by an index.
        return self.filter(standing__status__in=statuses)


def _any_but(field: str, values: Iterable[str], common: str) -> Q:
    """The condition that a field has any value but the common one. Only with ORs does SQLite use the partial index."""
    return Q(*((field, str(value)) for value in values if value != common), _connector=Q.OR)


class Record(models.Model):
    space = models.CharField(db_column="agent", max_length=64)
    ident = models.CharField(max_length=MAX_ID_LENGTH, help_text="The `id` that users see.")
    store = models.CharField(max_length=10)
    origin = models.CharField(max_length=10)
    at = models.DateTimeField()
    text = models.TextField(help_text="The store's main field: the fact, the decision, and so on.")
    data = models.JSONField(default=dict, help_text="The store's other fields.")
    confidence = models.FloatField(null=True)
    session = models.CharField(max_length=MAX_ID_LENGTH, blank=True)
    source_key = models.CharField(  # noqa: DJ001 (nulls don't collide in the unique constraint)
        max_length=MAX_ID_LENGTH, null=True, help_text="What identifies an imported turn in its source."
    )
    author = models.CharField(max_length=64)
    recorded_at = models.DateTimeField(default=timezone.now)

    claim = models.CharField(max_length=16, null=True, help_text="Equal for facts that say the same.")  # noqa: DJ001

    # These are set by `with_status`.
    status: str
    status_by: str | None = None
    corrected_backing: str | None = None
    """Who stands behind it, if its reviewer said."""
    project = ""
    """Its name. Blank where the record is true everywhere."""
    when: Cues | None = None
    is_pinned = False
    code_state: str | None = None
    """Its anchors' state, if that is changed, gone or unmerged."""
    is_outdated = False
    """A write-back, or an unreviewed proposal, that rests on a withdrawn record. Or a turn that one quotes."""
    best_actions: Sequence[Action] | None = None
    """Of a turn that a search found, those that match best."""
    fit = Fit(None, 0)
    """How well it fits the query that found it."""

    objects = RecordQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["space", "ident"], name="record_id_per_agent"),
            models.UniqueConstraint(fields=["space", "source_key"], name="turn_is_imported_once"),
            models.CheckConstraint(condition=Q(store__in=[s.value for s in Store]), name="record_store"),
            models.CheckConstraint(condition=Q(origin__in=[o.value for o in Origin]), name="record_origin"),
            models.CheckConstraint(
                condition=~IS_INTERPRETATION
                | Q(confidence__isnull=False, confidence__lte=CONFIDENCE_CEILING),
                name="interpretation_stays_uncertain",
            ),
        ]
        indexes = [
            models.Index(fields=["space", "store", "at", "id"], name="record_newest_in_store"),
            models.Index(fields=["at", "id"], name="record_newest"),
            models.Index(fields=["space", "session", "id"], name="record_in_session"),
            # These two leave out imported turns, which are most records, so an import doesn't pay for them.
            models.Index(
                fields=["origin", "at", "id"],
                name="record_by_origin",
                condition=_any_but("origin", Origin, Origin.IMPORTED),
            ),
            models.Index(
                fields=["store", "at", "id"],
                name="record_by_store",
                condition=_any_but("store", Store, Store.TRANSCRIPT),
            ),
            models.Index(fields=["claim"], name="record_by_claim", condition=Q(claim__isnull=False)),
        ]

    def get_absolute_url(self) -> str:
        return reverse("record", args=[self.pk])

    @property
    def same_space(self) -> RecordQuerySet:
        return Record.objects.with_status().filter(space=self.space)

    @property
    def share(self) -> Share | None:
        """The share that made this record, if its words came from another space."""
        return next((one for one in self.shared_from.all() if one.is_copy), None)

    @property
    def handover(self) -> Share | None:
        """The share by which this record gave way to one in another space."""
        return next((one for one in self.shares.all() if one.is_handover), None)

    def find_grounding(self) -> Grounding:
        """The record's anchors and their state, which are blank until it is verified."""
        return self.grounding if hasattr(self, "grounding") else Grounding(record_id=self.pk)

    def find_heir(self) -> "Record":
        """The record that this one was handed over to, through any number of shares, or else itself."""
        record, seen = self, set()  # A log may bring a circle.
        while (share := record.handover) and record.pk not in seen:
            seen.add(record.pk)
            record = Record.objects.with_status().get(pk=share.copy_id)
        return record

    @property
    def is_interpretation(self) -> bool:
        return self.origin in INTERPRETATIONS

    @property
    def provenance(self) -> str:
        """Whose words these are, to stand beside them."""
        if self.is_interpretation:
            whose = "an ADR's own words" if "adr_status" in self.data else "a model's wording"
            return f"{whose}, approved by {self.status_by}" if self.status == Status.APPROVED else whose
        if self.data.get("role"):
            return describe_role(self.data["role"])
        return f"{self.origin} by {self.author}"

    @property
    def is_withdrawn(self) -> bool:
        return self.status in WITHDRAWN

    @property
    def is_erased(self) -> bool:
        return self.text == ERASED and hasattr(self, "erasure")

    @property
    def text_key(self) -> str:
        return TEXT_KEYS[self.store]

    @property
    def model(self) -> str:
        """The model that distilled it."""
        marks = (tag for tag in self.data.get("associations", ()) if tag.startswith("distilled:"))
        return str(next(marks, "")).removeprefix("distilled:")

    @property
    def quotes(self) -> list[ClaimQuote]:
        return quotes_of(self.data)

    @property
    def backing(self) -> Backing | None:
        shown = backing_of(self.data)
        return Backing(self.corrected_backing) if shown and self.corrected_backing else shown

    @property
    def backing_label(self) -> str:
        return describe_backing(self.data, self.corrected_backing)

    @property
    def cautions(self) -> list[str]:
        return [CAUTIONS[name] for name in self.data.get("cautions", ())]

    @cached_property
    def current(self) -> "Record | None":
        """For an outdated turn, what stands in the place of the record that quoted it."""
        quoting = self.same_space.filter(citations__turn=self, citations__is_outdated=True).order_by("-id")
        return next(
            filter(None, (one.find_successor() for one in (quoting if self.is_outdated else ()))), None
        )

    def find_successor(self) -> "Record | None":
        """The record that stands in this one's place now, if all of this one's readers may read it."""
        record: Record | None = self
        seen = set()  # A log may bring a circle.
        while record and record.status == Status.SUPERSEDED and record.pk not in seen:
            seen.add(record.pk)
            if record.handover:
                record = record.find_heir()
            else:
                record = record.same_space.filter(ident=record.events.latest("number").successor).first()
        if not seen or record is None or record.is_withdrawn:
            return None
        return record if record.space == self.space or is_within(self.space, [record.space]) else None

    @property
    def further_evidence(self) -> "list[Citation]":
        """The passages of other turns that say the same, without those that were erased or have moved away."""
        evidence = (one for one in self.citations.all() if one.start is not None)
        return [one for one in evidence if one.turn.space == self.space and not one.turn.is_erased]

    @property
    def details(self) -> list[tuple[str, Any]]:
        return sorted(self.data.items())


class Event(models.Model):
    """A change of a record's status."""

    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="events", db_index=False)
    number = models.PositiveIntegerField(help_text="Its place in the record's history, from 0.")
    status = models.CharField(max_length=10, db_index=True)
    author = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=12, default=EventKind.PLAIN.value, db_default=EventKind.PLAIN.value)
    verdict_at = models.DateTimeField(
        null=True, help_text="That of the verdict it is part of, if not its own."
    )
    reason = models.TextField(blank=True)
    successor = models.CharField(max_length=MAX_ID_LENGTH, blank=True, db_index=True)
    backing = models.CharField(  # noqa: DJ001 (a column that may be null is added without copying the table)
        max_length=10,
        null=True,
        help_text="Of an approval: who stands behind the claim, if the reviewer said.",
    )

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["record", "number"], name="event_place")]

    @property
    def is_restoration(self) -> bool:
        return self.kind == EventKind.RESTORED


class CurrentStatus(models.Model):
    """The status of each record that has events or needs review. It is read only here, and events are its history."""

    record = models.OneToOneField(Record, models.DO_NOTHING, primary_key=True, related_name="standing")
    status = models.CharField(max_length=10)
    at = models.DateTimeField(help_text="The record's.")
    recorded_at = models.DateTimeField(help_text="The record's.")

    class Meta:
        db_table = "memory_standing"
        indexes = [
            models.Index(fields=["status", "at", "record"], name="standing_newest"),
            models.Index(fields=["status", "record", "recorded_at"], name="standing_in_turn"),
        ]


class BasisQuerySet(models.QuerySet["Basis"]):
    def in_force(self) -> Self:
        """The bases that still count. Once a person has approved a proposal, it stands on their word."""
        return self.filter(
            ~Exists(CurrentStatus.objects.filter(record=OuterRef("record"), status=Status.APPROVED))
        )

    def withdrawn(self) -> Self:
        return self.filter(source__standing__status__in=WITHDRAWN)


class Basis(models.Model):
    """A write-back or a proposal rests on a record: its turn saw that record, or a write-back that rests on it.

    Not every such pair has a row. `core/lineage.py` says which do.
    """

    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="bases", db_index=False)
    source = models.ForeignKey(Record, models.DO_NOTHING, related_name="dependants")

    objects = BasisQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["record", "source"], name="basis_once")]


class Citation(models.Model):
    """A record rests on a turn: it quotes the turn or one of its actions, or has a passage of it as evidence.

    A quote's words are part of the record, so that they can be shared without their turn.
    Evidence has no words of its own.
    """

    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="citations", db_index=False)
    turn = models.ForeignKey(Record, models.DO_NOTHING, related_name="cited_by")
    is_quote = models.BooleanField(help_text="The record holds words of the turn, so it is erased with it.")
    is_outdated = models.BooleanField(default=False, help_text="The record was retracted or replaced.")
    start = models.PositiveIntegerField(null=True, help_text="Of evidence, where it starts in the turn.")
    end = models.PositiveIntegerField(null=True)
    model = models.CharField(max_length=200, null=True, help_text="The model that found the evidence.")  # noqa: DJ001

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["record", "turn"], name="turn_is_cited_once")]
        indexes = [models.Index(fields=["turn"], name="citation_outdated", condition=Q(is_outdated=True))]

    @property
    def quote(self) -> str:
        return self.turn.text[self.start : self.end]


class Comment(models.Model):
    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="comments")
    author = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)
    text = models.TextField()

    class Meta:
        ordering = ["id"]


class Tally(models.Model):
    """How many records a store holds, so that no page has to count a million rows."""

    space = models.CharField(db_column="agent", max_length=64)
    store = models.CharField(max_length=10)
    count = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["space", "store"], name="tally_per_store")]
