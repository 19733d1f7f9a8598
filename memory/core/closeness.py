"""How near a record is to another text. A cosine is None where there are only words to go by."""

import re
from collections.abc import Iterable

from alembic_client.terms import content_terms

MIN_SHARED, MIN_SHARE = 2, 0.5
CLOSE, SIMILAR, BEARING, UNRELATED = 0.55, 0.45, 0.4, 0.35
PER_WORD = 0.05
_SHORT_PROMPT, _AT_EACH_END = 200, 3
# Any claim may have these.
_COMMON = content_terms(
    "team project repository repo use used using decide decided decision chose chosen choose must should instead "
    "rather now always never because agreed"
)


_EVERYDAY = _COMMON | content_terms(
    "add new remove change make update fix create write run work file code need want look check get set go see try"
)
"""And any prompt these."""


def _count_shared(one: str, other: str, common: set[str] = _COMMON) -> tuple[int, int, int]:
    ours, theirs = content_terms(one) - common, content_terms(other) - common
    return len(ours & theirs), len(ours), len(theirs)


def is_close(one: str, other: str, cosine: float | None = None) -> bool:
    """Return whether two texts are on the same subject, so that a person should say which of them holds."""
    shared, *sizes = _count_shared(one, other)
    by_words = shared >= max(MIN_SHARE * min(sizes), MIN_SHARED if min(sizes) > MIN_SHARED else 1)
    return by_words or (cosine or 0) >= CLOSE


def is_similar(one: str, other: str, cosine: float | None) -> bool:
    """Return whether two texts are alike enough to be worth a reviewer's glance."""
    if cosine is None:
        return _count_shared(one, other)[0] >= MIN_SHARED or is_close(one, other)
    return cosine >= SIMILAR or (cosine >= UNRELATED and is_close(one, other))


def split_prompt(prompt: str) -> list[str]:
    """The whole, and of a long one also the sentences of its first and last lines.

    Its own vector is mostly of what was pasted, or a blur of several requests.
    """
    lines = prompt.strip().splitlines() if len(prompt) > _SHORT_PROMPT else []
    ends = dict.fromkeys(lines[:1] + lines[-1:])
    sentences = [one for line in ends for one in re.split(r"(?<=[.?!:])\s+", line.strip())]
    return list(dict.fromkeys([prompt, *sentences[:_AT_EACH_END], *sentences[-_AT_EACH_END:]]))


def names_any(asked: set[str], alternatives: Iterable[str]) -> bool:
    """Return whether the question names any of a decision's alternatives.

    Whoever names what a decision turned down may be about to go against it. No vector shows that for a name.
    """
    return any(terms and terms <= asked for terms in (content_terms(one) - _EVERYDAY for one in alternatives))


def bears_on(prompt: str, record: str, cosine: float | None) -> bool:
    """Return whether a record bears on a prompt clearly enough to be put before an agent that didn't ask."""
    shared, asked, said = _count_shared(prompt, record, _EVERYDAY)
    if cosine is None:
        return shared >= MIN_SHARED and (shared >= asked * MIN_SHARE or shared * 3 >= said)
    # One shared word is often chance, and has already raised the cosine.
    is_near = cosine + PER_WORD * min(max(shared - 1, 0), 2) >= BEARING
    # A long prompt's vector is a blur, so most of the record's words count too.
    return is_near or (shared > MIN_SHARED and shared >= said * MIN_SHARE)


def is_answer(cosine: float | None, share: float) -> bool:
    """Return whether a record is near enough to a question to stand above the other results.

    `share` is of the question's words.
    """
    return share >= MIN_SHARE or (cosine or 0) >= BEARING
