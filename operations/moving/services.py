from collections.abc import Iterable

from alembic_client.errors import Invalid
from alembic_client.text import clean, quoted
from distillation.models import Batch
from foundation.accounts import audit
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.db import exclusive, scan
from foundation.jobs.models import Job
from foundation.jobs.services import list_jobs
from memory import storage
from memory.access import closed_spaces, confine, memory_lock, private_spaces
from memory.models import Session
from memory.queries import has_brought
from memory.spaces import moves
from memory.spaces.services import require_destination
from sessions.models import ReadFile
from sessions.services import KIND, get_session


def require_right(actor: Actor, session: Session) -> None:
    """Check that this person may move the session.

    To take a session out of an open space takes it from everyone.
    """
    actor.require(Role.MEMBER, "move sessions")
    if session.space not in private_spaces() and not has_brought(actor, session):
        actor.require(Role.ADMIN, "move a session that someone else brought to an open space")


def move_sessions(*, actor: Actor, space: str, idents: Iterable[str], to: str) -> list[Session]:
    """Move sessions to another space, all of them or none.

    Those that have been moved there already are left, so asking twice does no harm.
    """
    actor.require(Role.MEMBER, "move sessions")
    if require_destination(actor, to, "to") == (space := clean(space)):
        raise Invalid(f"That is the space that it is in. Name another than {quoted(to)}.", field="to")
    idents = [*dict.fromkeys(map(clean, idents))]
    with exclusive("distillation"), memory_lock():
        places = {} if space in closed_spaces(actor) else moves.find_moved(space, idents).places
        here = storage.find_sessions(space, idents)  # A session that went on after a move has turns in both.
        for ident in idents:
            if places.get(ident) == to and ident not in here:
                continue
            session = get_session(space, ident, actor)
            require_right(actor, session)
            moves.move_session(session, to, actor.name)
            audit.note(actor.name, "share", "session", f"a session, from {space} to {to}")
            batches = Batch.objects.filter(space=space, session=session.ident)
            for job in {*_list_imports(space, session.ident), *(one.job for one in batches if one.job)}:
                confine(job, [to])
            batches.update(space=to)
        ReadFile.objects.filter(space=space).delete()  # They would count its turns as still there.
    return [get_session(to, ident, actor) for ident in idents]


def _list_imports(space: str, ident: str) -> list[Job]:
    """Return the import jobs that listed a session, since their reports name its file."""
    jobs = list_jobs(COMMAND_LINE).filter(kind=KIND, params__options__agent=space)
    listings = scan(jobs.values_list("pk", "result__listing"), 20)
    return list(
        jobs.filter(
            pk__in=[key for key, listed in listings if any(one["id"] == ident for one in listed or ())]
        )
    )
