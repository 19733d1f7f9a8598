"""Which turns each record quotes, so that what was retracted or replaced doesn't come back through them."""

from collections.abc import Collection, Sequence

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from foundation.db import any_of
from memory.core.quoting import quotes_of
from memory.core.records import SHARED_PREFIX, Draft, EventKind, Origin, Status, Store
from memory.models import Citation, Event, Record
from memory.spaces.models import Share

# A record that ended in one of these ways gave way to the same claim, so it outdates nothing.
_SAME_CLAIM = (EventKind.EDITED, EventKind.EDIT_UNDONE, EventKind.REPEATED, EventKind.HANDED_OVER)


def cite(keyed: Sequence[tuple[int, Draft]]) -> None:
    """Link new records to the turns that they quote. A shared copy's turns are in another space."""
    rows = []
    for key, draft in keyed:
        is_copy = draft.ident.startswith(SHARED_PREFIX) and not draft.session
        if "source" in draft.data and not is_copy:
            sources = [quote["source"] for quote in quotes_of(draft.data)]
            turns = Record.objects.filter(space=draft.space, ident__in=sources).values_list("pk", "store")
            rows += [
                Citation(record_id=key, turn_id=pk, is_quote=True)
                for pk, store in turns
                if store == Store.TRANSCRIPT
            ]
    Citation.objects.bulk_create(rows)


def add_evidence(record: Record, turn: Record, start: int, end: int, model: str) -> bool:
    """Give a record a passage of a turn as evidence. Returns False if it cites that turn already."""
    passage = {"is_quote": False, "start": start, "end": end, "model": model}
    if not record.citations.get_or_create(turn=turn, defaults=passage)[1]:
        return False
    follow_statuses([record.pk])
    return True


def remove_evidence(record: Record, turns: Collection[int]) -> None:
    record.citations.filter(turn__in=turns, is_quote=False).delete()


def follow_statuses(keys: Collection[int]) -> None:
    """Mark the turns that these records cite as outdated or not, after the records got events.

    The turns of a record that was handed over go by the record that stands in its place.
    """
    cited = Citation.objects.filter(record__in=any_of(keys))
    if cited.exists():
        cited.update(is_outdated=Exists(_list_endings().filter(record=OuterRef("record"))))
    for original in _list_handed_over(keys):
        heir = original.find_heir()
        is_outdated = _list_endings().filter(record=_find_wording(heir) or heir).exists()
        original.citations.update(is_outdated=is_outdated)


def _find_wording(claim: Record) -> Record | None:
    """A reviewer's wording that has taken the claim's place."""
    last = claim.events.last()
    if last is None or last.kind != EventKind.EDITED:
        return None
    return claim.same_space.filter(ident=last.successor).first()


def _list_endings() -> QuerySet[Event]:
    """The latest events that retracted or replaced a claim."""
    last = Event.objects.filter(record=OuterRef("record")).order_by("-number").values("number")[:1]
    endings = Event.objects.filter(number=Subquery(last), status__in=(Status.RETRACTED, Status.SUPERSEDED))
    return endings.exclude(kind__in=_SAME_CLAIM)


def _list_handed_over(keys: Collection[int]) -> QuerySet[Record]:
    """Those of the records that were handed over, and all that were handed over to one of them."""
    handovers = Share.objects.filter(is_handover=True).values_list("original", flat=True)
    found = set(handovers.filter(original__in=any_of(keys)))
    wordings = Record.objects.filter(pk__in=any_of(keys), origin=Origin.WRITTEN).values("ident")
    edits = Event.objects.filter(kind=EventKind.EDITED, successor__in=wordings)
    heirs = {*keys, *edits.values_list("record", flat=True)}
    while heirs := set(handovers.filter(copy__in=any_of(heirs))) - found:
        found |= heirs
    return Record.objects.filter(pk__in=found)
