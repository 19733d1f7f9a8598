"""Finding a quote in a text, allowing only for whitespace, Unicode form, quotation marks and Markdown's marks."""

import re
import unicodedata
from functools import lru_cache

MIN_WORDS, MIN_LETTERS, MIN_UNSPACED_LETTERS = 3, 10, 6
_MARKS = dict.fromkeys(
    map(ord, "'\u2018\u2019\u201a\u201b\u201c\u201d\u201e\u201f\u00ab\u00bb\u2039\u203a\u300c\u300d"), '"'
)
_SPACED = "[0-9A-Za-z\u00c0-\u052f]"  # Latin, Greek and Cyrillic.
_INSIDE_WORD = re.compile(f"(?<={_SPACED}){_SPACED}")
_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,]?\d")
_REST_OF_WORD = re.compile(f"(?<={_SPACED})(?:{_SPACED}|['\u2019](?=t))+")
_SENTENCE_END = re.compile(r"(?<=[.!?;。])\s|\n")
# Code, emphasis, escapes and links. A star between digits or spaces is arithmetic, and an inner underscore is a name's.
_INLINE = (
    r"`+|~~|(?<![\d\s*])\*++|(?<!\d)\*++(?=\S)|(?<!\*)\*++(?![\d*])(?<!\s\*)|(?<![\w\\])_++|(?<!\\)_++(?!\w)"
    r"|\\(?=[^\w\s]|_)|\[(?=[^\[\]\n]{1,300}\]\()|\]\([^()\s]{0,2000}\)"
)
_MARKS_OF_MARKDOWN = (
    re.compile(r"(?!)"),
    re.compile(_INLINE),
    re.compile(
        rf"^[ \t]*+(?:```\w*|(?:(?:[-+*]|#{{1,6}}|\d{{1,2}}[.)]|\[[ x]\]) ++|> ?)+)|{_INLINE}", re.MULTILINE
    ),
)


@lru_cache(512)
def _fold(text: str, marks: re.Pattern[str]) -> tuple[str, list[int], list[int]]:
    """The text in one form, and for each character where its cluster begins and ends in the original."""
    hidden = {at for mark in marks.finditer(text) for at in range(*mark.span())}
    ends: list[int] = []
    folded: list[str] = []
    places: list[int] = []
    starts = [at for at, character in enumerate(text) if at == 0 or not unicodedata.combining(character)]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        cluster = text[start:end]
        if start in hidden:
            continue
        if cluster.isspace():
            plain = "" if folded[-1:] == [" "] else " "
        else:  # A superscript keeps its form, or 10² would pass for 102.
            form = unicodedata.normalize(
                "NFD" if unicodedata.category(cluster[0]) == "No" else "NFKD", cluster
            )
            plain = form.translate(_MARKS)
        folded += plain
        places += [start] * len(plain)
        ends += [end] * len(plain)
    return "".join(folded), [*places, len(text)], ends


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Return the start and end of a quote in `text`."""
    for marks in _MARKS_OF_MARKDOWN:
        if place := _locate(quote, text, marks):
            return place if marks is _MARKS_OF_MARKDOWN[0] else _with_marks(text, *place)
    return None


def _locate(quote: str, text: str, marks: re.Pattern[str]) -> tuple[int, int] | None:
    haystack, places, ends = _fold(text, marks)
    whole = _fold(quote, marks)[0].strip()
    for needle in dict.fromkeys([whole, whole.strip('" ')]):
        at = haystack.find(needle) if needle else -1
        while at >= 0:
            after = at + len(needle)
            # Not inside a cluster, or "cafe" would be found in "café".
            is_whole = places[after] != places[after - 1] and (at == 0 or places[at] != places[at - 1])
            # Nor inside a word or a number: "safe" is not in "unsafe". A last word that was cut is completed.
            if (
                is_whole
                and not _INSIDE_WORD.match(haystack, at)
                and not _INSIDE_NUMBER.match(haystack, after)
            ):
                start, end = places[at], ends[after - 1]
                if not _INSIDE_WORD.match(
                    before := text[:start][-9:].rstrip("*`") + text[start], len(before) - 1
                ):
                    return start, rest.end() if (rest := _REST_OF_WORD.match(text, end)) else end
            at = haystack.find(needle, at + 1)
    return None


def _with_marks(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a passage to the marks that open and close it, so that it still renders."""
    return len(text[:start].rstrip("`*_~[")), end + len(re.split(r"[^`*_~]", text[end : end + 9])[0])


def find_sentences(text: str, start: int, end: int) -> str:
    """The whole sentences that a passage is part of, since a quote may leave out their "if" or their "not"."""
    before = _SENTENCE_END.split(text[max(start - 300, 0) : start])[-1]
    is_ended = text[start:end].rstrip("*`_\"')").endswith((".", "!", "?", "。"))
    return before + text[start:end] + ("" if is_ended else _SENTENCE_END.split(text[end : end + 300])[0])


def is_too_short(quote: str) -> bool:
    composed = unicodedata.normalize("NFC", quote)
    words = re.findall(r"[^\W_]+", composed)
    letters = "".join(words)
    unspaced = sum(unicodedata.east_asian_width(c) == "W" or "\u0e00" <= c <= "\u0e7f" for c in letters)
    return unspaced < MIN_UNSPACED_LETTERS and (len(set(words)) < MIN_WORDS or len(letters) < MIN_LETTERS)
