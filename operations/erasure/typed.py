"""Finding the chats, runs and skills that hold erased text without having been shown its record."""

import re
from collections.abc import Callable

from django.db.models import Q

from alembic_client.terms import content_terms
from conversations.models import Message, Turn
from employees.models import Run
from foundation.db import any_of, scan
from memory.erasure.copies import is_no_small_talk
from memory.erasure.eraser import Eraser
from skills.models import Skill
from skills.services import read_skill_texts

MAX_COMPARED = 50
"""With more erased texts than this, as in a long session, only whole ones are looked for."""
MIN_TERMS, MIN_SHARE = 3, 0.75


def find_typed(eraser: Eraser) -> tuple[list[int], list[int]]:
    """Return the keys of the chats and of the runs in which the text was typed, or from which it was proposed.

    A member's erasure looks through their own messages, and an admin's through all that they may read.
    Retention looks through none.
    """
    actor = eraser.job.actor
    repeats = (lambda _: False) if eraser.expired_in else _make_test(eraser)
    own = Q() if actor.is_admin else Q(job__user=actor.user_id)
    turns, runs = Turn.objects.visible_to(actor).filter(own), Run.objects.visible_to(actor).filter(own)
    chats = {key for key, text in scan(turns.values_list("conversation", "text"), 1000) if repeats(text)}
    chats.update(
        turns.filter(proposals__in=eraser.records.values("pk")).values_list("conversation", flat=True)
    )
    # A tool may have shown the quotes that a surviving record has lost.
    shown = Message.objects.filter(records__requotes__job=eraser.job)
    chats.update(shown.values_list("conversation", flat=True))
    return sorted(chats), [key for key, goal in scan(runs.values_list("pk", "goal"), 1000) if repeats(goal)]


def find_skills(eraser: Eraser) -> list[str]:
    """Return the names of the skills that hold the text, in any version. They are someone's own, so they stay."""
    repeats = _make_test(eraser)
    keys = {key for key, text in read_skill_texts() if repeats(text)}
    return sorted(Skill.objects.filter(pk__in=any_of(keys)).values_list("name", flat=True))


def _make_test(eraser: Eraser) -> Callable[[str], bool]:
    """Return a test of whether a message holds an erased text, whole or in nearly the same words."""
    is_one_record = len(eraser.named) == 1
    texts = {text for text in eraser.texts if is_one_record or is_no_small_talk(text)}
    compared = [content_terms(text) for text in texts] if len(texts) <= MAX_COMPARED else []
    compared = [terms for terms in compared if len(terms) >= MIN_TERMS]

    def repeats(message: str) -> bool:
        if eraser.whole_texts_in(message) & texts:
            return True
        sentences = map(content_terms, re.split(r"(?<=[.?!])\s+|\n", message) if compared else ())
        return any(_says_the_same(typed, terms) for typed in sentences for terms in compared)

    return repeats


def _says_the_same(typed: set[str], erased: set[str]) -> bool:
    """Whether a sentence has all of an erased text's terms, or most of them and little else."""
    return erased <= typed or len(erased & typed) >= MIN_SHARE * max(len(erased), len(typed))
