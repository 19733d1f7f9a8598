"""Finding a quote in a text, allowing only for whitespace, Unicode form and quotation marks."""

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


@lru_cache(64)
def _fold(text: str) -> tuple[str, list[int]]:
    """The text in one form, and for each character the place where its cluster begins in the original."""
    folded: list[str] = []
    places: list[int] = []
    starts = [at for at, character in enumerate(text) if at == 0 or not unicodedata.combining(character)]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        cluster = text[start:end]
        if cluster.isspace():
            plain = "" if folded[-1:] == [" "] else " "
        else:  # A superscript keeps its form, or 10² would pass for 102.
            form = unicodedata.normalize(
                "NFD" if unicodedata.category(cluster[0]) == "No" else "NFKD", cluster
            )
            plain = form.translate(_MARKS)
        folded += plain
        places += [start] * len(plain)
    return "".join(folded), [*places, len(text)]


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Where the quote stands in `text`, as its start and end."""
    haystack, places = _fold(text)
    whole = _fold(quote)[0].strip()
    for needle in dict.fromkeys([whole, whole.strip('" ')]):
        at = haystack.find(needle) if needle else -1
        while at >= 0:
            end = at + len(needle)
            # Not inside a cluster, or "cafe" would be found in "café".
            if places[end] != places[end - 1] and (at == 0 or places[at] != places[at - 1]):
                start, end = places[at], places[end]
                # Nor inside a word or a number: "safe" is not in "unsafe". A last word that was cut is completed.
                if not _INSIDE_WORD.match(text, start) and not _INSIDE_NUMBER.match(text, end):
                    return start, rest.end() if (rest := _REST_OF_WORD.match(text, end)) else end
            at = haystack.find(needle, at + 1)
    return None


def is_too_short(quote: str) -> bool:
    composed = unicodedata.normalize("NFC", quote)
    words = re.findall(r"[^\W_]+", composed)
    letters = "".join(words)
    unspaced = sum(unicodedata.east_asian_width(c) == "W" or "\u0e00" <= c <= "\u0e7f" for c in letters)
    return unspaced < MIN_UNSPACED_LETTERS and (len(set(words)) < MIN_WORDS or len(letters) < MIN_LETTERS)
