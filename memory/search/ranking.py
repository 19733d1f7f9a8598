"""From words and meaning to an order. Each signal runs from 0 to 1, and is added with its weight."""

import math
import re
import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from alembic_client.terms import content_terms
from memory.core.closeness import is_beyond_chance
from memory.search.dates import Period

# What a turn lends to those so many places after it. An answer follows its question, so later ones get more.
LENT = {-2: 0.2, -1: 0.25, 1: 0.5, 2: 0.3}
COVERAGE = 1.0
TEXT = 0.15
SESSION = 0.3
NEAR_DATE = 1.3
ON_DATE = 0.25
SPEAKER = 1.0
SUBSTANCE = 1.0
# For how far a cosine is above the candidates' mean, which is seldom more than 0.3.
MEANING = 5.0
LENT_MEANING = 2.5
SESSION_MEANING = 3.0

# A record is relevant if its cosine and its share of the words reach this, or if it holds most of the words.
FLOOR, TURN_FLOOR, WORDS, ENOUGH_WORDS = 0.3, 0.25, 0.1, 0.45

OPENING_LENGTH = 300
COMMON_SHARE = 0.2
MIN_COMMON = 30
ALWAYS_KEPT_TERMS = 12
MAX_POSTINGS = 1000

# Meeting notes and pasted chats open each turn with who spoke: "Ana Lima: ...".
_LABEL = re.compile(r"([^\W\d_]+(?:[ .'-]{1,2}[^\W\d_]+){0,2}): ")


class Candidate(NamedTuple):
    pk: int
    space: str
    session: str
    """Empty for all but the turns of a transcript. A fact stands alone, wherever it was said."""
    at: datetime
    opening: str
    text_score: float
    actions: tuple[int, ...] = ()
    """The index entries of those of its actions that match best."""


class Link(NamedTuple):
    """`neighbour` is `offset` turns after `match`."""

    match: int
    offset: int
    neighbour: int


class Term(NamedTuple):
    rarity: float
    holders: Collection[int]
    """The candidates that hold it."""


class Replaced(NamedTuple):
    """A record that matched a query, and in whose place the result stands."""

    key: int
    ident: str
    text: str
    reason: str
    """Why it was replaced, which may be blank."""
    author: str
    at: datetime


class Fit(NamedTuple):
    """How well a record itself fits a query, whatever else was found."""

    cosine: float | None
    """None unless both it and the query are embedded."""
    share: float
    """Of the query's words that it holds, with rare ones counting more."""
    replaced: tuple[Replaced, ...] = ()
    """The older records through which it was found. The measures are then the best of theirs and its own."""
    is_weak: bool = False
    """Whether nothing that the search found is close to the query."""
    leads: bool = False
    """Whether it was put first, as a reviewed record that bears on the query."""

    def reaches(self, floor: float) -> bool:
        return self.cosine is None or self.share > ENOUGH_WORDS or self.cosine + WORDS * self.share >= floor


def measure_fits(
    keys: Iterable[int], terms: Sequence[Term], weight: float, cosines: Mapping[int, float]
) -> dict[int, Fit]:
    """Return how well each record fits the query, by its key.

    `weight` is the sum of the rarities of all the query's words, those that no record holds too.
    """
    held = dict.fromkeys(keys, 0.0)
    for term in terms:
        for pk in term.holders:
            held[pk] += term.rarity
    return {pk: Fit(cosines.get(pk), min(rarities / (weight or 1), 1)) for pk, rarities in held.items()}


def presume_cosines(candidates: Collection[Candidate], cosines: Mapping[int, float]) -> dict[int, float]:
    """Return the candidates' cosines. Many turns get no vector, and beside others those count as average."""
    measured = {one.pk: cosines[one.pk] for one in candidates if one.pk in cosines}
    turns = [one.pk for one in candidates if one.session]
    of_turns = [measured[pk] for pk in turns if pk in measured]
    return dict.fromkeys(turns, statistics.fmean(of_turns)) | measured if of_turns else measured


def above_floor(
    candidates: Collection[Candidate], fits: Mapping[int, Fit], periods: Sequence[Period]
) -> set[int]:
    """Return the keys of the candidates that are relevant enough to show.

    A turn may say little by itself, so turns pass or fail together.
    """
    passed = [
        one
        for one in candidates
        if fits[one.pk].reaches(TURN_FLOOR if one.session else FLOOR) or is_within(one.at, periods)
    ]
    has_turns = any(one.session for one in passed)
    return {one.pk for one in passed} | {one.pk for one in candidates if one.session and has_turns}


def has_close(
    candidates: Collection[Candidate],
    fits: Mapping[int, Fit],
    periods: Sequence[Period],
    turns: int,
    others: int,
) -> bool:
    """Return whether any candidate is close to the query, in a search of so many turns and other records."""
    for one in candidates:
        fit = fits[one.pk]
        if is_beyond_chance(fit.cosine, fit.share, turns if one.session else others) or is_within(
            one.at, periods
        ):
            return True
    return False


