"""Text as search terms. Both databases index these, so both find the same records.

A change to a text's terms needs a migration that empties the index, and a higher `TERMS_VERSION` in `copy.py`.
"""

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
_HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HASH = re.compile(r"(?i)[0-9a-f]{6,}")
_MAX_IDENTIFIER, _MAX_JOINED_QUERY, _MIN_BEGINNING = 100, 8, 5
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
_STOP = frozenset(STOP_WORDS.split())
_STOP_TERMS = frozenset(map(_stem, _STOP))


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


def joined_terms(query: str) -> list[str]:
    """The identifiers that a short query's words may spell: "retry count" may mean `retryCount`."""
    words = re.findall(r"[a-z0-9]+", fold(query))
    if len(words) > _MAX_JOINED_QUERY:
        return []
    runs = (words[first:end] for first in range(len(words)) for end in range(first + 2, len(words) + 1))
    return [_stem("".join(run)[:MAX_TERM_LENGTH]) for run in runs if {run[0], run[-1]}.isdisjoint(_STOP)]


def list_beginnings(term: str) -> list[str]:
    """A word's beginnings, longest first. Languages share many: "convertido" begins with "convert"."""
    return [term[:end] for end in range(len(term) - 1, _MIN_BEGINNING - 1, -1)] if term.isalpha() else []


def held_terms(text: str) -> set[str]:
    """The terms by which a text is found, with the words inside its identifiers."""
    return set(index_terms("", text).split())


def content_terms(text: str) -> set[str]:
    """The terms by which texts are compared. `GitHub` stays one, or that word alone would be three in common."""
    return set(" ".join(map(_content_terms, set(text.split()))).split()) - _STOP_TERMS


def best_passage(text: str, terms: list[str], length: int) -> str:
    """The `length` characters that hold most of the terms, with an ellipsis where text was cut."""
    if len(text) <= length:
        return text
    wanted, step = set(terms), length // 3
    reach = min(len(text), MAX_INDEXED_CHARACTERS)
    hits = [wanted & held_terms(text[at : at + step + MAX_TERM_LENGTH]) for at in range(0, reach, step)]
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


def split_identifier(name: str) -> list[str]:
    """The words of `parseHTTPHeader` or `sha256`. A hash or a random id has none, and stays whole."""
    if (name.isalpha() and name[1:].islower()) or len(name) > _MAX_IDENTIFIER or _HASH.fullmatch(name):
        return [name]
    words = _HUMP.findall(name)
    return words if words and name.isascii() and len(name) >= 2.5 * len(words) else [name]


def inner_terms(text: str) -> list[str]:
    """The terms of the words inside a text's identifiers."""
    names = (name for _, word in _PIECES.findall(_strip_accents(text)) for name in _JOINER.split(word))
    inner = (word for name in names for word in split_identifier(name) if word != name and len(word) > 1)
    return [term for word in inner if (term := _stem(word.lower()[:MAX_TERM_LENGTH])) not in _STOP_TERMS]


def _indexed_token_terms(token: str) -> str:
    if token.isalpha() and token[1:].islower():
        return _token_terms(token)
    return " ".join([_token_terms(token), *inner_terms(token)]).strip()


def _query_token_terms(token: str) -> str:
    words = [word for _, word in _PIECES.findall(fold(token)) if _stem(word) not in _STOP_TERMS]
    others = [_stem(other) for word in words if word.isalpha() for other in other_numbers(word)]
    return " ".join([_token_terms(token, pairs_only=True), *others])


_cached_terms = by_word(_indexed_token_terms)
_content_terms = by_word(partial(_token_terms, pairs_only=True))
_asked_terms = by_word(_query_token_terms)


def fold(token: str) -> str:
    return (
        token.lower() if token.isascii() else unicodedata.normalize("NFC", _strip_accents(token).casefold())
    )


def _strip_accents(token: str) -> str:
    if token.isascii():
        return token
    return "".join(c for c in unicodedata.normalize("NFKD", token) if not unicodedata.combining(c))
