"""Which turns each record quotes, so that what was retracted or replaced doesn't come back through them."""

from collections.abc import Collection, Sequence

from django.db.models import Exists, OuterRef, Subquery

from foundation.db import any_of
from memory.core.quoting import quotes_of
from memory.core.records import EDIT_UNDONE, EDITED, REPEATED, SHARED_PREFIX, Draft, Status, Store
from memory.models import Citation, Event, Record


def cite(keyed: Sequence[tuple[int, Draft]]) -> None:
    """For records that have just been stored. A shared copy's turns are in another space."""
    rows = []
    for key, draft in keyed:
        if "source" in draft.data and not draft.ident.startswith(SHARED_PREFIX):
            sources = [quote["source"] for quote in quotes_of(draft.data)]
            turns = Record.objects.filter(agent=draft.agent, ident__in=sources).values_list("pk", "store")
            rows += [
                Citation(record_id=key, turn_id=pk, is_quote=True)
                for pk, store in turns
                if store == Store.TRANSCRIPT
            ]
    Citation.objects.bulk_create(rows)


def add_evidence(record: Record, turn: Record, start: int, end: int, model: str) -> bool:
    """False if the record has that turn already."""
    if not record.citations.get_or_create(turn=turn, defaults={"is_quote": False})[1]:
        return False
    record.evidence.get_or_create(turn=turn, defaults={"start": start, "end": end, "model": model})
    follow_statuses([record.pk])
    return True


def remove_evidence(record: Record, turns: Collection[int]) -> None:
    record.evidence.filter(turn__in=turns).delete()
    record.citations.filter(turn__in=turns, is_quote=False).delete()


def follow_statuses(keys: Collection[int]) -> None:
    """After these records got events. One that gave way to the same claim in other words outdates nothing."""
    last = Event.objects.filter(record=OuterRef("record")).order_by("-number").values("number")[:1]
    ending = Event.objects.filter(
        record=OuterRef("record"), number=Subquery(last), status__in=(Status.RETRACTED, Status.SUPERSEDED)
    )
    cited = Citation.objects.filter(record__in=any_of(keys))
    if cited.exists():
        cited.update(is_outdated=Exists(ending.exclude(reason__in=(EDITED, EDIT_UNDONE, REPEATED))))
