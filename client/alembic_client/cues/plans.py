"""Which decisions a plan goes against, and which it only comes close to."""

import re
from collections.abc import Collection

from alembic_client.copy import Copy, Entry
from alembic_client.cues import words
from alembic_client.terms import content_terms

MAX_DECISIONS, NAME_TERMS = 3, 2
# A line of a plan that says what won't be done, or what stays, tends to follow a decision and not to break it.
_RESTRAINT = re.compile(r"(?i)\b(?:not|never|no|without|keeps?|stays?|still|unchanged)\b|n't\b")
_KEEPING = re.compile(r"(?i)\b(?:keeps?|stays?|unchanged|no change|not in scope)\b")
_REFUSAL = re.compile(r"(?i)(?:\b(?:not|never|no|instead of|rather than)\b|n't\b)((?:[^.,;:]|\.\w)*)")


def judge_plan(copy: Copy, projects: Collection[int], plan: str) -> tuple[list[Entry], list[Entry]]:
    """The decisions that a plan's steps seem to go against, and the others whose asks they come close to."""
    clauses = re.split(r"(?<=[.?!;])\s+|,? (?=with(?:out| no) )|\n", plan[: words.MAX_CHARACTERS])
    steps = [one for one in clauses if not _RESTRAINT.search(one)]
    near = _find_decisions(copy, projects, [" ".join(steps), *steps])[:MAX_DECISIONS]
    heeded = _find_decisions(copy, projects, [one for one in clauses if _KEEPING.search(one)])
    terms = content_terms(" ".join(steps))
    against = [entry for entry in near if _goes_against(entry, terms, is_heeded=entry in heeded)]
    return against, [entry for entry in near if entry not in against]


def _find_decisions(copy: Copy, projects: Collection[int], parts: list[str]) -> list[Entry]:
    scored = words.score_records(copy, projects, parts)
    return [entry for score, entry in scored if score >= words.FLOOR and entry["stops_plans"]]


def _goes_against(entry: Entry, terms: set[str], *, is_heeded: bool) -> bool:
    """Whether steps on a decision's subject break it. Where what it turned down has a name, they must name that."""
    chosen = content_terms(_REFUSAL.sub("", entry["text"])) | words.EVERYDAY_TERMS
    rejected = [
        content_terms(one) - chosen for one in entry["alternatives"] or _REFUSAL.findall(entry["text"])
    ]
    if any(one & terms for one in rejected):
        return True
    has_names = any(rejected) and all(len(one) <= NAME_TERMS for one in rejected)
    return not (has_names or is_heeded)
