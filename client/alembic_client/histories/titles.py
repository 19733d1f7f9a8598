"""A title for a session whose source gives none. It is always the start of a turn, which is how erasure knows it."""

import re
from collections.abc import Iterable
from itertools import islice

from alembic_client.text import shorten

OPENING_TURNS = 40
_LENGTH = 100
_HEADING = re.compile(r"#{1,3} +(\S.*)")


def is_weak(title: str) -> bool:
    """Say whether a prompt says as little as "yes, go on". Scripts without spaces say as much in eight letters."""
    return (
        len(title.split(maxsplit=3)) < 4
        and sum(letter > "\u0e00" and letter.isalpha() for letter in title) < 8
    )


def choose_opening(turns: Iterable[tuple[str, str]]) -> str:
    """Return the heading of an opening plan, or the first prompt that says something, or else such a reply."""
    early = list(islice(turns, OPENING_TURNS))
    if (
        early
        and early[0][0] == "assistant"
        and (heading := _HEADING.match(early[0][1]))
        and " " in heading[1]
    ):
        return shorten(heading[1], _LENGTH)
    early.sort(key=lambda turn: turn[0] != "user")
    openings = (shorten(text[:1000], _LENGTH) for _, text in early)
    return next((one for one in openings if not is_weak(one)), shorten(early[0][1], _LENGTH) if early else "")


def is_opening_of(title: str, text: str) -> bool:
    opening, start = title.removesuffix("…"), " ".join(text[:2000].split())
    return bool(opening) and (start.startswith(opening) or start.lstrip("# ").startswith(opening))
