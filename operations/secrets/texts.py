from collections.abc import Collection, Iterator

from django.db.models import Case, F, JSONField, QuerySet, When

from foundation.accounts.actors import COMMAND_LINE
from foundation.db import scan
from memory.core.quoting import quotes_of
from memory.core.records import Store, searchable_texts
from memory.models import Record, TurnAction
from memory.spaces.notes import read_notes

AT_ONCE = 25
"""Few, since one text may have millions of characters."""


def read_texts(records: QuerySet[Record], closed: Collection[str]) -> Iterator[tuple[int, str]]:
    """Every text of these records and of their notes and actions, with its record's key, in any order."""
    # A turn's other fields hold no words, and decoding them would be much of the work.
    details = Case(When(store=Store.TRANSCRIPT, then=None), default=F("data"), output_field=JSONField())
    for key, text, data in scan(records.values_list("pk", "text", details), AT_ONCE):
        for one in (
            (*searchable_texts(text, data), *(q["quote"] for q in quotes_of(data))) if data else (text,)
        ):
            yield key, one
    yield from read_notes(records, closed)
    actions = TurnAction.objects.visible_to(COMMAND_LINE).filter(turn__in=records.values("pk"))
    for key, *texts in scan(actions.values_list("turn", "input", "description", "error"), 1000):
        yield from ((key, one) for one in texts if one)
