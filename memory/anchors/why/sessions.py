"""The sessions that changed a file, and the commits that followed their edits."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Lower, Replace

from alembic_client.histories.touches import EDITING_TOOLS, list_edited
from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.anchors.why.question import WhyQuestion
from memory.models import Session, TurnAction

_SHORTEST_HASH = 7


class FileChange(NamedTuple):
    session: Session
    commits: list[str]
    """The first that it made after each edit of the file, and the line's own."""
    made_line: bool
    """It made the commit that last changed the line."""


def find_changes(
    actor: Actor, sessions: QuerySet[Session], question: WhyQuestion, limit: int
) -> tuple[list[FileChange], int]:
    """Return the newest changes among these sessions, after any that made the line, and how many there are."""
    known = {(one.space, one.ident): one for one in sessions.filter(is_erased=False)}
    actions = TurnAction.objects.visible_to(actor).annotate(
        kind=Replace(Lower("tool"), Value("_"), Value(""), output_field=TextField())
    )
    is_named = Q()
    for path in question.paths:
        is_named |= Q(input__contains=posixpath.basename(path))
    may_edit = is_named & Q(failed=False, kind__in=sorted(EDITING_TOOLS))
    may_be_blamed = Q(commits__contains=question.commit[:_SHORTEST_HASH]) if question.commit else Q()
    rows = actions.filter(may_edit | may_be_blamed).order_by()
    editing = set()
    blamed = {one for one in known.values() if any(map(question.is_blamed, one.commits.split()))}
    for space, ident, tool, given, commits in rows.values_list(
        "turn__space", "turn__session", "tool", "input", "commits"
    ).distinct():
        if session := known.get((space, ident)):
            if _edits(session, tool, given, question):
                editing.add(session)
            if any(map(question.is_blamed, commits.split())):
                blamed.add(session)
    ranked = sorted(editing | blamed, key=lambda one: (one in blamed, one.ended_at, one.pk), reverse=True)
    telling = actions.filter(may_edit | ~Q(commits=""))
    changes = []
    for session in ranked[:limit]:
        own = telling.filter(turn__in=any_of(session.records.values_list("pk", flat=True)))
        changes.append(FileChange(session, _list_commits(session, own, question), session in blamed))
    return changes, len(ranked)


def _edits(session: Session, tool: str, given: str, question: WhyQuestion) -> bool:
    return not set(question.paths).isdisjoint(list_edited(tool, given, session.root, session.folder))


def _list_commits(session: Session, actions: Iterable[TurnAction], question: WhyQuestion) -> list[str]:
    commits: list[str] = []
    is_edited = False
    for action in actions:
        if made := action.commits.split():
            commits += made if is_edited else filter(question.is_blamed, made)
            is_edited = False
        else:
            is_edited = is_edited or _edits(session, action.tool, action.input, question)
    if not any(map(question.is_blamed, commits)):
        commits += [one[:_SHORTEST_HASH] for one in session.commits.split() if question.is_blamed(one)]
    return list(dict.fromkeys(commits))
