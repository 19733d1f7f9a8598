"""How near a record is to another text. A cosine is None where there are only words to go by."""

import math

from alembic_client.terms import content_terms

MIN_SHARED, MIN_SHARE = 2, 0.5
CLOSE, SIMILAR, BEARING, UNRELATED = 0.55, 0.45, 0.4, 0.35
# Long claims of one project share its words and are all alike in meaning, so more is asked the longer both are.
SHORT, LEAST_ALIKE, PER_TERM, MOST_ALIKE = 4, 0.8, 0.065, 1.18
ALIKE_IN_WORDS, REPEATING = 0.45, 0.6
NEARLY_ALL = 0.9
# How near the nearest of so many records comes to a question by chance: it grows with each doubling from a few.
FEW, PER_DOUBLING, MAX_CHANCE = 200, 0.06, 0.72
MOST, ALLOWANCE = 0.6, 0.22
# Any claim may have these.
_COMMON = content_terms(
    "team project repository repo use used using decide decided decision chose chosen choose must should instead "
    "rather now always never because agreed"
)


def subject_terms(text: str) -> set[str]:
    return content_terms(text) - _COMMON


def _count_shared(one: str, other: str) -> tuple[int, int, int]:
    ours, theirs = subject_terms(one), subject_terms(other)
    return len(ours & theirs), len(ours), len(theirs)


def is_close(one: str, other: str, cosine: float | None = None) -> bool:
    """Return whether two texts are on the same subject, so that a person should say which of them holds."""
    shared, *sizes = _count_shared(one, other)
    overlap = 2 * shared / (sum(sizes) or 1)
    if cosine is None:
        return overlap >= ALIKE_IN_WORDS or (min(sizes) <= SHORT + 1 and _shares_half(one, other))
    if max(sizes) <= SHORT + 1 and cosine >= CLOSE:
        return True
    return cosine + overlap >= min(LEAST_ALIKE + PER_TERM * max(min(sizes) - SHORT, 0), MOST_ALIKE)


def _shares_half(one: str, other: str) -> bool:
    shared, *sizes = _count_shared(one, other)
    return shared >= max(MIN_SHARE * min(sizes), MIN_SHARED if min(sizes) > MIN_SHARED else 1)


def is_repeat(one: str, other: str, cosine: float | None) -> bool:
    """Return whether two claims seem to say the same."""
    is_enough = _count_shared(one, other)[0] > MIN_SHARED if cosine is None else cosine >= REPEATING
    return is_enough and is_close(one, other, cosine)


def is_similar(one: str, other: str, cosine: float | None) -> bool:
    """Return whether two texts are alike enough to be worth a reviewer's glance."""
    if cosine is None:
        return _count_shared(one, other)[0] >= MIN_SHARED or _shares_half(one, other)
    return cosine >= SIMILAR or (cosine >= UNRELATED and _shares_half(one, other))


def is_answer(cosine: float | None, share: float) -> bool:
    """Return whether a record is near enough to a question to stand above the other results.

    `share` is of the question's words.
    """
    return share >= MIN_SHARE or (cosine or 0) >= BEARING


def nearness(cosine: float | None, share: float) -> float:
    """Meaning and words as one measure. To hold nearly all of a question's words is never chance."""
    return max((cosine or 0) + share / 2, MAX_CHANCE if share >= NEARLY_ALL else 0)


def is_beyond_chance(cosine: float | None, share: float, among: int) -> bool:
    """Return whether a record is nearer to a question than the nearest of `among` unrelated ones would be."""
    chance = min(BEARING + PER_DOUBLING * math.log2(max(among / FEW, 1)), MAX_CHANCE)
    return is_answer(cosine, share) and (cosine is None or nearness(cosine, share) >= chance)


def outranks(cosine: float | None, share: float, rival: float, *, is_best: bool) -> bool:
    """Return whether a reviewed record goes above turns, the best of which has the nearness `rival`.

    The best of many long turns is nearer than one short record can be, so the record gets an allowance.
    Where the turns may be near only by chance, the best record goes first.
    """
    if cosine is None:
        return share >= MIN_SHARE
    if is_best and rival < MAX_CHANCE:
        return True
    near = nearness(cosine, share)
    return is_answer(cosine, share) and (near + ALLOWANCE >= rival or (share >= MOST and near >= MAX_CHANCE))
