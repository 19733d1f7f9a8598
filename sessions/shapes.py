from typing import Literal

from typing_extensions import TypedDict

from alembic_client.times import format_time
from memory.models import Session


class SessionOut(TypedDict):
    id: str
    agent: str
    title: str
    source: str
    project: str
    """Its folder."""
    project_name: str | None
    branch: str
    commit: str
    """The one that it began at, where its format records that."""
    author: str
    """The account that brought it."""
    person: str | None
    """Whose session it was, where its source says: the author of its checkpoints."""
    commits: list[str]
    """Those that name its checkpoints."""
    distilled: Literal["no", "skipped", "partly", "yes"]
    snippet: str | None
    """In a search, the passage that matches best."""
    model: str
    forked_from: str | None
    turns: int
    started_at: str
    ended_at: str
    example: bool
    erased: bool


def session_out(session: Session) -> SessionOut:
    return {
        "id": session.ident,
        "agent": session.space,
        "title": session.title,
        "source": session.source,
        "project": session.folder,
        "project_name": session.project_name or None,
        "branch": session.branch,
        "commit": session.commit,
        "author": session.author,
        "person": session.person or None,
        "commits": session.commits.split(),
        "distilled": session.distilled,
        "snippet": session.snippet or None,
        "model": session.model,
        "forked_from": session.parent or None,
        "turns": session.turns,
        "started_at": format_time(session.started_at),
        "ended_at": format_time(session.ended_at),
        "example": session.is_example,
        "erased": session.is_erased,
    }
