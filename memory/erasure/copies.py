"""Other records that hold erased words. They are someone's own, so whoever erases decides about each."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import chain

from ahocorasick_rs import AhoCorasick
from django.db.models import Case, F, JSONField, When
from typing_extensions import TypedDict

from alembic_client.names import ERASED
from foundation.accounts.actors import COMMAND_LINE
from foundation.db import any_of
from memory import storage
from memory.access import closed_spaces, confine
from memory.core.records import Store, searchable_texts
from memory.erasure.eraser import Eraser
from memory.models import Event, Record, TurnAction
from memory.queries import list_space_names
from memory.shapes import Reference
from memory.spaces.notes import read_notes

MAX_LISTED = 200
RARE, RARE_KEY = 3, 20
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


def find_copies(eraser: Eraser, kept: Collection[int]) -> Copies:
    """Return the records that still hold erased words, besides those that the person chose to keep."""
    copies, mentions = _search(eraser)
    copies.update(_same_turns(eraser), _rewordings(eraser), eraser.spared)
    copies.difference_update(kept)
    mentions = mentions.difference(copies, kept)
    whole, partial = _describe(copies, eraser), _describe(mentions, eraser)
    confine(eraser.job, (space for space, *_ in whole + partial))
    turns = Counter(
        (space, session) for space, _, store, session in whole if session and store == Store.TRANSCRIPT
    )
    whole.sort(key=lambda row: turns[row[0], row[3]])  # So that a copied session crowds out nothing.
    return {
        "copies": [{"agent": space, "id": ident} for space, ident, *_ in whole[:MAX_LISTED]],
        "copies_total": len(whole),
        "sessions": [
            {"agent": space, "id": ident, "turns": count}
            for (space, ident), count in turns.most_common(MAX_LISTED)
            if count > 1
        ],
        "mentions": [{"agent": space, "id": ident} for space, ident, *_ in partial[:MAX_LISTED]],
        "mentions_total": len(partial),
    }


def _describe(keys: set[int], eraser: Eraser) -> list[tuple[str, str, str, str]]:
    standing = Record.objects.visible_to(eraser.job.actor).filter(pk__in=any_of(keys), erasure=None)
    if eraser.expired_in:
        standing = standing.filter(space=eraser.expired_in)
    return list(standing.order_by("id").values_list("space", "ident", "store", "session"))


def _same_turns(eraser: Eraser) -> list[int]:
    keys = eraser.remnants.filter(is_named=True).values("record__source_key")
    same = Record.objects.filter(space__in=list_space_names(COMMAND_LINE), source_key__in=keys, erasure=None)
    return list(same.values_list("pk", flat=True))


def _search(eraser: Eraser) -> tuple[set[int], set[int]]:
    """One reading of every record, for all texts and words at once: those with a whole text, and with a rare word."""
    is_one_record = len(eraser.named) == 1
    words = list(set(_TELLING_WORD.findall(" ".join(eraser.words).lower())))
    # What looks like a key matters however far it has spread, unless it is one of a whole session's many hashes.
    most = [
        RARE if not re.search(r"\d", word) else sys.maxsize if is_one_record else RARE_KEY for word in words
    ]
    search, copies = AhoCorasick(words), set()
    holders: dict[int, set[int]] = defaultdict(set)
    notes = read_notes(Record.objects.all(), closed_spaces(eraser.job.actor))
    for key, said in chain(_every_record(), notes):
        if any(is_one_record or is_no_small_talk(text) for text in eraser.whole_texts_in(said)):
            copies.add(key)
            continue
        for number, _, _ in search.find_matches_as_indexes(said.lower(), overlapping=True):
            if len(holders[number]) <= most[number]:
                holders[number].add(key)
    return copies, {key for number, keys in holders.items() if len(keys) <= most[number] for key in keys}


def is_no_small_talk(text: str) -> bool:
    return len(text.split(maxsplit=MIN_WORDS_IN_A_SESSION)) >= MIN_WORDS_IN_A_SESSION or bool(
        _TELLING_WORD.search(text)
    )


def _every_record() -> Iterator[tuple[int, str]]:
    # A turn's other fields hold no words, and decoding them would be most of the work.
    details = Case(When(store=Store.TRANSCRIPT, then=None), default=F("data"), output_field=JSONField())
    rows = Record.objects.exclude(text=ERASED).order_by("pk").values_list("pk", "text", details)
    last = 0
    while batch := list(rows.filter(pk__gt=last)[:2000]):
        for last, text, data in batch:
            yield last, "\n".join(searchable_texts(text, data)) if data else text
    actions = TurnAction.objects.visible_to(COMMAND_LINE).order_by("pk")
    last = 0
    while done := list(
        actions.filter(pk__gt=last).values_list("pk", "turn", "input", "description", "error")[:2000]
    ):
        yield from ((turn, "\n".join(texts)) for _, turn, *texts in done)
        last = done[-1][0]


def _rewordings(eraser: Eraser) -> Iterator[int]:
    replaced = Event.objects.filter(record__remnant__job=eraser.job).exclude(successor="")
    for space, ident in replaced.values_list("record__space", "successor"):
        yield from (one.pk for one in storage.find_stored(space, [ident]).values() if eraser.taints(one.text))
