"""Text as search terms. Both databases index these, so both find the same records."""

import re
import unicodedata
from functools import partial

import Stemmer

from alembic_client.memo import by_word
from alembic_client.plurals import other_numbers

MAX_INDEXED_CHARACTERS = 100_000
MAX_TERM_LENGTH = 40
MAX_QUERY_TERMS = 200

# Scripts that put no spaces between words: Thai, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002fa1f"
_LETTER = rf"[^\W_{_UNSPACED}]"
_PIECES = re.compile(rf"([{_UNSPACED}]+)|({_LETTER}+(?:[-_.]{_LETTER}+)*)")
_JOINER = re.compile(r"[-_.]")
_stem = Stemmer.Stemmer("english", 0).stemWord

STOP_WORDS = """
a about after again all also am an and any are as at be because been before being both but by can could d did
do does doing don for from had has have having he her here hers him his how i if in into is it its just ll m me
more most my no nor not of off on once only or other our ours out over own re s same she should so some such t
than that the their theirs them then there these they this those through to too under until up us ve very was
we were what when where which while who whom why will with would you your yours
ao aos com como da das de dos e ela ele em esta este eu foi isso mais mas na nao nas nos o onde os ou para pela
pelo por qual quando que quem se sem seu sua um uma
aquela aquele essa esse estao estava foram isto meu minha nossa nosso num numa porque quais sao sobre voce
"""
_STOP_TERMS = frozenset(map(_stem, STOP_WORDS.split()))


def index_terms(prefix: str, text: str) -> str:
    """The terms of a record, space-separated."""
    tokens = text[:MAX_INDEXED_CHARACTERS].split()
    terms = " ".join(filter(None, map(_cached_terms, tokens)))
    return prefix + terms.replace(" ", " " + prefix) if terms else ""


def query_terms(query: str) -> list[str]:
    """The distinct terms worth searching for. A long query keeps its opening and its end."""
    found = " ".join(map(_asked_terms, query[:MAX_INDEXED_CHARACTERS].split()))
    distinct = list(dict.fromkeys(found.split()))
    terms = [term for term in distinct if term not in _STOP_TERMS] or distinct
    half = MAX_QUERY_TERMS // 2
    return terms if len(terms) <= MAX_QUERY_TERMS else terms[:half] + terms[-half:]


def content_terms(text: str) -> set[str]:
    return set(" ".join(map(_content_terms, set(text.split()))).split()) - _STOP_TERMS


def best_passage(text: str, terms: list[str], length: int) -> str:
    """The `length` characters that hold most of the terms, with an ellipsis where text was cut."""
    if len(text) <= length:
        return text
    wanted, step = set(terms), length // 3
    reach = min(len(text), MAX_INDEXED_CHARACTERS)
    hits = [
        wanted.intersection(
            " ".join(map(_cached_terms, text[at : at + step + MAX_TERM_LENGTH].split())).split()
        )
        for at in range(0, reach, step)
    ]
    # Of equal windows, the one with its terms in the middle third reads best.
    best = max(range(len(hits)), key=lambda i: (len(set().union(*hits[max(i - 1, 0) : i + 2])), len(hits[i])))
    start = min(max(best - 1, 0) * step, len(text) - length)
    passage = text[start : start + length]
    if start:
        passage = "…" + re.sub(r"^\S{1,30}\s+", "", passage)
    return passage if start + length == len(text) else re.sub(r"\s\S{1,30}\Z", "", passage) + "…"


def _token_terms(token: str, *, pairs_only: bool = False) -> str:
    terms: list[str] = []
    for unspaced, word in _PIECES.findall(fold(token)):
        if unspaced:
            pairs = [unspaced[i : i + 2] for i in range(len(unspaced) - 1)]
            terms += pairs if pairs and pairs_only else [*unspaced, *pairs]
        else:
            parts = _JOINER.split(word)
            # An identifier is found whole, however it is joined, and by each of its parts.
            whole = ["".join(parts)] if len(parts) > 1 else []
            terms += [_stem(part[:MAX_TERM_LENGTH]) for part in (*parts, *whole)]
    return " ".join(terms)


def _query_token_terms(token: str) -> str:
    words = [word for _, word in _PIECES.findall(fold(token)) if _stem(word) not in _STOP_TERMS]
    others = [_stem(other) for word in words if word.isalpha() for other in other_numbers(word)]
    return " ".join([_token_terms(token, pairs_only=True), *others])


_cached_terms = by_word(_token_terms)
_content_terms = by_word(partial(_token_terms, pairs_only=True))
_asked_terms = by_word(_query_token_terms)


def fold(token: str) -> str:
    if token.isascii():
        return token.lower()
    bare = "".join(c for c in unicodedata.normalize("NFKD", token) if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", bare.casefold())
