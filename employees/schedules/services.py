"""Listing, firing and pausing schedules. `conversations/scheduled.py` carries a firing out."""

from datetime import datetime
from decimal import Decimal

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet, Subquery
from django.utils import timezone

from alembic_client.errors import Conflict, Forbidden, NotFound
from employees.core import cron
from employees.models import Employee, Firing, Schedule
from employees.schedules import pauses
from employees.schedules.declarations import find_ceiling
from employees.webhooks.delivering import deliver_result
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import exclusive, save_changes
from foundation.gateway.ledger import list_calls
from foundation.jobs.kinds import Payload
from foundation.jobs.models import OPEN_STATES, Job, JobState
from foundation.jobs.services import create_job, list_jobs

KIND = "employees.scheduled"


class ScheduledTurn(Payload):
    online: bool
    version: int | None = None
    """The employee's, as the person who asked for the turn was shown it."""
    is_due: bool = False
    """The scheduler fired it."""


def list_schedules(employee: Employee | None = None) -> QuerySet[Schedule]:
    schedules = Schedule.objects.filter(next_at__isnull=False).select_related("employee").order_by("id")
    return schedules.filter(employee=employee) if employee else schedules


def list_halted() -> QuerySet[Schedule]:
    """List the schedules that paused themselves, and wait for a person."""
    return list_schedules().filter(employee__is_archived=False, paused_by="").exclude(pause_reason="")


def list_failing(actor: Actor) -> list[tuple[Schedule, Job, str]]:
    """List the schedules that still fire, though their last run failed or wasn't delivered, with its job and why."""
    jobs = list_jobs(actor).filter(firing__schedule=OuterRef("pk"), created_at__gte=OuterRef("resumed_at"))
    last = jobs.exclude(state__in=(*OPEN_STATES, JobState.CANCELLED)).order_by("-id").values("pk")[:1]
    firing = list_schedules().filter(employee__is_archived=False, pause_reason="")
    latest = list_jobs(actor).filter(pk__in=firing.values_list(Subquery(last)))
    return [
        (job.firing.schedule, job, reason)
        for job in latest.select_related("passed_on__job", "firing__schedule__employee").defer("result")
        if (reason := pauses.describe_failure(job))
    ]


def get_schedule(schedule_id: int) -> Schedule:
    schedule = list_schedules().filter(pk=schedule_id).first()
    if schedule is None:
        raise NotFound(f"There is no schedule {schedule_id}. `alembic schedule list` names them.")
    return schedule


def list_firings(actor: Actor) -> QuerySet[Firing]:
    firings = (
        Firing.objects.select_related(
            "job__user", "job__run", "job__chat_turn__conversation", "job__passed_on__job"
        )
        .defer("job__run__request")
        .order_by("-id")
    )
    firings = firings.filter(Q(job=None) | Exists(list_jobs(actor).filter(pk=OuterRef("job"))))
    return firings.prefetch_related(Prefetch("job__calls", list_calls()))


def tick() -> None:
    """Fire what is due. Any number of schedulers may call this at once."""
    now = timezone.now()
    due = list_schedules().filter(next_at__lte=now, pause_reason="", employee__is_archived=False)
    for key in list(due.values_list("pk", flat=True)):
        with exclusive("employees"):
            schedule = due.filter(pk=key).first()
            if schedule and schedule.next_at and not pauses.pause_if_failing(schedule):
                _fire(schedule, pauses.owner_of(schedule), schedule.next_at, online=schedule.online)
                # From now, not from the due time, so that downtime gives one catch-up.
                save_changes(schedule, next_at=next(cron.times_after(schedule.cron, schedule.timezone, now)))


