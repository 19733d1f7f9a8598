"""What write-backs rest on, so that what was withdrawn or unbound doesn't come back through them."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from more_itertools import chunked

from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.access import memory_lock
from memory.core.lineage import Ancestor, choose_bases, one_of_each_kind
from memory.core.records import WITHDRAWN, Status
from memory.models import Basis, Record, RecordQuerySet
from memory.projects.models import project_key

Name = tuple[str, str]
"""A record's agent and id."""

SOUND = (Status.ACTIVE, Status.APPROVED)

_MARK_DESCENDANTS = """
    INSERT INTO memory_basis (record_id, source_id)
    WITH RECURSIVE descendant (id) AS (
        SELECT record_id FROM memory_basis WHERE source_id IN ({sources})
        UNION SELECT record_id FROM memory_basis JOIN descendant ON source_id = descendant.id
    )
    SELECT id, %s FROM descendant WHERE true ON CONFLICT DO NOTHING
"""


def note_bases(record: Record, seen: Collection[int]) -> None:
    """Store what a new write-back or proposal rests on, given the keys of the records that its turn saw."""
    if not seen:
        return
    with memory_lock():
        inherited = Basis.objects.in_force().filter(record__in=any_of(seen)).values("source")
        chosen = choose_bases(_ancestors(any_of(seen)), _ancestors(inherited))
        Basis.objects.bulk_create(Basis(record=record, source_id=key) for key in chosen)


def _ancestors(keys: Any) -> list[Ancestor]:
    rows = Record.objects.filter(pk__in=keys).values_list(
        "pk", "space", "store", "standing__status", project_key()
    )
    return [
        Ancestor(pk, space, store, status in (None, *SOUND), project)
        for pk, space, store, status, project in rows
    ]


def renew_bases(changed: QuerySet[Record]) -> None:
    """Choose bases again for the descendants of records that changed space or project.

    Such records no longer stand for the ancestors that they were like.
    """
    with memory_lock():
        descendants: set[int] = set()
        found = set(
            Basis.objects.filter(source__in=changed.order_by().values("pk")).values_list("record", flat=True)
        )
        while fresh := found - descendants:
            descendants |= fresh
            found = set(Basis.objects.filter(source__in=any_of(fresh)).values_list("record", flat=True))
        for key in sorted(descendants):  # Ancestors first.
            own = Basis.objects.filter(record=key).values("source")
            inherited = Basis.objects.in_force().filter(record__in=own).values("source")
            rows = [Basis(record_id=key, source_id=one) for one in one_of_each_kind(_ancestors(inherited))]
            Basis.objects.bulk_create(rows, ignore_conflicts=True)


def restore_bases(pairs: Sequence[tuple[Name, Name]]) -> None:
    """Store the bases from a log.

    Each pair is a write-back and one of its bases. Records that aren't stored are passed over.
    """
    for some in chunked(pairs, 5000):
        names = {name for pair in some for name in pair}
        records = Record.objects.filter(
            space__in={space for space, _ in names}, ident__in=any_of(i for _, i in names)
        )
        keys = {(space, ident): key for space, ident, key in records.values_list("space", "ident", "pk")}
        rows = [
            Basis(record_id=keys[one], source_id=keys[basis])
            for one, basis in some
            if {one, basis} <= keys.keys()
        ]
        Basis.objects.bulk_create(rows, ignore_conflicts=True)
    if pairs:  # What stood when the log was written may have been withdrawn here.
        unsound = Basis.objects.filter(source__standing__status__in=(*WITHDRAWN, Status.PENDING))
        for key in set(unsound.values_list("source", flat=True)):
            mark_descendants([key])


def mark_descendants(keys: Collection[int]) -> None:
    """Mark the records that rest on these.

    Call this when a record stops being sound. It becomes a basis of all that descend from it.

    Records that go together and for good, as in an erasure, may be given together. One then stands for them all.
    """
    with memory_lock(), connection.cursor() as cursor:
        sources = any_of(keys)
        if cause := Basis.objects.filter(source__in=sources).values_list("source", flat=True).first():
            cursor.execute(_MARK_DESCENDANTS.format(sources=sources.sql), [*sources.params, cause])


def list_outdated_by(record: Record, actor: Actor) -> RecordQuerySet:
    """The write-backs and unreviewed proposals that stay out because this record was withdrawn, newest first."""
    keys = Basis.objects.in_force().filter(source=record).values("record")
    dependants = Record.objects.visible_to(actor).with_status().filter(pk__in=keys).order_by("-id")
    return dependants if record.is_withdrawn else dependants.none()


def list_withdrawn_bases(record: Record, actor: Actor) -> RecordQuerySet:
    keys = Basis.objects.in_force().withdrawn().filter(record=record).values("source")
    return Record.objects.visible_to(actor).with_status().filter(pk__in=keys).order_by("id")
