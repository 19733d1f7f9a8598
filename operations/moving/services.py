from collections.abc import Iterable
from contextlib import ExitStack

from distillation.models import Batch
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import Invalid
from foundation.core.text import clean, quoted
from foundation.db import exclusive
from memory import storage
from memory.access import closed_spaces, private_spaces, require_writable
from memory.models import Session
from memory.reading import has_brought
from memory.spaces import moving
from sessions.models import ReadFile
from sessions.services import get_session


def require_right(actor: Actor, session: Session) -> None:
    """To take a session out of an open space takes it from everyone."""
    actor.require(Role.MEMBER, "move sessions")
    if session.agent not in private_spaces() and not has_brought(actor, session):
        actor.require(Role.ADMIN, "move a session that someone else brought to an open space")


def move_sessions(*, actor: Actor, agent: str, idents: Iterable[str], to: str) -> list[Session]:
    """All of them or none. Those that have been moved there already are left, so asking twice does no harm."""
    actor.require(Role.MEMBER, "move sessions")
    if require_writable(actor, to, "to") == (agent := clean(agent)):
        raise Invalid(f"That is the space that it is in. Name another than {quoted(to)}.", field="to")
    idents = [*dict.fromkeys(map(clean, idents))]
    with ExitStack() as locks:
        locks.enter_context(exclusive("distillation"))
        for space in sorted([agent, to]):
            locks.enter_context(storage.writing_to(space))
        done = {} if agent in closed_spaces(actor) else moving.find_moved(agent, idents).sessions
        for session in (get_session(agent, ident, actor) for ident in idents if done.get(ident) != to):
            require_right(actor, session)
            moving.move_session(session, to, actor.name)
            Batch.objects.filter(agent__in=[agent, ""], session=session.ident).update(agent=to)
        ReadFile.objects.filter(agent=agent).delete()  # They would count its turns as still there.
    return [get_session(to, ident, actor) for ident in idents]
