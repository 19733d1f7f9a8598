"""Answering why a file is as it is, for a person and for an agent."""

from collections.abc import Collection
from typing import Any, NamedTuple

from django.db.models import QuerySet

from alembic_client.times import format_time
from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.anchors.why.question import WhyQuestion
from memory.anchors.why.records import Anchored, find_anchored
from memory.anchors.why.sessions import FileChange, find_changes
from memory.core.records import Store
from memory.models import RecordQuerySet, Session
from memory.queries import list_records
from memory.recall import Binding, vouched_records
from memory.shapes import record_out

MAX_RECORDS, MAX_SESSIONS = 50, 20


class Explanation(NamedTuple):
    records: list[Anchored]
    changes: list[FileChange]
    more_records: int
    more_sessions: int


def explain(actor: Actor, projects: Collection[int], question: WhyQuestion) -> Explanation:
    """Answer from all that a person may read in these projects."""
    sessions = Session.objects.visible_to(actor).filter(project__in=any_of(projects))
    return _answer(actor, list_records(actor=actor).in_projects(projects), sessions, question)


def explain_within(binding: Binding, question: WhyQuestion, *, with_sessions: bool) -> Explanation:
    """Answer from what a binding holds. Sessions are among that only if it binds transcripts."""
    sessions = Session.objects.bound_to(binding.spaces)
    if binding.project_keys is not None:
        sessions = sessions.filter(project__in=any_of(binding.project_keys))
    if not (with_sessions and Store.TRANSCRIPT in binding.stores):
        sessions = sessions.none()
    return _answer(binding.actor, vouched_records(binding), sessions, question)


def _answer(
    actor: Actor, records: RecordQuerySet, sessions: QuerySet[Session], question: WhyQuestion
) -> Explanation:
    anchored = find_anchored(records, question)
    changes, count = find_changes(actor, sessions, question, MAX_SESSIONS) if sessions.exists() else ([], 0)
    return Explanation(anchored[:MAX_RECORDS], changes, len(anchored[MAX_RECORDS:]), count - len(changes))


def explanation_out(found: Explanation) -> dict[str, Any]:
    return {
        "records": [
            record_out(one.record) | {"tie": one.tie.value, "state": one.state, "remark": one.remark}
            for one in found.records
        ],
        "sessions": list(map(_change_out, found.changes)),
        "more_records": found.more_records,
        "more_sessions": found.more_sessions,
    }


def _change_out(change: FileChange) -> dict[str, Any]:
    session = change.session
    return {
        "id": session.ident,
        "title": session.title,
        "agent": session.space,
        "author": session.author,
        "person": session.person or None,
        "branch": session.branch,
        "ended_at": format_time(session.ended_at),
        "commits": change.commits,
        "made_line": change.made_line,
    }
