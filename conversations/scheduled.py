"""The job of a schedule's firing, which begins a turn and leaves the rest to the turn engine.

Without tools the turn is a run. With tools it is the first of a new chat, where its steps can be read.
"""

from collections.abc import Mapping

from alembic_client.errors import Conflict
from conversations import services, turns
from conversations.shapes import preview_out
from employees import runs
from employees.core.steps import MAX_STEPS
from employees.dryrun import DryRun, dry_run
from employees.models import Schedule
from employees.schedules import pauses
from employees.schedules import services as schedules
from employees.schedules.declarations import find_ceiling
from employees.schedules.needs import require_connectors_answer, require_nothing_missing
from employees.shapes import dry_run_out
from employees.webhooks.services import queue_result
from foundation.accounts.actors import Actor
from foundation.core.money import format_optional_usd, show_usd
from foundation.db import any_of
from foundation.gateway.ledger import OverBudget
from foundation.gateway.models import CallState
from foundation.jobs.kinds import Results
from foundation.jobs.lease import Lease
from foundation.jobs.models import Job
from memory.access import closed_spaces, confine, private_spaces
from memory.queries import count_records


def perform(lease: Lease, asked: schedules.ScheduledTurn) -> Mapping[str, object]:
    """Carry out a firing. Once begun it stays a run or a chat, whatever becomes of its schedule."""
    job, schedule = lease.job, lease.job.firing.schedule
    is_begun = hasattr(job, "run") or hasattr(job, "chat_turn")
    if not is_begun and not (asked.online and schedule.online):
        return _keep_dry_run(schedule, job)
    try:
        if not is_begun:
            _begin(schedule, job, asked)
        elif not job.calls.exclude(state=CallState.RELEASED).exists():
            _require_still_wanted(schedule, asked)
        result = turns.perform(lease, asked) if hasattr(job, "chat_turn") else runs.perform(lease, asked)
    except (OverBudget, pauses.OwnerCannotSpend) as error:
        pauses.pause_for(schedule, error)
        raise
    if schedule.deliver:
        queue_result(job, schedule.deliver)
    return result


def _begin(schedule: Schedule, job: Job, asked: schedules.ScheduledTurn) -> None:
    if asked.version not in (None, schedule.employee.version) or (schedule.awaits_owner and asked.is_due):
        raise Conflict("The employee was changed while this waited, so nothing was sent.")
    pauses.require_spender(job.actor)
    if schedule.tools:
        require_connectors_answer(schedule)
    require_nothing_missing(schedule)
    if schedule.tools:
        _begin_chat(schedule, job)
    else:
        preview = _preview_run(schedule, job.actor)
        preview.offer.check(job.actor)
        runs.create_run(preview, job)


def _begin_chat(schedule: Schedule, job: Job) -> None:
    preview = _preview_chat(schedule, job.actor)
    services.check_online(job.actor, preview)
    ceiling = find_ceiling(schedule.employee.definition, schedule)
    if ceiling is None or (preview.max_cost_usd or 0) > ceiling:
        raise Conflict(
            f"Its first step could cost {show_usd(preview.max_cost_usd or '0')}, which is above its ceiling. "
            "Raise its maxUsd, or shorten the employee's longest reply."
        )
    services.add_turn(preview, job, ceiling, schedule.max_steps or MAX_STEPS)


def _require_still_wanted(schedule: Schedule, asked: schedules.ScheduledTurn) -> None:
    """Refuse a firing whose schedule was stopped while it waited. A person may run a paused one."""
    is_removed = schedule.next_at is None
    is_paused = asked.is_due and bool(schedule.pause_reason)
    if is_removed or is_paused or not schedule.online:
        raise Conflict("The schedule was paused, set offline or removed while this waited. Nothing was sent.")


def _keep_dry_run(schedule: Schedule, job: Job) -> dict[str, object]:
    """Return an offline firing's result, without the request, which would copy every record in it."""
    definition = schedule.employee.definition
    bound = set(definition.memory.agents)
    confine(job, bound - closed_spaces(job.actor))
    result: dict[str, object]
    if schedule.tools:
        result = {
            **preview_out(_preview_chat(schedule, job.actor)),
            "response": "It ran as a dry run, so nothing was sent.",
            "max_cost_usd": format_optional_usd(find_ceiling(definition, schedule)),
        }
    else:
        shown = dry_run_out(_preview_run(schedule, job.actor))
        # Colleagues may read the result, so it doesn't count what private spaces hold.
        shown["left_out"]["unbound"] -= count_records(job.actor, space__in=any_of(private_spaces() - bound))
        result = dict(shown)
    result.pop("request", None)
    return result


def _preview_run(schedule: Schedule, actor: Actor) -> DryRun:
    return dry_run(schedule.employee, schedule.goal, actor, zone=schedule.timezone)


def _preview_chat(schedule: Schedule, actor: Actor) -> services.Preview:
    conversation = services.new_conversation(schedule.employee, zone=schedule.timezone)
    return services.preview(conversation, schedule.goal, actor)


def note_ending(job_id: int) -> None:
    turns.wake_next(job_id)
    schedules.note_ending(job_id)


def fill_results(results: Results) -> Results:
    return {**runs.fill_results(results), **turns.fill_results(results)}
