from collections.abc import Iterator

from django.db.models import Case, F, JSONField, QuerySet, When

from foundation.accounts.actors import COMMAND_LINE
from foundation.db import scan
from memory.core.cues import list_cues
from memory.core.quoting import quotes_of
from memory.core.records import Store, searchable_texts
from memory.models import Comment, CueSet, Record, TurnAction

AT_ONCE = 25
"""Few, since one text may have millions of characters."""


def read_texts(records: QuerySet[Record]) -> Iterator[tuple[int, str]]:
    """Every text of these records and of their cues, comments and actions, with its record's key, in any order."""
    # A turn's other fields hold no words, and decoding them would be much of the work.
    details = Case(When(store=Store.TRANSCRIPT, then=None), default=F("data"), output_field=JSONField())
    for key, text, data in scan(records.values_list("pk", "text", details), AT_ONCE):
        for one in (
            (*searchable_texts(text, data), *(q["quote"] for q in quotes_of(data))) if data else (text,)
        ):
            yield key, one
    cue_sets = CueSet.objects.filter(record__in=records.values("pk"))
    for key, when, held in scan(cue_sets.values_list("record", "when", "held"), 1000):
        yield from ((key, cue) for cue in list_cues(when, held))
    comments = Comment.objects.filter(record__in=records.values("pk"))
    yield from scan(comments.values_list("record", "text"), 1000)
    actions = TurnAction.objects.visible_to(COMMAND_LINE).filter(turn__in=records.values("pk"))
    for key, *texts in scan(actions.values_list("turn", "input", "description", "error"), 1000):
        yield from ((key, one) for one in texts if one)
