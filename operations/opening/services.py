from enum import StrEnum

from django.db import transaction
from django.db.models import QuerySet
from more_itertools import map_reduce

from alembic_client.errors import Conflict
from foundation.accounts import people
from foundation.accounts.actors import ANYONE, Actor
from foundation.accounts.models import Role, User
from foundation.accounts.people import has_several_people
from memory.models import Session
from memory.spaces.services import create_own_space
from operations.moving.services import move_sessions


class History(StrEnum):
    """What becomes of the sessions in open spaces when a second person comes."""

    OPEN = "open"
    PRIVATE = "private"


def add_person(*, actor: Actor, name: str, role: Role, history: History | None) -> tuple[User, str]:
    """Add a person, after moving the open spaces' sessions to the first person's private space if asked to."""
    actor.require(Role.ADMIN, "add people")
    first = User.objects.first()
    with transaction.atomic():
        if first and history == History.PRIVATE and (list_exposed().exists() or has_several_people()):
            make_history_private(actor=Actor.of(first) if actor.is_command_line else actor)
        return people.add_person(actor=actor, name=name, role=role)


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
            "Someone else has already been let in, so nothing was moved. "
            "Move your sessions from their own pages, or with `alembic session move`."
        )
    exposed = list(list_exposed().values_list("space", "ident"))
    own = create_own_space(actor=actor).name
    with transaction.atomic():
        for space, idents in map_reduce(exposed, lambda row: row[0], lambda row: row[1]).items():
            move_sessions(actor=actor, space=space, idents=idents, to=own)
    return len(exposed), own
