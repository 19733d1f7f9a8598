"""What a disabled person leaves behind, and what an admin does with it."""

from typing import Literal

from typing_extensions import TypedDict

from alembic_client.errors import Conflict
from distillation import orders
from distillation.models import StandingOrder
from employees.schedules import services as schedules
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role, User
from foundation.accounts.people import get_person
from foundation.db import exclusive
from foundation.jobs.models import Job
from memory.spaces import services as spaces
from operations.retention.services import LossOut, count_loss, drop_all

SpaceChoice = Literal["keep", "join", "drop"]
WorkChoice = Literal["keep", "take", "stop"]


class LeavingOut(TypedDict):
    name: str
    spaces: list[LossOut]
    """The private spaces that nobody who is enabled can read, with what dropping their transcripts would take."""
    schedules: list[int]
    orders: list[str]
    """The spaces whose standing orders are theirs."""


def list_left(*, actor: Actor, name: str) -> LeavingOut:
    person = _get_disabled(actor, name)
    alone = person.spaces.filter(is_private=True).exclude(members__is_active=True).order_by("name")
    theirs = schedules.list_schedules().filter(owner=person, paused_by="")
    return {
        "name": person.name,
        "spaces": [count_loss(one.name) for one in alone],
        "schedules": list(theirs.values_list("pk", flat=True)),
        "orders": sorted(
            StandingOrder.objects.filter(user=person, is_on=True).values_list("space", flat=True)
        ),
    }


def settle(
    *, actor: Actor, name: str, space: SpaceChoice = "keep", work: WorkChoice = "keep", inline: bool = False
) -> list[Job]:
    """Join a disabled person's spaces or drop their transcripts unread, and take over or stop their work.

    Returns the jobs that finish the erasures.
    """
    if space == "join" and actor.user_id is None:
        raise Conflict("The command line reads every space already. `alembic space add` lets a person in.")
    jobs = []
    with exclusive("people"):
        left = list_left(actor=actor, name=name)
        for one in left["spaces"]:
            if space == "join":
                spaces.add_member(actor=actor, name=one["agent"], user=actor.name)
            elif space == "drop":
                jobs += drop_all(actor, one["agent"], inline=inline)
        if work != "keep":
            _settle_work(actor, left, is_taken=work == "take")
    return jobs


def _settle_work(actor: Actor, left: LeavingOut, *, is_taken: bool) -> None:
    for key in left["schedules"]:
        if is_taken:
            schedules.take_over(actor=actor, schedule_id=key)
        schedules.set_paused(actor=actor, schedule_id=key, paused=not is_taken)
    readable = {one.space for one in orders.list_orders(actor)}
    for order in StandingOrder.objects.filter(space__in=left["orders"]):
        if order.space not in readable:
            orders.set_order(actor=COMMAND_LINE, space=order.space, terms=None, asked_by=actor.name)
        else:
            terms = orders.Terms(model=order.model, monthly_usd=order.monthly_usd) if is_taken else None
            orders.set_order(actor=actor, space=order.space, terms=terms)


def _get_disabled(actor: Actor, name: str) -> User:
    actor.require(Role.ADMIN, "settle what a person leaves")
    if (person := get_person(name)).is_active:
        raise Conflict(f"{person.name} is enabled. Disable them first.")
    return person
