from django.db import transaction
from django.db.models import QuerySet
from more_itertools import map_reduce

from alembic_client.errors import Conflict
from foundation.accounts.actors import ANYONE, Actor
from foundation.accounts.models import Role
from foundation.accounts.people import has_several_people
from memory.models import Session
from memory.spaces.services import create_own_space
from operations.moving.services import move_sessions


def list_exposed() -> QuerySet[Session]:
    """The sessions that a second person would be able to read. There are none once a second person is here."""
    if has_several_people():
        return Session.objects.none()
    return Session.objects.visible_to(ANYONE).filter(is_example=False, is_erased=False).order_by("id")


def make_history_private(*, actor: Actor) -> tuple[int, str]:
    """Move every exposed session to the admin's own space, or none. Return how many moved, and the space."""
    actor.require(Role.ADMIN, "make everything that was imported private")
    if has_several_people():
        raise Conflict(
            "Someone else has been let in since you opened the page, so nothing was moved. "
            "Move your sessions from their own pages, or with `alembic session move`."
        )
    exposed = list(list_exposed().values_list("space", "ident"))
    own = create_own_space(actor=actor).name
    with transaction.atomic():
        for space, idents in map_reduce(exposed, lambda row: row[0], lambda row: row[1]).items():
            move_sessions(actor=actor, space=space, idents=idents, to=own)
    return len(exposed), own