def order(
    candidates: Collection[Candidate],
    links: Iterable[Link],
    terms: Iterable[Term],
    names: Collection[str],
    periods: Sequence[Period],
    cosines: Mapping[int, float],
) -> list[int]:
    """Return the candidates' primary keys, best first.

    Of equals, the one that was stored last. Any of `names` may be a speaker's.
    """
    best = max((one.text_score for one in candidates), default=0) or 1
    own = {one.pk: one.text_score / best for one in candidates}
    mean = math.fsum(cosines.values()) / len(cosines) if cosines else 0
    alike = {
        pk: cosines.get(pk, mean) - mean for pk in own
    }  # One that isn't embedded yet neither gains nor loses.
    scores = {pk: TEXT * own[pk] + MEANING * alike[pk] for pk in own}
    loans: dict[int, list[tuple[int, float]]] = {}
    for match, offset, neighbour in links:
        scores[neighbour] += LENT[offset] * (TEXT * own[match] + LENT_MEANING * max(alike[match], 0))
        loans.setdefault(match, []).append((neighbour, LENT[offset]))
    coverage = _cover(terms, loans)
    widest = max(coverage.values(), default=0)
    for pk, covered in coverage.items():
        scores[pk] += COVERAGE * covered / widest

    lent = {pk: SESSION * own[pk] + SESSION_MEANING * max(alike[pk], 0) for pk in own}
    sessions: dict[tuple[str, str], float] = {}
    for pk, space, session, *_ in candidates:
        if session and lent[pk] > sessions.get((space, session), 0):
            sessions[space, session] = lent[pk]
    wanted, widened = frozenset(names), [period.widened() for period in periods]
    for pk, space, session, at, opening, _, actions in candidates:
        scores[pk] += sessions.get((space, session), lent[pk])
        # "Thanks!" is seldom what is wanted, though BM25 favours the short.
        scores[pk] += SUBSTANCE * (math.sqrt(len(opening) / OPENING_LENGTH) if session and not actions else 1)
        if periods and is_within(at, widened):
            scores[pk] += NEAR_DATE + ON_DATE * is_within(at, periods)
        if session and (label := _LABEL.match(opening)) and not wanted.isdisjoint(_names(label[1])):
            scores[pk] += SPEAKER
    return [pk for _, pk in sorted(zip(scores.values(), scores, strict=True), reverse=True)]


def _cover(terms: Iterable[Term], loans: Mapping[int, Sequence[tuple[int, float]]]) -> dict[int, float]:
    """How much of the query each record holds with its neighbours. A second term adds more than the first again."""
    coverage: dict[int, float] = {}
    for weight, holders in terms:
        shares = dict.fromkeys(holders, 1.0)
        for holder in sorted(loans.keys() & holders):
            for neighbour, lent in loans[holder]:
                shares[neighbour] = shares.get(neighbour, 0) + lent
        for pk, share in shares.items():
            coverage[pk] = coverage.get(pk, 0) + weight * share / (share + 1)
    return coverage


def rarity(count: int, size: int) -> float:
    """BM25's weight for a term that is in `count` of `size` records."""
    return math.log(1 + (max(size - count, 0) + 0.5) / (count + 0.5))


def is_within(at: datetime, periods: Iterable[Period]) -> bool:
    day = at.date()
    return any(period.first <= day <= period.last for period in periods)


def enough_to_count(terms: int, size: int) -> int:
    """Past how many of a group's `size` records a term is simply common, in a query of so many terms."""
    common = max(int(size * COMMON_SHARE), MIN_COMMON)
    return common if terms <= ALWAYS_KEPT_TERMS else min(common, MAX_POSTINGS)


def rarest(counts: Mapping[str, int]) -> list[str]:
    """Return the rarest terms, and more while they cost little. `counts` says how many records hold each."""
    kept: list[str] = []
    postings = 0
    for term in sorted(filter(counts.__getitem__, counts), key=counts.__getitem__):
        postings += counts[term]
        if len(kept) >= ALWAYS_KEPT_TERMS and postings > MAX_POSTINGS:
            break
        kept.append(term)
    return kept


def without_speakers(query: str, candidates: Iterable[Candidate]) -> str:
    """Return the query without the names of speakers.

    Where turns open with a name, the name would count for more in a vector than what was said.
    """
    names = {label[1] for one in candidates if one.session and (label := _LABEL.match(one.opening))}
    words = [word for word in query.split() if re.split(r"\W", word)[0] not in names]
    return " ".join(words) if names and words else query


@lru_cache(1024)
def _names(label: str) -> set[str]:
    return content_terms(label)
