"""Trying command cues on the commands that a team's agents have run."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models.functions import Lower
from more_itertools import chunked, map_reduce, take, unique_everseen
from typing_extensions import TypedDict

from alembic_client.cues.commands import matches_line, split_commands
from alembic_client.cues.moments import SHELL_TOOLS
from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.core.records import WITHDRAWN
from memory.models import Session, TurnAction
from memory.projects import placements

MAX_COMMANDS, MAX_SESSIONS, SESSIONS_AT_ONCE = 10_000, 1000, 50
MAX_EXAMPLES = 5
FEW, OFTEN = 3, 0.005
"""A cue fires often if it matches more than a few commands, and more than this share of them."""
_QUOTING = str.maketrans("", "", "'\"\\")


class Example(TypedDict):
    command: str
    agent: str
    session: str
    turn: str


class CueTrial(TypedDict):
    cue: str
    stopped: int
    commands: int
    """How many it was tried on."""
    often: bool
    examples: list[Example]


class _Stored(NamedTuple):
    example: Example
    unquoted: str


def _vary(hits: list[Example]) -> Iterable[Example]:
    """Leave out repeats of a command, unless there is room to show them all."""
    return hits if len(hits) <= MAX_EXAMPLES else unique_everseen(hits, lambda one: one["command"])


class StoredCommands:
    """The newest commands of a project that a person may read. With no project, they are those of all projects."""

    def __init__(self, actor: Actor, project: str) -> None:
        self.actor, self.project = actor, project
        self._split: dict[str, list[list[str]]] = {}

    def try_cues(self, cues: Mapping[str, Any]) -> list[CueTrial]:
        return [self._try(cue) for cue in cues.get("commands", ())]

    def _try(self, cue: str) -> CueTrial:
        # Splitting is slow, so it is kept for the lines that hold all of the cue's plain text.
        near = self._stored
        for piece in re.findall(r"[^\s*?|;&]+", cue.translate(_QUOTING)):
            near = [one for one in near if piece in one.unquoted]
        hits = [one.example for one in near if self._matches(cue, one.example["command"])]
        return {
            "cue": cue,
            "stopped": len(hits),
            "commands": len(self._stored),
            "often": len(hits) > max(FEW, OFTEN * len(self._stored)),
            "examples": take(MAX_EXAMPLES, _vary(hits)),
        }

    def _matches(self, cue: str, line: str) -> bool:
        if line not in self._split:
            self._split[line] = split_commands(line)
        return matches_line(cue, self._split[line])

    @cached_property
    def _stored(self) -> list[_Stored]:
        sessions = Session.objects.visible_to(self.actor).order_by("-ended_at", "-id")
        if self.project:
            sessions = sessions.filter(project__in=placements.find_keys([self.project]))
        actions = (
            TurnAction.objects.visible_to(self.actor)
            .alias(name=Lower("tool"))
            .filter(name__in=SHELL_TOOLS)
            .exclude(turn__standing__status__in=WITHDRAWN)
            .order_by("-id")
            .values_list("input", "turn__session", "turn__ident")
        )
        stored: list[_Stored] = []
        for some in chunked(sessions.values_list("space", "ident")[:MAX_SESSIONS], SESSIONS_AT_ONCE):
            for space, idents in map_reduce(some, lambda one: one[0], lambda one: one[1]).items():
                rows = actions.filter(turn__space=space, turn__session__in=any_of(idents))
                stored += [
                    _Stored(
                        Example(command=line, agent=space, session=session, turn=turn),
                        line.translate(_QUOTING),
                    )
                    for line, session, turn in rows[: MAX_COMMANDS - len(stored)]
                ]
        return stored
