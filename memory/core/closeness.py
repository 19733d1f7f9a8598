"""Whether two records are on the same subject, so that a person should say which of them holds."""

from memory.core.terms import content_terms

MIN_SHARED, MIN_SHARE = 2, 0.5
# Any claim may have these.
_COMMON = content_terms(
    "team project repository repo use used using decide decided decision chose chosen choose must should instead "
    "rather now always never because agreed"
)


def is_close(one: str, other: str) -> bool:
    ours, theirs = content_terms(one) - _COMMON, content_terms(other) - _COMMON
    shared, shorter = len(ours & theirs), min(len(ours), len(theirs))
    return shared >= max(MIN_SHARE * shorter, MIN_SHARED if shorter > MIN_SHARED else 1)
