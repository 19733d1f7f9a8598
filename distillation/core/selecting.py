"""What of a session is worth a model's reading."""

import re
from collections.abc import Sequence
from dataclasses import replace

from alembic_client.documents.kinds import is_adr
from alembic_client.histories.actions import Action
from alembic_client.text import shorten
from distillation.core.assent import is_approved_plan
from distillation.core.spans import SentTurn
from memory.core import narration

_MAX_ACTION, _MAX_OF_A_TURN = 400, 2500
_LOOKING = re.compile(
    r"(?:cd \S+ && )?(?:ls|cat|head|tail|sed -n|find|grep|rg|pwd|wc|which|tree|echo|alembic memory"
    r"|git (?:-C \S+ )?(?:status|diff|log|show|branch|add))\b"
)
_EDITING = re.compile(r"edit|write|patch|replace|create", re.IGNORECASE)
_DISTILLING_TOOL = re.compile(r"distill_(?:next|submit)$")
_DISTILLING_COMMAND = re.compile(r"(?:^|[;&|] *)\S*alembic(?:-hermes)? distill (?:next|submit|run)\b")
_REQUEST = re.compile(r"<turn-[0-9a-f]{8} speaker=")
_MAX_ROUTINE = 300
_PROGRESS = re.compile(
    r"\b(?:let me|let['\u2019]s|i['\u2019](?:ll|m)|now|next|pass(?:es|ed|ing)?|clean|green|compiles|done)\b|:$",
    re.IGNORECASE,
)
_FINDING = re.compile(
    r"\b(?:because|since|instead|rather|so|but|however|issue|problem|bug|cause[ds]?|means|must|never|always|only"
    r"|requires?|expects?|needs|should|cannot|fail\w*|error|convention|decided?|chose)\b|n['\u2019]t\b",
    re.IGNORECASE,
)

Turns = Sequence[tuple[SentTurn, Sequence[Action]]]


def find_distilling(turns: Turns) -> set[int]:
    """Return the places of the turns that are the distilling itself, and so repeat other sessions.

    These are a request that was pasted and its reply, and the assistant's turns from its first call for a request
    to its word on the last, between two turns of the person.
    """
    places: set[int] = set()
    first = None
    for place, (turn, actions) in enumerate(turns):
        is_request = turn.role == "user" and bool(_REQUEST.search(turn.text))
        if turn.role == "user":
            first = None
        if is_request or any(map(_is_distilling, actions)):
            first = place if first is None else first
            stretch = range(first, min(place + 2, len(turns)))
            places.update(one for one in stretch if turns[one][0].role == "assistant")
            places.update([place] if is_request else [])
            first = place
    return places


def _is_distilling(action: Action) -> bool:
    return bool(_DISTILLING_TOOL.search(action.tool) or _DISTILLING_COMMAND.search(action.input))


def _is_routine(turns: Turns, place: int) -> bool:
    """Tell whether a turn only reports progress in the midst of work: after no failure, and with no finding."""
    if not 0 < place < len(turns) - 1 or len(text := turns[place][0].text) > _MAX_ROUTINE:
        return False
    (before, done), (after, _) = turns[place - 1], turns[place + 1]
    is_amid = before.role == after.role == "assistant" and not any(action.failed for action in done)
    return is_amid and bool(_PROGRESS.search(text)) and not _FINDING.search(text)


def select(turns: Turns) -> list[SentTurn]:
    """Give each turn its useful actions, and mark the turns whose text is not sent."""
    distilling = find_distilling(turns)
    chosen, seen, since_failure = [], set[tuple[str, bool]](), 99
    for place, (turn, actions) in enumerate(turns):
        if place in distilling:
            chosen.append(replace(turn, is_narration=True))
            continue
        useful, room = [], _MAX_OF_A_TURN
        for number, action in enumerate(actions):
            since_failure = 0 if action.failed else since_failure + 1
            # A change to a file says something only as the mending of a failure.
            is_news = not _EDITING.search(action.tool) or 0 < since_failure <= 3
            is_work = replace(action, failed=False).is_telling and not _LOOKING.match(action.input)
            if (
                is_news
                and is_work
                and not _is_distilling(action)
                and (action.input, action.failed) not in seen
            ):
                shown = replace(action, input=action.input[:_MAX_ACTION], tool=shorten(action.tool, 40))
                if (room := room - len(shown.text.encode())) > 0:
                    seen -= {(action.input, False)}  # Its next success is news again.
                    seen.add((action.input, action.failed))
                    useful.append((number, shown))
        is_answered = any(later.role == "user" for later, _ in turns[place + 1 : place + 2]) and not actions
        is_narration = turn.role == "assistant" and not is_answered and narration.is_narration(turn.text)
        is_narration |= (
            turn.role == "assistant" and not is_approved_plan(turn.key) and _is_routine(turns, place)
        )
        is_narration |= is_adr(turn.key)  # Code has read it.
        chosen.append(
            replace(turn, actions=tuple(useful), is_narration=is_narration)
            if useful or is_narration
            else turn
        )
    return chosen
