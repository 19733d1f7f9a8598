"""Standing orders: a model and a monthly cap, agreed once, under which a space's quiet sessions are distilled."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone
from typing_extensions import TypedDict

from alembic_client.errors import Invalid
from alembic_client.text import counted
from distillation.cues import services as cues
from distillation.cues.requests import list_free
from distillation.models import Batch, StandingOrder
from distillation.plan import HANDED_OUT_FOR, Planner
from distillation.services import KIND, Distillation
from distillation.shapes import Obstacle
from distillation.surveys import list_undistilled, survey
from foundation.accounts import audit
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.core.money import describe_cap, format_usd
from foundation.core.validation import Dollars, ModelName, Strict
from foundation.db import any_of, exclusive, save_changes
from foundation.gateway.ledger import month_start, total_charged
from foundation.gateway.models import Call
from foundation.gateway.prices import require_tariff
from foundation.jobs.models import OPEN_STATES, Job, JobState
from foundation.jobs.services import create_job
from memory.access import closed_spaces, confine, require_writable
from memory.models import Session

QUIET_FOR = timedelta(minutes=30)
PAUSE = timedelta(hours=1)
REFUSED_PAUSE = timedelta(days=1)
SESSIONS_IN_A_JOB = 200


class Terms(Strict):
    model: ModelName
    monthly_usd: Dollars


class RefusalOut(TypedDict):
    session: str
    title: str
    reason: str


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
    refused: list[RefusalOut]
    """The sessions that the provider turned away. Each is offered again once a day."""


def order_out(order: StandingOrder) -> OrderOut:
    return {
        "agent": order.space,
        "on": order.is_on,
        "model": order.model,
        "monthly_usd": format_usd(order.monthly_usd),
        "spent_usd": format_usd(total_charged(order.account.calls_this_month())),
        "author": order.actor.name,
        "stopped": order.note or None,
        "refused": _list_refusals(order),
    }


def _list_refusals(order: StandingOrder) -> list[RefusalOut]:
    reasons = dict(_list_refused_calls(order).values_list("pk", "note"))
    return [
        {
            "session": session.ident,
            "title": session.title,
            "reason": reasons.get(order.refused[str(session.pk)], ""),
        }
        for session in _list_refused_sessions(order)
    ]


def _list_refused_sessions(order: StandingOrder) -> QuerySet[Session]:
    return list_undistilled(order.space, COMMAND_LINE).filter(pk__in=any_of(map(int, order.refused)))


def _list_refused_calls(order: StandingOrder) -> QuerySet[Call]:
    return Call.objects.filter(pk__in=any_of(order.refused.values()))


def list_orders(actor: Actor) -> list[StandingOrder]:
    """List the standing orders that are on."""
    orders = StandingOrder.objects.filter(is_on=True).exclude(space__in=any_of(closed_spaces(actor)))
    return list(orders.select_related("user").order_by("space"))


def set_order(*, actor: Actor, space: str, terms: Terms | None, asked_by: str = "") -> StandingOrder:
    """Set a space's standing order, or with None turn it off.

    New terms leave it in its owner's name, unless they may no longer distil there.
    A job that is under way waits for the calls that it has made, and makes no more.
    `asked_by` is the admin on whose behalf the command line acts, in a space that they can't read.
    """
    actor.require(Role.MEMBER, "distil")
    require_writable(actor, space)
    if terms:
        require_tariff(terms.model)
    with exclusive("orders"):
        order = StandingOrder.objects.filter(space=space).first()
        if not (terms or order):
            raise Invalid(f"{space} has no standing order, so there is nothing to turn off.")
        order = order or StandingOrder(space=space)
        if terms and not (order.pk and order.is_on and _may_distil(order)):
            order.user_id, order.is_borrowed = actor.user_id, actor.is_borrowed
        vars(order).update(dict(terms or {}), is_on=bool(terms))
        order.tried, order.refused = {}, {}
        order.stopped_until, order.note = None, ""
        order.save()
        agreed = (
            f"{terms.model}, {describe_cap(terms.monthly_usd)}, as {order.actor.name}" if terms else "off"
        )
        audit.note(asked_by or actor.name, "budget", "order-set", f"distilling {space}: {agreed}")
    return order


def start_due_orders() -> None:
    """Start a job for each standing order that has work. Any number of sweepers may call this."""
    due = StandingOrder.objects.filter(
        Q(stopped_until=None) | Q(stopped_until__lte=timezone.now()), is_on=True
    )
    for order in due.exclude(job__state__in=OPEN_STATES):
        if order.job_id or _choose_sessions(order) or _has_records_for_cues(order):
            with exclusive("orders"):
                for same in due.filter(pk=order.pk, job=order.job_id):
                    _note_ending(same) if same.job else _start(same)


def _has_records_for_cues(order: StandingOrder) -> bool:
    return list_free(order.actor, order.space, failed_with=order.model).exists()


def _choose_sessions(order: StandingOrder) -> list[tuple[int, int]]:
    quiet = list_undistilled(order.space, COMMAND_LINE).filter(ended_at__lt=timezone.now() - QUIET_FOR)
    survey(quiet, COMMAND_LINE)
    out = Batch.objects.filter(
        space=order.space, outcome="", handed_out_at__gt=timezone.now() - HANDED_OUT_FOR
    )
    quiet = quiet.exclude(ident__in=out.values("session"))
    fresh = quiet.exclude(pk__in=any_of(map(int, order.refused)))
    rows = list(fresh.values_list("pk", "turns")[: SESSIONS_IN_A_JOB + len(order.tried)])
    # A refusal costs nothing, and its cause may pass. These go last, so that they hold up no others.
    rows += quiet.filter(pk__in=any_of(_list_due_again(order))).values_list("pk", "turns")
    return [(key, turns) for key, turns in rows if order.tried.get(str(key)) != turns][:SESSIONS_IN_A_JOB]


def _list_due_again(order: StandingOrder) -> list[int]:
    recent = _list_refused_calls(order).filter(created_at__gt=timezone.now() - REFUSED_PAUSE)
    recent_calls = set(recent.values_list("pk", flat=True))
    return [int(key) for key, call in order.refused.items() if call not in recent_calls]


def _may_distil(order: StandingOrder) -> bool:
    return order.actor.is_member and order.space not in closed_spaces(order.actor)


def _start(order: StandingOrder) -> None:
    if not _may_distil(order):
        note = (
            f"{order.actor.name} agreed to it, and may no longer distil there. Someone else can agree to it."
        )
        return save_changes(order, stopped_until=timezone.now() + PAUSE, note=note)
    if not (chosen := dict(_choose_sessions(order))):
        plan = cues.make_plan(order.actor, order.model, order.space, is_order=True)
        job = cues.queue_plan(order.actor, plan, order)
        return save_changes(order, job_id=job.pk, stopped_until=None, note="")
    params = Distillation(
        model=order.model,
        write=True,
        retry=False,
        sessions=list(chosen),
        sizes=list(chosen.values()),
        refused_before=list(_list_refused_sessions(order).values_list("ident", flat=True)),
        agreed={},
        limits=Planner(order.model).limits,
        order=order.pk,
        terms=order.terms,
    )
    title = f"Distil {counted(len(chosen), 'quiet session')} with {order.model}"
    job = create_job(actor=order.actor, kind=KIND, title=title, params=params)
    confine(job, [order.space])
    return save_changes(order, job_id=job.pk, stopped_until=None, note="")


def note_ending(job_id: int) -> None:
    with exclusive("orders"):
        for order in StandingOrder.objects.filter(job=job_id).exclude(job__state__in=OPEN_STATES):
            _note_ending(order)


def _note_ending(order: StandingOrder) -> None:
    """Note how the order's job ended. A session whose reply was of no use is not tried again until it grows."""
    job, order.job = order.job, None
    assert job
    if job.params.get("terms", "") != order.terms:
        return save_changes(order, job_id=None)
    if job.kind == cues.KIND:
        if job.state != JobState.DONE:
            _pause(order, job)
        return save_changes(order, job_id=None)
    asked = Distillation(**job.params)
    report = job.result or {}
    unfinished = dict(list_undistilled(order.space, COMMAND_LINE).values_list("ident", "pk"))
    refused = {
        str(unfinished[ident]): call
        for ident, call in report.get("refused", {}).items()
        if ident in unfinished
    }
    tried, still_refused = order.tried, order.refused
    has_only_refusals = bool(report.get("refused")) and not report["obstacle"]
    if job.state == JobState.DONE or has_only_refusals:
        sizes = dict(zip(map(str, asked.sessions), asked.sizes, strict=True))
        tried = tried | {key: size for key, size in sizes.items() if key not in refused}
        still_refused = {key: call for key, call in still_refused.items() if key not in sizes}
    else:
        _pause(order, job)
    keys = set(map(str, unfinished.values()))
    return save_changes(
        order,
        job_id=None,
        tried={key: size for key, size in tried.items() if key in keys},
        refused={key: call for key, call in (still_refused | refused).items() if key in keys},
    )


def _pause(order: StandingOrder, job: Job) -> None:
    """Stop an order whose job didn't finish: for the month at its cap, and otherwise for an hour."""
    if (job.result or {}).get("obstacle") == Obstacle.CAP:
        next_month = (month_start() + timedelta(days=32)).replace(day=1)
        save_changes(order, stopped_until=next_month, note=job.error.strip())
    else:
        note = f"{job.error.strip()} It is tried again within an hour."
        save_changes(order, stopped_until=timezone.now() + PAUSE, note=note)