def run_now(
    *,
    actor: Actor,
    schedule_id: int,
    may_spend: bool = True,
    inline: bool = False,
    version: int | None = None,
    max_cost_usd: Decimal | None = None,
) -> Job:
    """Fire a schedule now.

    `version` is the employee's and `max_cost_usd` the price, as the person was shown them.
    """
    actor.require(Role.MEMBER, "run schedules")
    with exclusive("employees"):
        schedule = get_schedule(schedule_id)
        schedule.employee.require_active()
        online = schedule.online and may_spend
        cost = find_ceiling(schedule.employee.definition, schedule) if online else None
        price_rose = cost is not None and max_cost_usd is not None and cost > max_cost_usd
        if online and (price_rose or version not in (None, schedule.employee.version)):
            raise Conflict(
                "The employee or its price has changed since you looked, so nothing was sent. Look again."
            )
        if job := _fire(schedule, actor, timezone.now(), online=online, inline=inline, version=version):
            return job
        running = schedule.firings.filter(job__state__in=OPEN_STATES).values("job")
        is_held = any(
            hasattr(job, "chat_turn") and job.chat_turn.waiting
            for job in list_jobs(actor).filter(pk__in=running)
        )
        advice = "Allow or deny the call that it waits for." if is_held else "Wait for it."
        raise Conflict(f"This schedule is running already, and its runs never overlap. {advice}")


def set_paused(*, actor: Actor, schedule_id: int, paused: bool, version: int | None = None) -> Schedule:
    """Pause or resume a schedule. Resuming skips what was missed."""
    actor.require(Role.MEMBER, "pause or resume schedules")
    with exclusive("employees"):
        schedule, now = get_schedule(schedule_id), timezone.now()
        if paused and not schedule.awaits_owner:
            save_changes(schedule, pause_reason=f"Paused by {actor.name}.", paused_by=actor.name)
        elif schedule.pause_reason and not paused:
            if pauses.is_taken_by_resuming(schedule):
                _give_to(schedule, actor, version)
            next_at = next(cron.times_after(schedule.cron, schedule.timezone, now))
            save_changes(
                schedule, pause_reason="", paused_by="", awaits_owner=False, resumed_at=now, next_at=next_at
            )
    return schedule


def take_over(*, actor: Actor, schedule_id: int, version: int | None = None) -> Schedule:
    """Let a schedule run in this person's name from now on, and so read the spaces that they can."""
    actor.require(Role.MEMBER, "take over schedules")
    with exclusive("employees"):
        _give_to(schedule := get_schedule(schedule_id), actor, version)
    return schedule


def _give_to(schedule: Schedule, actor: Actor, version: int | None) -> None:
    """Change a schedule's owner. `version` is the employee's, as this person was shown it."""
    if version not in (None, schedule.employee.version):
        raise Conflict(
            "The employee has changed since you looked, so it does not run in your name. Look again."
        )
    if actor.is_borrowed:
        raise Forbidden("A token that someone else made for you can't put a schedule in your name.")
    if schedule.owner_id != actor.user_id:
        subject = f"schedule {schedule.pk} of {schedule.employee.slug}, from {pauses.owner_of(schedule).name}"
        audit.note(actor.name, "schedule", "taken", subject)
    save_changes(schedule, owner_id=actor.user_id)


def note_ending(job_id: int) -> None:
    for schedule in Schedule.objects.filter(firings__job=job_id):
        pauses.note_if_fruitless(job_id)
        pauses.pause_if_failing(schedule)
    deliver_result(job_id)


def _fire(
    schedule: Schedule,
    actor: Actor,
    due_at: datetime,
    *,
    online: bool,
    inline: bool = False,
    version: int | None = None,
) -> Job | None:
    """Make a firing's job. If the last run hasn't ended, note this one as skipped and return None."""
    job = None
    if not schedule.firings.filter(job__state__in=OPEN_STATES).exists():
        title = f"Scheduled {'turn' if online else 'dry run'} of {schedule.employee.slug}"
        job = create_job(
            actor=actor,
            kind=KIND,
            title=title,
            params=ScheduledTurn(online=online, version=version, is_due=due_at == schedule.next_at),
            inline=inline,
        )
    schedule.firings.create(due_at=due_at, job=job)
    return job
