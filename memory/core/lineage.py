"""Which of a write-back's ancestors are stored as its bases.

A write-back may repeat anything that its turn saw, so it is usable only while all of its ancestors are. To store
them all would take rows by the square of the turns. What is stored instead keeps two things true:

- every ancestor can be reached through bases, so that a withdrawal finds all that descends from it
- if any ancestor is withdrawn, unreviewed or outside a binding, then so is one of the bases themselves
"""

from collections.abc import Collection
from typing import NamedTuple


class Background(NamedTuple):
    """What a turn had before it, and so may repeat in whatever it leaves in memory."""

    seen: Collection[int] = ()
    """The keys of records."""
    typed: Collection[str] = ()
    """What people typed, which may hold secrets."""
    spaces: Collection[str] = ()
    """The private ones that it drew on."""


class Ancestor(NamedTuple):
    key: int
    space: str
    store: str
    is_sound: bool
    """Active or approved."""
    project: int = 0


def one_of_each_kind(ancestors: Collection[Ancestor]) -> set[int]:
    """Return the key of one ancestor of each kind.

    A binding tells records apart only by their space, store and project.
    """
    return set({(one.space, one.store, one.project): one.key for one in sorted(ancestors)}.values())


def choose_bases(seen: Collection[Ancestor], inherited: Collection[Ancestor]) -> set[int]:
    """Return the keys of the records to keep as a write-back's bases.

    `inherited` are the bases of the records that its turn saw.
    """
    every = sorted({*seen, *inherited})
    return {
        *(one.key for one in set(seen) - set(inherited)),
        *one_of_each_kind(every),
        *(one.key for one in every if not one.is_sound),
    }
