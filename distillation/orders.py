"""Standing orders: a model and a monthly cap, agreed once, under which a space's quiet sessions are distilled."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from typing_extensions import TypedDict

from distillation.handouts import list_undistilled
from distillation.models import Batch, StandingOrder
from distillation.planning import HANDED_OUT_FOR, Planner
from distillation.services import KIND, Distillation
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.core.errors import AlembicError, Invalid
from foundation.core.money import format_usd
from foundation.core.text import counted
from foundation.core.validation import Dollars, ModelName, Strict
from foundation.db import any_of, exclusive, save_changes
from foundation.gateway.ledger import month_start, total_charged
from foundation.gateway.prices import require_tariff
from foundation.jobs.models import OPEN_STATES, JobState
from foundation.jobs.services import create_job
from memory.access import closed_spaces, confine, require_writable

QUIET_FOR = timedelta(minutes=30)
PAUSE = timedelta(hours=1)
SESSIONS_IN_A_JOB = 200


class Terms(Strict):
    model: ModelName
    monthly_usd: Dollars


class OrderOut(TypedDict):
    agent: str
    on: bool
    model: str
    monthly_usd: str
    spent_usd: str
    """This month."""
    author: str
    stopped: str | None
    """Why it is not distilling."""


def order_out(order: StandingOrder) -> OrderOut:
    return {
        "agent": order.agent,
        "on": order.is_on,
        "model": order.model,
        "monthly_usd": format_usd(order.monthly_usd),
        "spent_usd": format_usd(total_charged(order.account.calls_this_month())),
        "author": order.actor.name,
        "stopped": order.note or None,
    }


def list_orders(actor: Actor) -> list[StandingOrder]:
    """Those that are on."""
    orders = StandingOrder.objects.filter(is_on=True).exclude(agent__in=any_of(closed_spaces(actor)))
    return list(orders.select_related("user").order_by("agent"))


def set_order(*, actor: Actor, agent: str, terms: Terms | None) -> StandingOrder:
    """None turns it off. A job that is under way waits for the calls that it has made, and makes no more."""
    actor.require(Role.MEMBER, "distil")
    require_writable(actor, agent)
    if terms:
        require_tariff(terms.model)
    with exclusive("orders"):
        order = StandingOrder.objects.filter(agent=agent).first()
        if not (terms or order):
            raise Invalid(f"{agent} has no standing order, so there is nothing to turn off.")
        order = order or StandingOrder(agent=agent)
        vars(order).update(
            dict(terms or {}), is_on=bool(terms), user_id=actor.user_id, is_borrowed=actor.is_borrowed
        )
        order.tried, order.stopped_until, order.note = {}, None, ""
        order.save()
    return order


def start_due_orders() -> None:
    """Any number of sweepers may call this."""
    due = StandingOrder.objects.filter(
        Q(stopped_until=None) | Q(stopped_until__lte=timezone.now()), is_on=True
    )
    for order in due.exclude(job__state__in=OPEN_STATES):
        if order.job_id or _choose_sessions(order):
            with exclusive("orders"):
                for same in due.filter(pk=order.pk, job=order.job_id):
                    _note_ending(same) if same.job else _start(same)


def _choose_sessions(order: StandingOrder) -> list[tuple[int, int]]:
    quiet = list_undistilled(order.agent, COMMAND_LINE).filter(ended_at__lt=timezone.now() - QUIET_FOR)
    out = Batch.objects.filter(
        agent=order.agent, outcome="", handed_out_at__gt=timezone.now() - HANDED_OUT_FOR
    )
    quiet = quiet.exclude(ident__in=out.values("session"))
    rows = quiet.values_list("pk", "turns")[: SESSIONS_IN_A_JOB + len(order.tried)]
    return [(key, turns) for key, turns in rows if order.tried.get(str(key)) != turns][:SESSIONS_IN_A_JOB]


def _start(order: StandingOrder) -> None:
    try:
        order.actor.require(Role.MEMBER, "distil")
        require_writable(order.actor, order.agent)
    except AlembicError:
        note = (
            f"{order.actor.name} agreed to it, and may no longer distil there. Someone else can agree to it."
        )
        return save_changes(order, stopped_until=timezone.now() + PAUSE, note=note)
    chosen = dict(_choose_sessions(order))
    params = Distillation(
        model=order.model,
        write=True,
        retry=False,
        sessions=list(chosen),
        sizes=list(chosen.values()),
        agreed={},
        limits=Planner(order.model).limits,
        order=order.pk,
        terms=order.terms,
    )
    title = f"Distil {counted(len(chosen), 'quiet session')} with {order.model}"
    job = create_job(actor=order.actor, kind=KIND, title=title, params=params)
    confine(job, [order.agent])
    return save_changes(order, job_id=job.pk, stopped_until=None, note="")


def note_ending(job_id: int) -> None:
    with exclusive("orders"):
        for order in StandingOrder.objects.filter(job=job_id).exclude(job__state__in=OPEN_STATES):
            _note_ending(order)


def _note_ending(order: StandingOrder) -> None:
    """A session whose reply was of no use is not tried again until it grows."""
    job, order.job = order.job, None
    assert job
    asked = Distillation(**job.params)
    if asked.terms != order.terms:
        save_changes(order, job_id=None)
    elif job.state == JobState.DONE:
        tried = order.tried | dict(zip(map(str, asked.sessions), asked.sizes, strict=True))
        unfinished = map(str, list_undistilled(order.agent, COMMAND_LINE).values_list("pk", flat=True))
        save_changes(order, job_id=None, tried={key: tried[key] for key in unfinished if key in tried})
    else:
        is_at_cap = order.account.cap_name in job.error
        until = (month_start() + timedelta(days=32)).replace(day=1) if is_at_cap else timezone.now() + PAUSE
        again = "" if is_at_cap else " It is tried again within an hour."
        save_changes(order, job_id=None, stopped_until=until, note=job.error.strip() + again)
