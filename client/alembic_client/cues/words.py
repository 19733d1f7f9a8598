"""Finding the record that a request bears on, by the words that it shares with the record and its asks."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection

from alembic_client.copy import Copy, Entry
from alembic_client.terms import content_terms, inner_terms

FLOOR = 0.85
"""Two rare words among five reach it, as do three among twelve."""
LEAD = 1.35
"""A long request shares words with many records by chance, so its best has to lead the next by this much."""
PER_REPEAT = 0.25
"""A word that several of a record's asks use is what the record is about."""
EVERYDAY_WEIGHT = 0.5
# People type these in every session, however rare they are among records.
EVERYDAY_TERMS = content_terms(
    "team project repository repo use used using decide decided decision chose chosen choose must should instead "
    "rather now always never because agreed add new remove change make update fix create write run work file code "
    "need want look check get set go see try commit push pull branch pr main rebase review ok okay yes please "
    "thanks continue let current already again take maybe also like think good one way"
)
MAX_CHARACTERS, MAX_SENTENCES = 8000, 12
_SHORT_PROMPT, _SHORT_PART = 200, 40


def count_terms(entry: Entry) -> Counter[str]:
    """In how many of a record's parts each of its terms is: its text, its alternatives and each of its asks."""
    own = " ".join([entry["text"], *entry["details"]])[:MAX_CHARACTERS]
    parts = [own, " ".join(entry["alternatives"]), *entry["when"].get("asks", ())]
    return Counter(term for part in parts for term in content_terms(part).union(inner_terms(part)))


def split_request(text: str) -> list[str]:
    """The whole, and of a long request also its first and last sentences. Its middle tends to be pasted."""
    if len(text) <= _SHORT_PROMPT:
        return [text]
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    sentences = [one for one in re.split(r"(?<=[.?!])\s+|\n", text) if one.strip()]
    return [text, *sentences[: MAX_SENTENCES // 2], *sentences[MAX_SENTENCES // 2 :][-MAX_SENTENCES // 2 :]]


def score_records(copy: Copy, projects: Collection[int], parts: list[str]) -> list[tuple[float, Entry]]:
    """The few records that share most with any one of the parts of a request, best first, with their scores.

    A score is the summed rarity of the shared terms, over the length of the part's own vector of rarities.
    """
    asked = [content_terms(part) for part in parts]
    holders: dict[str, dict[int, int]] = defaultdict(dict)
    for term, key, count in copy.find_terms(set().union(*asked), projects):
        holders[term][key] = count
    size = copy.count(projects)
    rarity = {term: math.log(1 + size / (len(holders[term]) or 1)) for terms in asked for term in terms}
    scores: Counter[int] = Counter()
    for terms in asked:
        scores |= _score_part(terms, holders, rarity)
    rare = {term for term in rarity if 0 < len(holders[term]) <= 2}
    entries = copy.load({*dict(scores.most_common(10)), *(key for term in rare for key in holders[term])})
    found = []
    for key, entry in entries.items():
        score = float(scores[key])
        if any(_names_alternative(entry, terms, rare) for terms in asked if len(terms) < _SHORT_PART):
            score = max(score, FLOOR) * LEAD
        found.append((score, entry))
    return sorted(found, key=lambda pair: (-pair[0], -pair[1]["key"]))


def _score_part(
    terms: set[str], holders: dict[str, dict[int, int]], rarity: dict[str, float]
) -> Counter[int]:
    length = math.sqrt(sum(rarity[term] ** 2 for term in terms))
    sums: dict[int, float] = defaultdict(float)
    shared: Counter[int] = Counter()
    for term in terms:
        shared.update(holders[term].keys())
        weight = rarity[term] * (EVERYDAY_WEIGHT if term in EVERYDAY_TERMS else 1)
        for key, count in holders[term].items():
            sums[key] += weight * (1 + PER_REPEAT * min(count - 1, 2))
    return Counter({key: total / length for key, total in sums.items() if shared[key] >= 2})


def _names_alternative(entry: Entry, terms: set[str], rare: set[str]) -> bool:
    """Whoever names what a decision turned down may be about to go against it, though that is only one word."""
    named = (content_terms(one) - EVERYDAY_TERMS for one in entry["alternatives"])
    return any(one <= terms and one & rare for one in named)
