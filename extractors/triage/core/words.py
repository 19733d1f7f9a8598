"""Words without case, accents or apostrophes, and which of them a negation governs."""

import re
import unicodedata
from collections.abc import Sequence

WORD = re.compile(r"\w[\w\u0300-\u036f]*+(?:['\u2019.]\w[\w\u0300-\u036f]*+)*+|[?!.,;:]")
_DROPPED = re.compile("['\u2019\u0300-\u036f]")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NEGATIONS = _set(
    "not no never without neither nor isnt arent wasnt werent dont doesnt didnt wont hasnt havent non "
    "nao nunca sem nem nenhum nenhuma jamais"
)
# A negation reaches over these, as in "not really a bug", and stops at any other word.
_BRIDGES = _set(
    "a an the any really actually even longer more necessarily be been is it its this that i we think "
    "believe cause causes see get have throw show need want report reporting asking requesting for related "
    "to about very at all known "
    "e um uma o ha houve da deu tem mais se trata de acho que seja isso isto causa gera ocorre aparece "
    "problema questao muito bem qualquer estou esta pedindo"
)
_ENGLISH = _set("the is and to of it when in on with not this i there but")
_PORTUGUESE = _set("o de que nao um uma para com ao em na da erro quando esta os ou por falha e")


def fold(word: str) -> str:
    if word.isascii():
        return word.lower().replace("'", "")
    # Normalising is quadratic in a run of combining marks, and no phrase has a word this long.
    return _DROPPED.sub("", unicodedata.normalize("NFD", word[:64].casefold()))


def is_portuguese(words: Sequence[str]) -> bool:
    return sum(word in _PORTUGUESE for word in words) > sum(word in _ENGLISH for word in words)


def negated(words: Sequence[str]) -> dict[int, int]:
    """The place of each denied word, and of its negation. "No crash or error" denies both nouns."""
    if _NEGATIONS.isdisjoint(words):
        return {}
    negations = _NEGATIONS - {"no"} if is_portuguese(words) else _NEGATIONS  # There, "no" means "in the".
    places: dict[int, int] = {}
    reach, negation = False, 0
    for place, word in enumerate(words):
        if word in negations:
            reach, negation = True, place
        elif reach:
            places[place] = negation
            reach = word in _BRIDGES
        elif word in ("or", "ou") and (place - 1 in places or place - 2 in places):
            reach = True
    return places
