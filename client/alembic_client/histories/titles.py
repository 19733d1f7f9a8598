"""A title for a session whose source gives none. It is made from one turn alone, which is how erasure knows it."""

import re
from collections.abc import Iterable
from itertools import islice

from alembic_client.text import shorten

OPENING_TURNS = 40
_LENGTH = 100
_HEADING = re.compile(r"#{1,3} +(\S.*)")
_READ = 1000
_PREAMBLE = re.compile(
    r"(?:(?:(?:hi|hey|hello|ok|okay|so|alright|thanks|great|question)[,.:!]|ok|okay|please,?"
    r"|(?:can|could|would|will) you|i(?:['\u2019]d| would) like (?:you )?to|i (?:want|need) (?:you )?to"
    r"|let['\u2019]?s|help me(?: to)?) )+",
    re.IGNORECASE,
)
_LINK = re.compile(r"https?://[^\s/]+/[^\s/]+/([^\s/]+)/(?:-/)?(?:pull|issues|merge_requests)/(\d+)[^\s,;)]*")
_LONG_PATH = re.compile(r"(?<!\S)(?:~|[A-Za-z]:)?(?:[/\\][^\s/\\]+){3,}[/\\]([^\s/\\]+)")
_BREAK = re.compile(r"(?<!e\.g)(?<!i\.e)[.?!] |,? (?:and )?(?:can|could) you |,? and then ")
_SHORTEST_CLAUSE = 35


def is_weak(title: str) -> bool:
    """Say whether a prompt says as little as "yes, go on". Scripts without spaces say as much in eight letters."""
    return (
        len(title.split(maxsplit=3)) < 4
        and sum(letter > "\u0e00" and letter.isalpha() for letter in title) < 8
    )


def make_title(text: str) -> str:
    """Return what a turn asks for, without its courtesies, and with a link or a long path cut to what it names."""
    words = " ".join(text[:_READ].split())
    if (preamble := _PREAMBLE.match(words)) and not is_weak(asked := words[preamble.end() :]):
        words = asked.removesuffix("?").rstrip()
        if words.partition(" ")[0].isalpha():
            words = words[0].upper() + words[1:]
    words = _LONG_PATH.sub(r"\1", _LINK.sub(r"\1#\2", words))
    if len(words) > _LENGTH and (end := _BREAK.search(words, _SHORTEST_CLAUSE, _LENGTH)):
        return words[: end.start()]
    return shorten(words, _LENGTH)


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
    openings = (make_title(text) for _, text in early)
    return next((one for one in openings if not is_weak(one)), shorten(early[0][1], _LENGTH) if early else "")


def is_opening_of(title: str, text: str) -> bool:
    """Say whether a title was made from this turn, now or by an earlier release, which took its start."""
    if title and title == make_title(text):
        return True
    opening, start = title.removesuffix("…"), " ".join(text[:2000].split())
    return bool(opening) and (start.startswith(opening) or start.lstrip("# ").startswith(opening))
