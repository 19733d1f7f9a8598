"""The job that posts one message, and tries again while that may help."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from alembic_client.errors import Conflict
from alembic_client.text import counted
from alembic_client.times import format_time
from employees.core.posts import ChatService, build_post
from employees.dryrun import binding_of
from employees.schedules import pauses
from employees.webhooks.models import Delivery
from employees.webhooks.services import get_webhook
from foundation.accounts.actors import ANYONE, COMMAND_LINE
from foundation.db import release_connection, save_changes
from foundation.jobs.kinds import Payload
from foundation.jobs.lease import Later, Lease
from foundation.jobs.models import JobState
from foundation.jobs.results import read_result
from foundation.jobs.runner import carry_out
from foundation.jobs.services import get_job, list_jobs
from foundation.vault import unlock
from memory.provenance.exposures import list_seen_by
from memory.recall import find_unusable

WAITS = (1, 2, 30, 300, 1800, 7200, 21_600)
"""Seconds after each failed try."""
IN_PLACE_SECONDS, PATIENCE_SECONDS = 5, 15


def deliver_result(source_id: int) -> None:
    ended = Delivery.objects.filter(source=source_id, source__state=JobState.DONE)
    for job_id in list(ended.values_list("job", flat=True)):
        carry_out(job_id)


def perform(write_digest: Callable[[datetime], str], lease: Lease, _: Payload) -> dict[str, object]:
    delivery = lease.job.delivery
    while True:
        text = _write_report(delivery.source_id) if delivery.source_id else write_digest(delivery.until)
        webhook = get_webhook(delivery.webhook, COMMAND_LINE)
        lease.renew()
        status, outcome = _post(unlock(webhook.locked), build_post(text, ChatService(webhook.service)))
        save_changes(
            delivery, tries=[*delivery.tries, {"at": format_time(timezone.now()), "outcome": outcome}]
        )
        if 200 <= status < 300:
            return {"webhook": delivery.webhook}
        if (0 < status < 500 and status not in (408, 429)) or len(delivery.tries) > len(WAITS):
            refusal = Conflict(f"{outcome} It was tried {counted(len(delivery.tries), 'time')}.")
            if delivery.source:  # The next run would be paid for, and fare no better.
                pauses.pause_undelivered(delivery.source.firing.schedule, refusal)
            raise refusal
        wait, note = WAITS[len(delivery.tries) - 1], f"{outcome} It will be tried again by itself."
        if wait > IN_PLACE_SECONDS:
            raise Later(wait, note)
        lease.sleep(wait, note)


def _write_report(job_id: int) -> str:
    job = get_job(job_id, COMMAND_LINE)
    if job.is_open:
        raise Later(10, "Waiting for the run to end.")
    if not list_jobs(ANYONE).filter(pk=job_id).exists():
        raise Conflict("The run drew on a private space, so its result was not sent.")
    result = read_result(job)
    if job.state != JobState.DONE or not result:
        raise Conflict("The run did not finish, so nothing was sent.")
    employee = job.firing.schedule.employee
    if find_unusable(binding_of(employee.definition, COMMAND_LINE), list_seen_by(job)):
        raise Conflict(
            "A record that the run saw has since been withdrawn or unbound, so its result was not sent."
        )
    link = settings.PUBLIC_URL and settings.PUBLIC_URL + reverse("job", args=[job_id])
    warnings = [result.get("warning"), _describe_failures(result.get("tools", []))]
    report = result.get("report", result["response"])
    heading = f"{employee.name}, an AI employee, {'reports:' if report else 'wrote no report.'}"
    # The warnings come first, since a long post loses its end.
    return "\n\n".join(filter(None, [*warnings, heading, report, link]))


def _describe_failures(calls: Sequence[Mapping[str, object]]) -> str:
    """Warn of a report's failed tool calls, since a model may say that all is well after it could read nothing."""
    if not (failed := sum(bool(call["is_error"]) for call in calls)):
        return ""
    return f"This report may be incomplete: {failed} of {counted(len(calls), 'tool call')} failed or did not run."


def _post(url: str, post: Mapping[str, object]) -> tuple[int, str]:
    """Send a post, and return the status, or 0 if there was none, and the outcome in words.

    The URL is a credential, so neither it nor the answer is kept.
    """
    import httpx2

    release_connection()
    try:
        with httpx2.stream("POST", url, json=post, timeout=PATIENCE_SECONDS, follow_redirects=False) as reply:
            redirect = " A redirect is never followed." if 300 <= reply.status_code < 400 else ""
            return reply.status_code, f"The webhook answered {reply.status_code}.{redirect}"
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        return 0, f"The webhook could not be reached ({type(error).__name__})."
