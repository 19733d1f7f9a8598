"""Whether a claim is already written in one of its project's documents."""

import re
from functools import lru_cache
from typing import NamedTuple

from alembic_client.documents.kinds import ADR, INSTRUCTIONS, OTHER, RULE
from alembic_client.terms import content_terms
from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.core.records import Status, Store
from memory.models import Record, Session
from memory.projects.placements import find_keys

SHARE, FEWEST_TERMS, MAX_PASSAGES = 0.7, 3, 2000
_ITEMS = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+#]|\d+\.) )")


class Written(NamedTuple):
    passage: Record
    words: str


@lru_cache(MAX_PASSAGES)
def _list_items(passage: str) -> list[tuple[str, set[str]]]:
    return [(words, content_terms(words)) for words in _ITEMS.split(passage)]


def find_written(claim: Record, actor: Actor) -> Written | None:
    """Return the paragraph or item that has most of a claim's words, in another document than its own."""
    terms = content_terms(claim.text)
    if len(terms) < FEWEST_TERMS:
        return None
    documents = Session.objects.visible_to(actor).filter(
        source__in=[kind.name for kind in (INSTRUCTIONS, RULE, ADR, OTHER)]
    )
    documents = (
        documents.filter(project__in=find_keys([claim.project]))
        if claim.project
        else documents.filter(project=None)
    )
    if not (places := set(documents.exclude(ident=claim.session).values_list("space", "ident"))):
        return None
    passages = (
        Record.objects.visible_to(actor)
        .with_status()
        .in_status(Status.ACTIVE)
        .filter(
            space__in=any_of({space for space, _ in places}),
            session__in=any_of({ident for _, ident in places}),
            store=Store.TRANSCRIPT,
            data__has_key="document",
        )
    )
    found = [
        (len(terms & held), Written(passage, words.strip()))
        for passage in passages.order_by("-id")[:MAX_PASSAGES]
        for words, held in _list_items(passage.text)
    ]
    shared, best = max(found, key=lambda one: one[0], default=(0, None))
    return best if shared >= SHARE * len(terms) else None
