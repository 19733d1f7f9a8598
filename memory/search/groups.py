"""The parts into which the search index is divided."""

import hashlib
from enum import StrEnum
from functools import lru_cache

from memory.core.records import Store


class StoreGroup(StrEnum):
    """Facts are indexed apart, so that a word stays rare among them however often turns and episodes repeat it."""

    KNOWLEDGE = "knowledge"
    EPISODIC = "episodic"
    TRANSCRIPT = "transcript"


NOT_TRANSCRIPT = (StoreGroup.KNOWLEDGE, StoreGroup.EPISODIC)


def group_of(store: str) -> StoreGroup:
    return StoreGroup(store) if store in (Store.TRANSCRIPT, Store.EPISODIC) else StoreGroup.KNOWLEDGE


@lru_cache(1024)
def term_prefix(space: str, store: str) -> str:
    """Return the prefix of a store's terms in a space.

    Terms carry their agent and group, so a search reads only that part of the index.
    """
    return hashlib.blake2s(f"{group_of(store)} {space}".encode(), digest_size=3).hexdigest()
