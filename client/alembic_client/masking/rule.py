"""What a rule is, and the pieces that rules' patterns share."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property

Found = re.Match[str]
Span = tuple[int, int]
Locate = Callable[[Found], Iterable[Span]]

BLANK = "\0"
"""What the rules see in the place of each character of an earlier mask."""
LONG_RUN = "\1"
"""The hint that stands for the start of 32 letters and digits in a row."""
# A word's start, also after an escape: \n in pasted JSON, %3D in a URL, or a terminal's colour code.
START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=[0-9\[]m))"
QUOTE = r"(?:\\?[\"'`])"
LINE_END = r"(?:\r?\n|\\n)"
_QUOTED = r"(?:(?<=\w)''(?=\w)|(?!(?P=quote))(?:\\[\"'\\]|[^\n])){1,5000}+"
LITERAL = rf"(?P<quote>{QUOTE})(?P<secret>{_QUOTED})(?P=quote)"


def value(bare: str = r"(?:(?!\\[n\"])[^\s\"'`]){1,5000}+") -> str:
    """A pattern for a value in quotes, or else one that matches `bare`."""
    return rf"(?P<quote>{QUOTE})?(?P<secret>(?(quote){_QUOTED}|{bare}))(?(quote)(?P=quote))"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use, since most commands mask little or nothing."""
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


class MaskRule:
    """A rule that finds one kind of secret.

    Its pattern is tried only where one of its lowercase hints begins. `locate` says what to mask of a match.
    """

    def __init__(self, kind: str, hints: str, pattern: str, locate: Locate) -> None:
        self.kind, self.locate, self._pattern = kind, locate, pattern
        self.hints: Sequence[str] = hints.split("|")

    @cached_property
    def match(self) -> Callable[[str, int], Found | None]:
        return compiled(self._pattern).match


def where(accepts: Callable[[Found], object]) -> Locate:
    """Return a locator that gives the group `secret`, if the match passes."""
    return lambda found: [found.span("secret")] if accepts(found) else []


def when(accepts: Callable[[str], object]) -> Locate:
    """Return a locator that gives the group `secret`, if its text passes."""
    return where(lambda found: accepts(found["secret"]))


def behind(found: Found, pattern: str, reach: int = 60) -> Found | None:
    """A match of `pattern` that ends where `found` starts."""
    return compiled(rf"(?:{pattern})\Z").search(found.string, max(0, found.start() - reach), found.start())


def ahead(found: Found, pattern: str) -> Found | None:
    return compiled(pattern).match(found.string, found.end())


def earlier(pattern: str, locate: Locate, reach: int = 200) -> Locate:
    """Return a locator for a secret that stands before the words that give it away."""
    return lambda found: locate(lead) if (lead := behind(found, pattern, reach)) else []


def each(pattern: str, locate: Locate) -> Locate:
    """Return a locator for the several secrets that the group `part` may hold."""
    return lambda found: [
        span for one in compiled(pattern).finditer(found.string, *found.span("part")) for span in locate(one)
    ]
