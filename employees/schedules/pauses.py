"""When a schedule pauses itself, and what is said of that once things have changed."""

from django.db.models import QuerySet

from alembic_client.errors import AlembicError, Conflict
from employees.dryrun import dry_run
from employees.models import Schedule
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.db import save_changes
from foundation.gateway.ledger import OverBudget
from foundation.jobs.models import Job, JobState
from foundation.jobs.results import read_result
from foundation.jobs.services import list_jobs

MAX_FAILURES = 3
FAILED_STATES = (JobState.FAILED, JobState.WAITING)
NO_REPORT = "It wrote no report. Give it more steps, or a smaller goal."
CLEARED = "It paused itself, and what stopped it is gone. It waits for someone to resume it."


class OwnerCannotSpend(Conflict):
    def __init__(self, owner: Actor) -> None:
        state = f"is now a {owner.role}" if owner.is_active else "has been disabled"
        super().__init__(
            f"It runs in the name of {owner.name}, who {state}. Resume it to run it in your own name."
        )


def owner_of(schedule: Schedule) -> Actor:
    return Actor.of(schedule.owner) if schedule.owner else COMMAND_LINE


def require_spender(owner: Actor) -> None:
    if not owner.is_member:
        raise OwnerCannotSpend(owner)


def is_taken_by_resuming(schedule: Schedule) -> bool:
    """Tell whether whoever resumes a schedule takes it over, which its pause then says."""
    return schedule.awaits_owner or not owner_of(schedule).is_member


def pause_for(schedule: Schedule, obstacle: AlembicError) -> None:
    """Pause a schedule for an error. A pause that a person made stays theirs."""
    unpaused = Schedule.objects.filter(pk=schedule.pk, paused_by="")
    unpaused.update(pause_reason=_describe(obstacle), was_blocked=True)


def pause_undelivered(schedule: Schedule, refusal: AlembicError) -> None:
    reason = f"Its result could not be posted to {schedule.deliver}. {refusal} An admin can mend the webhook."
    Schedule.objects.filter(pk=schedule.pk, pause_reason="").update(pause_reason=reason, was_blocked=False)


def pause_if_failing(schedule: Schedule) -> bool:
    failures = list(filter(None, map(describe_failure, _latest_jobs(schedule)[:MAX_FAILURES])))
    if len(failures) == MAX_FAILURES and not schedule.pause_reason:
        reason = f"It failed {MAX_FAILURES} times in a row. {failures[0]}"
        save_changes(schedule, pause_reason=reason, was_blocked=bool(_find_obstacle(schedule)))
    return bool(schedule.pause_reason)


def note_if_fruitless(job_id: int) -> None:
    """Mark a run that was paid for and said nothing, so that it counts as a failure."""
    done = list_jobs(COMMAND_LINE).filter(pk=job_id, state=JobState.DONE).first()
    if done and (read_result(done) or {}).get("report") == "":
        save_changes(done, error=NO_REPORT)


def describe_failure(job: Job) -> str:
    """Say why a firing failed, or why its result has not been delivered. Return "" if all is well so far."""
    if job.state in FAILED_STATES or job.error == NO_REPORT:
        return job.error or "It failed."
    if not hasattr(job, "passed_on") or (sending := job.passed_on.job).state == JobState.DONE:
        return ""
    reason = sending.error or (sending.note if job.passed_on.tries else "")
    return reason and f"Its result was not posted. {reason}"


def describe_pause(schedule: Schedule) -> str:
    """Say why a schedule is paused, as things stand now.

    Nothing resumes by itself, since that would spend unasked.
    """
    if (
        schedule.paused_by
        or schedule.awaits_owner
        or not schedule.pause_reason
        or schedule.employee.is_archived
    ):
        return schedule.pause_reason
    if schedule.was_blocked:
        return _find_obstacle(schedule) or CLEARED
    latest = _latest_jobs(schedule).first()
    has_worked = latest and latest.state == JobState.DONE and latest.params["online"] == schedule.online
    return CLEARED if latest and has_worked and not describe_failure(latest) else schedule.pause_reason


def _latest_jobs(schedule: Schedule) -> QuerySet[Job]:
    jobs = list_jobs(owner_of(schedule)).select_related("passed_on__job")
    return jobs.filter(firing__schedule=schedule, created_at__gte=schedule.resumed_at)


def _find_obstacle(schedule: Schedule) -> str:
    """Return what would stop a schedule now, as far as can be told without a call."""
    try:
        preview = dry_run(schedule.employee, schedule.goal, owner := owner_of(schedule))
        if schedule.online:
            require_spender(owner)
            preview.offer.check(owner)
    except AlembicError as error:
        return _describe(error)
    return ""


def _describe(obstacle: AlembicError) -> str:
    return f"Its budget is spent. {obstacle}" if isinstance(obstacle, OverBudget) else str(obstacle)
