"""A person's answer to a call that waits."""

from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from alembic_client.errors import Conflict, NotFound
from conversations.models import Permit, PermitState, Turn
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.jobs.models import OPEN_STATES
from foundation.jobs.services import hasten_job


def _list_permits(actor: Actor) -> QuerySet[Permit]:
    readable = Turn.objects.visible_to(actor).filter(pk=OuterRef("turn"))
    return Permit.objects.filter(Exists(readable)).select_related(
        "message", "turn__conversation__employee", "turn__job__user"
    )


def list_waiting(actor: Actor) -> QuerySet[Permit]:
    return (
        _list_permits(actor)
        .filter(state=PermitState.WAITING, expires_at__gt=timezone.now(), turn__job__state__in=OPEN_STATES)
        .order_by("id")
    )


def decide(*, actor: Actor, ident: int, allow: bool, inline: bool = False) -> Permit:
    """Allow or deny a call that waits.

    The first answer counts. With `inline`, the caller carries the turn on, and no worker is woken.
    """
    actor.require(Role.MEMBER, "allow or deny a call")
    state = PermitState.ALLOWED if allow else PermitState.DENIED
    is_first = list_waiting(actor).filter(pk=ident).exists() and Permit.objects.filter(
        pk=ident, state=PermitState.WAITING
    ).update(state=state, decided_by=actor.name)
    if (permit := _list_permits(actor).filter(pk=ident).exclude(reason="").first()) is None:
        raise NotFound(f"No call {ident} waits. `alembic approval list` names those that do.")
    if not is_first:
        verb = "denied" if permit.state == PermitState.DENIED else "allowed"
        raise Conflict(
            f"{permit.decided_by} has already {verb} this call."
            if permit.decided_by
            else "This call no longer waits: it has expired, or its turn was stopped."
        )
    transaction.on_commit(partial(go_on_if_decided, permit.turn.job_id, wake=not inline))
    return permit


def go_on_if_decided(job_id: int, *, wake: bool = True) -> None:
    """Queue a turn's job again once its calls are all decided.

    This also runs after each attempt, since an answer may have come while the job was stepping back.
    """
    turn = Turn.objects.visible_to(COMMAND_LINE).filter(job=job_id, job__state__in=OPEN_STATES).first()
    last = turn.messages.last() if turn else None
    if last and last.permits.exists() and not last.permits.filter(state=PermitState.WAITING).exists():
        hasten_job(job_id, wake=wake)
