"""What of a session is worth a model's reading."""

import re
from collections.abc import Sequence
from dataclasses import replace

from alembic_client.documents.kinds import is_adr
from alembic_client.histories.actions import Action
from alembic_client.text import shorten
from distillation.core.spans import SentTurn
from memory.core import narration

_MAX_ACTION, _MAX_OF_A_TURN = 400, 2500
_LOOKING = re.compile(
    r"(?:cd \S+ && )?(?:ls|cat|head|tail|sed -n|find|grep|rg|pwd|wc|which|tree|echo|alembic (?:distill|memory)"
    r"|git (?:-C \S+ )?(?:status|diff|log|show|branch|add))\b"
)
_EDITING = re.compile(r"edit|write|patch|replace|create", re.IGNORECASE)


def select(turns: Sequence[tuple[SentTurn, Sequence[Action]]]) -> list[SentTurn]:
    """Give each turn its useful actions, and mark the turns that are bare narration."""
    chosen, seen, since_failure = [], set[tuple[str, bool]](), 99
    for place, (turn, actions) in enumerate(turns):
        useful, room = [], _MAX_OF_A_TURN
        for number, action in enumerate(actions):
            since_failure = 0 if action.failed else since_failure + 1
            # A change to a file says something only as the mending of a failure.
            is_news = not _EDITING.search(action.tool) or 0 < since_failure <= 3
            is_work = replace(action, failed=False).is_telling and not _LOOKING.match(action.input)
            if is_news and is_work and (action.input, action.failed) not in seen:
                shown = replace(action, input=action.input[:_MAX_ACTION], tool=shorten(action.tool, 40))
                if (room := room - len(shown.text.encode())) > 0:
                    seen -= {(action.input, False)}  # Its next success is news again.
                    seen.add((action.input, action.failed))
                    useful.append((number, shown))
        is_answered = any(later.role == "user" for later, _ in turns[place + 1 : place + 2]) and not actions
        is_narration = turn.role == "assistant" and not is_answered and narration.is_narration(turn.text)
        is_narration |= is_adr(turn.key)  # Code has read it.
        chosen.append(
            replace(turn, actions=tuple(useful), is_narration=is_narration)
            if useful or is_narration
            else turn
        )
    return chosen
