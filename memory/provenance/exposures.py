"""Who saw which record. Withdrawal, erasure and the door for reads all go by this table."""

from collections.abc import Iterable
from itertools import zip_longest

from django.db.models import Model, QuerySet
from more_itertools import flatten

from alembic_client.answers import Use
from foundation.accounts.actors import Actor
from foundation.jobs.models import Job
from memory.access import private_spaces
from memory.models import Basis, Exposure, Record
from memory.provenance import uses


def expose(records: Iterable[int], lines: Iterable[int] = (), **viewer: Model) -> None:
    """Note that these records were shown to a model.

    `viewer` is one of `run`, `segment`, `message` and `coding_session`.
    """
    Exposure.objects.bulk_create(
        Exposure(record_id=key, line=line, **viewer) for key, line in zip_longest(records, lines)
    )


def count_uses(record: Record) -> dict[str, int]:
    """Count how often a record was given to a model: in all, to coding agents, and as a stop."""
    to_agents = uses.count_by_use([record.pk])[record.pk]
    stops, repeats = to_agents[Use.STOP], to_agents.pop(Use.REPEAT, 0)
    counts = {"all": record.exposures.filter(coding_session=None).count() + to_agents.total()}
    counts["coding_agents"] = to_agents.total()
    return counts | {"stops": stops, "repeats": repeats} if stops else counts


def list_exposures(records: QuerySet[Record]) -> QuerySet[Exposure]:
    return Exposure.objects.filter(record__in=records.order_by().values("pk")).order_by()


def list_seen(actor: Actor, **viewer: Model) -> QuerySet[Record]:
    """Return the records that were shown to a viewer, in the order that they were shown."""
    shown = {f"exposures__{name}": one for name, one in viewer.items()}
    return Record.objects.visible_to(actor).with_status().filter(**shown).order_by("exposures__id")


def list_seen_by(job: Job) -> set[int]:
    """The keys of the records that a run, or a chat's first turn, saw at any of its steps."""
    viewers = ("run__job", "segment__conversation__turns__job", "message__turn__job")
    return {
        key
        for one in viewers
        for key in Exposure.objects.filter(**{one: job}).values_list("record", flat=True)
    }


def list_private(exposures: QuerySet[Exposure]) -> list[str]:
    """The private spaces that a run or a chat drew on, whose common members alone may read it."""
    if not (private := private_spaces()):
        return []
    names = set(flatten(exposures.order_by().values_list("record__space", "left_space").distinct()))
    bases = Basis.objects.in_force().filter(record__in=exposures.values("record"))
    return sorted(private & (names | set(bases.values_list("source__space", flat=True))))
