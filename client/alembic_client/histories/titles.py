"""A title for a session whose source gives none. It is always the start of a turn, which is how erasure knows it."""

from collections.abc import Iterable
from itertools import islice

from alembic_client.text import shorten

OPENING_TURNS = 40
_LENGTH = 100


def is_weak(title: str) -> bool:
    """Say whether a prompt says as little as "yes, go on". Scripts without spaces say as much in eight letters."""
    return (
        len(title.split(maxsplit=3)) < 4
        and sum(letter > "\u0e00" and letter.isalpha() for letter in title) < 8
    )


def choose_opening(turns: Iterable[tuple[str, str]]) -> str:
    """Return the first prompt that says something, or else the first reply that does."""
    early = sorted(islice(turns, OPENING_TURNS), key=lambda turn: turn[0] != "user")
    openings = (shorten(text[:1000], _LENGTH) for _, text in early)
    return next((one for one in openings if not is_weak(one)), shorten(early[0][1], _LENGTH) if early else "")


def is_opening_of(title: str, text: str) -> bool:
    return bool(opening := title.removesuffix("…")) and " ".join(text[:2000].split()).startswith(opening)
