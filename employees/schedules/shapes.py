from datetime import datetime
from itertools import islice

from typing_extensions import TypedDict

from alembic_client.times import format_time
from employees.core import cron
from employees.core.steps import MAX_STEPS
from employees.models import Firing, Schedule
from employees.schedules.declarations import describe_misfit, find_ceiling
from employees.schedules.needs import list_missing
from employees.schedules.pauses import describe_failure, describe_pause, owner_of
from foundation.core.money import format_optional_usd
from foundation.gateway.ledger import add_up
from foundation.gateway.shapes import ChargesOut, charges_out
from memory.access import private_spaces


class ScheduleOut(TypedDict):
    id: int
    employee: str
    cron: str
    timezone: str
    words: str
    goal: str
    online: bool
    tools: bool
    max_steps: int
    deliver: str | None
    runs_as: str
    """In whose name it fires, and so whose spaces it reads."""
    may_be_withheld: bool
    """It delivers, and binds a private space. A result that draws on that is not sent."""
    missing: list[str]
    """The connectors, tools and webhook that it names and that are not there. It won't run online without them."""
    misfit: str | None
    """Why its first step can never fit its ceiling."""
    paused: str | None
    next: list[str]
    max_cost_usd: str | None
    max_monthly_usd: str | None


class FiringOut(ChargesOut):
    due_at: str
    state: str
    job: int | None
    run: int | None
    conversation: str | None
    """That of a run with tools."""
    delivery: str | None
    """The state of its job."""
    waiting: int | None
    """A call that a person must allow or deny."""
    error: str | None
    """Why it failed, or why its result was not posted."""


def next_times(schedule: Schedule) -> list[datetime]:
    if schedule.next_at is None or schedule.pause_reason or schedule.employee.is_archived:
        return []
    return [
        schedule.next_at,
        *islice(cron.times_after(schedule.cron, schedule.timezone, schedule.next_at), 2),
    ]


def schedule_out(schedule: Schedule) -> ScheduleOut:
    """Describe a schedule. The two costs are what it could cost online, whether or not it is."""
    definition = schedule.employee.definition
    cost = find_ceiling(definition, schedule)
    return {
        "id": schedule.pk,
        "employee": schedule.employee.slug,
        "cron": schedule.cron,
        "timezone": schedule.timezone,
        "words": cron.in_words(schedule.cron),
        "goal": schedule.goal,
        "online": schedule.online,
        "tools": schedule.tools,
        "max_steps": (schedule.max_steps or MAX_STEPS) if schedule.tools else 1,
        "deliver": schedule.deliver or None,
        "runs_as": owner_of(schedule).name,
        "may_be_withheld": bool(schedule.deliver and private_spaces().intersection(definition.memory.agents)),
        "missing": list_missing(definition, schedule),
        "misfit": describe_misfit(definition, schedule) or None,
        "paused": describe_pause(schedule) or None,
        "next": [format_time(time) for time in next_times(schedule)],
        "max_cost_usd": format_optional_usd(cost),
        "max_monthly_usd": format_optional_usd(
            cost and cost * cron.most_in_a_month(schedule.cron, schedule.timezone)
        ),
    }


def firing_out(firing: Firing) -> FiringOut:
    job = firing.job
    return {
        "due_at": format_time(firing.due_at),
        "state": job.state if job else "skipped",
        "job": firing.job_id,
        "run": job.run.pk if job and hasattr(job, "run") else None,
        "conversation": job.chat_turn.conversation.ident if job and hasattr(job, "chat_turn") else None,
        "delivery": job.passed_on.job.state if job and hasattr(job, "passed_on") else None,
        "waiting": next((one.pk for one in job.chat_turn.waiting), None)
        if job and hasattr(job, "chat_turn")
        else None,
        "error": (job.error or describe_failure(job) or None) if job else "The run before it had not ended.",
        **charges_out(add_up(job.calls.all() if job else ())),
    }
