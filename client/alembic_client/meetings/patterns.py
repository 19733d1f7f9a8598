"""Patterns that compile on first use, and the folded text that they are written for."""

import re
import unicodedata
from functools import cache, cached_property


class Pattern:
    """The server imports this package at start-up, so nothing is compiled until notes are asked for."""

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def re(self) -> re.Pattern[str]:
        return re.compile(self._source)


def any_of(phrases: str) -> str:
    """Return a pattern for any of these alternatives, which are written with spaces between them.

    `_` is a space inside one.
    """
    return "(?:" + "|".join(phrases.split()).replace("_", " ") + ")"


def words(phrases: str) -> Pattern:
    return Pattern(rf"\b{any_of(phrases)}\b")


@cache
def _plain_letters() -> dict[int, str]:
    letters = (code for code in range(0x41, 0x530) if chr(code).isalpha())
    table = {code: unicodedata.normalize("NFD", chr(code))[0].lower()[0] for code in letters}
    return table | dict.fromkeys(map(ord, "\u2018\u2019\u02bc\u00b4`"), "'") | {0x2013: "-", 0x2014: "-"}


def fold(text: str) -> str:
    """Return a text in lowercase and without accents.

    The length is kept, so a match's offsets also fit the original.
    """
    return text.translate(_plain_letters())
