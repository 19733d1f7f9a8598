"""Other records that hold erased words. They are someone's own, so the admin decides about each."""

import re
from collections import Counter
from collections.abc import Iterator
from heapq import nlargest

from typing_extensions import TypedDict

from foundation.core.batches import batched
from foundation.db import any_of
from memory import index, storage
from memory.core.records import Store, searchable_texts
from memory.core.terms import content_terms, term_prefix
from memory.erasure.recognising import MIN_LITERAL, Eraser
from memory.models import Event, Record, Tally
from memory.reading import list_agents
from memory.shapes import Reference

MAX_LISTED = 200
RARE = 3
# In a whole session, a shorter turn such as "Please go on" is what anyone might say.
MIN_WORDS_IN_A_SESSION = 6
_TELLING_WORD = re.compile(r"\b(?:\w{10,}|(?=\w{0,9}\d)(?=\w{0,9}[^\W\d])\w{8,})")


class CopiedSession(Reference):
    turns: int


class Copies(TypedDict):
    copies: list[Reference]
    """They hold a whole erased text, or are a reviewer's wording of one."""
    copies_total: int
    sessions: list[CopiedSession]
    """Those with several such turns, as when one history was imported under two agents."""
    mentions: list[Reference]
    """They hold a long word of the erased text that few records have."""
    mentions_total: int


def find_copies(eraser: Eraser) -> Copies:
    """Call it once the erased records have left the index."""
    prefixes = sorted({term_prefix(*shelf) for shelf in Tally.objects.values_list("agent", "store")})
    copies = {*_same_turns(eraser), *_holders_of_texts(eraser, prefixes), *_rewordings(eraser)}
    mentions = set(_holders_of_rare_words(eraser, prefixes)) - copies
    whole, partial = _describe(copies), _describe(mentions)
    turns = Counter(
        (agent, session) for agent, _, store, session in whole if session and store == Store.TRANSCRIPT
    )
    whole.sort(key=lambda row: turns[row[0], row[3]])  # So that a copied session crowds out nothing.
    return {
        "copies": [{"agent": agent, "id": ident} for agent, ident, *_ in whole[:MAX_LISTED]],
        "copies_total": len(whole),
        "sessions": [
            {"agent": agent, "id": ident, "turns": count}
            for (agent, ident), count in turns.most_common(MAX_LISTED)
            if count > 1
        ],
        "mentions": [{"agent": agent, "id": ident} for agent, ident, *_ in partial[:MAX_LISTED]],
        "mentions_total": len(partial),
    }


def _describe(keys: set[int]) -> list[tuple[str, str, str, str]]:
    standing = Record.objects.filter(pk__in=any_of(keys) if keys else (), erasure=None).order_by("id")
    return list(standing.values_list("agent", "ident", "store", "session"))


def _same_turns(eraser: Eraser) -> list[int]:
    keys = eraser.remnants.filter(is_named=True).values("record__source_key")
    same = Record.objects.filter(agent__in=list_agents(), source_key__in=keys, erasure=None)
    return list(same.values_list("pk", flat=True))


def _holders_of_texts(eraser: Eraser, prefixes: list[str]) -> Iterator[int]:
    least = MIN_WORDS_IN_A_SESSION if len(eraser.named) > 1 else 1
    texts = (
        text
        for text in eraser.texts
        if len(text) >= MIN_LITERAL
        and (len(text.split(maxsplit=least)) >= least or _TELLING_WORD.search(text))
    )
    for some in batched(texts, storage.BATCH):
        # The index finds who has a text's longest words, and only those few are read.
        asked = [
            content_terms(" ".join(nlargest(6, text.split(maxsplit=200)[:200], key=len))) for text in some
        ]
        found = index.find_holding_all(prefixes, asked)
        keys = {key for holders in found for key in holders}
        rows = Record.objects.filter(pk__in=any_of(keys) if keys else ()).values_list("pk", "text", "data")
        said = {key: "\n".join(searchable_texts(text, data)) for key, text, data in rows}
        for text, holders in zip(some, found, strict=True):
            yield from (key for key in holders if text in said[key])


def _rewordings(eraser: Eraser) -> Iterator[int]:
    replaced = Event.objects.filter(record__remnant__job=eraser.job).exclude(successor="")
    for agent, ident in replaced.values_list("record__agent", "successor"):
        yield from (one.pk for one in storage.find_stored(agent, [ident]).values() if eraser.taints(one.text))


def _holders_of_rare_words(eraser: Eraser, prefixes: list[str]) -> Iterator[int]:
    words = set(_TELLING_WORD.findall(" ".join(eraser.words)))
    for some in batched(words, storage.BATCH):
        for holders in index.find_holding_all(prefixes, list(map(content_terms, some)), limit=RARE + 1):
            yield from holders if len(holders) <= RARE else ()
