"""Whether a session is worth a request, and how soon. A session is skipped only where all of it is recognised."""

import re
from collections.abc import Sequence
from itertools import pairwise

from distillation.core.assent import is_approved_plan
from distillation.core.spans import SentTurn

SKIP_REASONS = {"errands": "only errands, with nothing settled", "distilling": "the distilling itself"}

_OPENING = r"(?:(?:ok|okay|now|and|then|please|just|also)\W+)*"
_VERB = (
    r"(?:(?:re-?)?run|commit|push|pull|rebase|fix|check|review|address|look at|take a look|show|list|open|read|print"
    r"|explain|summari[sz]e|format|lint|/?(?:alembic:)?(?:alembic-)?distill?|continue|go on|thanks|thank you|hi|hello)"
)
_WORD = r"(?:\s+[^\s,;=]+)"
# A verb's object is named, since "Commit messages go in English" starts as an errand does.
_ORDER = re.compile(
    rf"{_OPENING}{_VERB}(?:\s+(?:the|this|these|that|it|my|me|and|please|again|lint|tests|\S+[./]\w\S*)"
    rf"{_WORD}{{0,5}})?\W*",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    rf"{_OPENING}(?:(?:can|could|would) you {_OPENING}(?:{_VERB}|add (?:a |some )?tests?)"
    rf"|(?:what|where)(?: is|'s| does| time)|how many){_WORD}{{0,15}}\W*",
    re.IGNORECASE,
)
_RULE = re.compile(
    r"\b(?:always|never|only|no|not|must|should|instead|because|since|so|but|we|our|us|every|each|before|after|first"
    r"|when|whenever|unless|until|with|without|via|using|use|from)\b|n't\b|\s--?\w",
    re.IGNORECASE,
)
# In an order, any of these may bring the rule, as in "Run the tests in Docker".
_MANNER = re.compile(
    r"\b(?:if|in|on|at|to|as|by|for|per|like|into|against|under|through|\w+ly|twice)\b", re.IGNORECASE
)
_SKILL = re.compile(r" (?:with|using) the alembic-distill skill", re.IGNORECASE)
_LESSON = re.compile(
    r"\b(?:because|root cause|caused by|turns out|(?:issue|problem|bug|cause|fix|reason) (?:is|was)|decided|chose"
    r"|must|never|always|requires?|convention|deliberate(?:ly)?|intentional(?:ly)?|workaround|instead)\b",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    r"^\W*(?:no|nope|nah|stop|wait|actually|wrong|n[ãa]o|nein|non|нет)\b|不要|不对|違う"
    r"|\b(?:don['\u2019]?t (?!know|think|see|understand|have)|do not|never|instead|rather than"
    r"|should(?:n['\u2019]?t| not)"
    r"|(?:that|this)(?: is|['\u2019]s) (?:not|wrong)|i (?:said|told you|meant)|why did you|revert|undo"
    r"|nunca|em vez de|en vez de|stattdessen|au lieu de)",
    re.IGNORECASE,
)


def _is_errand(text: str) -> bool:
    sentences = re.split(r"(?<=[.!?])\s+|\n+", text := _SKILL.sub("", text).strip())
    return (
        text.isascii()
        and not _RULE.search(text)
        and all(
            _QUESTION.fullmatch(one) or (_ORDER.fullmatch(one) and not _MANNER.search(one))
            for one in sentences
        )
    )


def find_skip_reason(turns: Sequence[SentTurn], *, has_distilling: bool) -> str:
    """Return why a session needs no request, as a key of `SKIP_REASONS`, or nothing if it may hold a claim."""
    said = [turn for turn in turns if not turn.is_narration]
    asked = [turn.text for turn in said if turn.role == "user"]
    is_routine = (
        all(turn.role in ("user", "assistant") and not is_approved_plan(turn.key) for turn in turns)
        and all(_is_errand(text) or (has_distilling and text.lower().strip(".!") == "yes") for text in asked)
        and not any(_LESSON.search(turn.text) for turn in said)
        and not any(action.failed for turn in turns for _, action in turn.actions)
    )
    return "" if not is_routine else "distilling" if has_distilling else "errands" if asked else ""


def count_corrections(turns: Sequence[SentTurn]) -> int:
    """Count the turns in which a person corrects the assistant, or gives a reason for refusing one of its calls."""
    return sum(
        turn.role == "user" and (turn.key.endswith(":reason") or bool(_CORRECTION.search(turn.text[:300])))
        for _, turn in pairwise(turns)
    )
