"""How near a record is to another text. A cosine is None where there are only words to go by."""

from alembic_client.terms import content_terms

MIN_SHARED, MIN_SHARE = 2, 0.5
CLOSE, SIMILAR, BEARING, UNRELATED = 0.55, 0.45, 0.4, 0.35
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
    by_words = shared >= max(MIN_SHARE * min(sizes), MIN_SHARED if min(sizes) > MIN_SHARED else 1)
    return by_words or (cosine or 0) >= CLOSE


def is_repeat(one: str, other: str, cosine: float | None) -> bool:
    """Return whether two claims seem to say the same."""
    return is_close(one, other, cosine)


def is_similar(one: str, other: str, cosine: float | None) -> bool:
    """Return whether two texts are alike enough to be worth a reviewer's glance."""
    if cosine is None:
        return _count_shared(one, other)[0] >= MIN_SHARED or is_close(one, other)
    return cosine >= SIMILAR or (cosine >= UNRELATED and is_close(one, other))


def is_answer(cosine: float | None, share: float) -> bool:
    """Return whether a record is near enough to a question to stand above the other results.

    `share` is of the question's words.
    """
    return share >= MIN_SHARE or (cosine or 0) >= BEARING
