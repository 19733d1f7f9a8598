"""Making, finding, cancelling and recovering jobs. `running.py` carries them out."""

import logging
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict, NotFound
from foundation.core.text import shorten
from foundation.jobs.models import OPEN_STATES, Job, JobState, Pulse

logger = logging.getLogger(__name__)
MAX_ATTEMPTS = 3
PULSE_EVERY = timedelta(seconds=15)
WAKE_AGAIN_AFTER = timedelta(seconds=30)


def create_job(
    *, actor: Actor, kind: str, title: str, params: dict[str, object], inline: bool = False
) -> Job:
    """Commit a job. Unless the caller will run it `inline`, a worker is woken once the row is safe."""
    job = Job.objects.create(
        kind=kind, title=shorten(title, 200), params=params, user_id=actor.user_id, inline=inline
    )
    if not inline:
        transaction.on_commit(partial(wake_job, job))
    return job


def list_jobs() -> QuerySet[Job]:
    return Job.objects.select_related("user").order_by("-id")


def list_recent_failures() -> list[Job]:
    ended = Job.objects.filter(
        state__in=(JobState.FAILED, JobState.STOPPED), ended_at__gt=timezone.now() - timedelta(days=1)
    )
    return list(ended.only("title", "error").order_by("-id")[:3])


def get_job(job_id: int) -> Job:
    job = list_jobs().filter(pk=job_id).first()
    if job is None:
        raise NotFound(f"There is no job {job_id}.")
    return job


def cancel_job(*, actor: Actor, job_id: int) -> Job:
    """End the job now. Its worker finds out at its next report of progress, and stops."""
    actor.require(Role.MEMBER, "cancel jobs")
    cancellable = Job.objects.filter(pk=job_id, state__in=OPEN_STATES)
    cancelled = end_jobs(cancellable, JobState.CANCELLED, error=f"Cancelled by {actor.name}.")
    job = get_job(job_id)
    if not cancelled:
        raise Conflict(f"Job {job_id} has already ended, so there is nothing to cancel.")
    return job


def resume_job(job_id: int) -> None:
    """Queue a job again, now that what it waited for has come."""
    if Job.objects.filter(pk=job_id, state=JobState.WAITING, inline=False).update(
        state=JobState.QUEUED, error="", ended_at=None
    ):
        transaction.on_commit(partial(wake_job, get_job(job_id)))


def end_jobs(jobs: QuerySet[Job], state: JobState, **fields: object) -> int:
    return jobs.update(state=state, lease_until=None, ended_at=timezone.now(), note="", **fields)


def recover_jobs() -> None:
    """Take back the jobs whose process has stopped renewing its lease."""
    now = timezone.now()
    never_claimed = Q(state=JobState.QUEUED, inline=True, created_at__lt=now - WAKE_AGAIN_AFTER)
    expired = Job.objects.filter(Q(state=JobState.RUNNING, lease_until__lt=now) | never_claimed)
    if not expired.exists():
        return
    end_jobs(expired.filter(inline=True), JobState.FAILED, error="The command that ran this was killed.")
    error = (
        f"Its worker or the database died {MAX_ATTEMPTS} times. See the worker's log, then start it again."
    )
    end_jobs(expired.filter(attempts__gte=MAX_ATTEMPTS), JobState.FAILED, error=error)
    expired.update(state=JobState.QUEUED, lease_until=None, woken_at=timezone.now() - WAKE_AGAIN_AFTER)


def wake_forgotten_jobs() -> None:
    """Publish again for the oldest queued jobs, sparingly, so that messages don't pile up behind a backlog."""
    now = timezone.now()
    oldest = Job.objects.filter(state=JobState.QUEUED, inline=False).order_by("id").only("kind", "woken_at")
    for job in oldest[:20]:
        due = job.woken_at <= now - WAKE_AGAIN_AFTER
        if due and Job.objects.filter(pk=job.pk, woken_at=job.woken_at).update(woken_at=now):
            wake_job(job)


def note_worker_alive() -> None:
    now = timezone.now()
    if not Pulse.objects.filter(at__gt=now - PULSE_EVERY).exists():
        Pulse.objects.update_or_create(pk=1, defaults={"at": now})


def is_worker_alive() -> bool:
    return Pulse.objects.filter(at__gt=timezone.now() - 3 * PULSE_EVERY).exists()


def wake_job(job: Job) -> None:
    from celery import current_app  # Slow to import, and most commands wake nobody.

    try:
        current_app.send_task(job.kind, args=[job.pk], retry=False)
    except Exception as error:
        logger.warning("Job %s is saved, but the broker is down. It will be sent again: %s", job.pk, error)
