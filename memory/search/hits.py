"""How a search's results are shown: together by session, and with a word when none is close."""

from collections.abc import Iterable, Sequence

from more_itertools import chunked, map_reduce

from memory.core.records import Store
from memory.models import Record

_GROUPED_WITHIN = 10
NOTHING_CLOSE = (
    "Nothing is clearly close. These nearest results may be unrelated, or may answer in other words."
)


def is_nothing_close(found: Sequence[Record]) -> bool:
    return bool(found) and all(record.fit.is_weak for record in found)


def group_by_session(found: Iterable[Record]) -> list[list[Record]]:
    """Gather each session's turns at the place of its best one. Any other record stands alone.

    Each ten results are grouped apart, or one long session would push the second best result off the screen.
    """

    def key(record: Record) -> object:
        return (
            (record.space, record.session)
            if record.store == Store.TRANSCRIPT and record.session
            else record.pk
        )

    return [group for some in chunked(found, _GROUPED_WITHIN) for group in map_reduce(some, key).values()]
