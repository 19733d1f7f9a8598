"""Making, finding, cancelling and recovering jobs. `runner.py` carries them out."""

import logging
import time
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from alembic_client.errors import Conflict, Forbidden, NotFound
from alembic_client.text import shorten
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import any_of
from foundation.jobs.kinds import Payload, load_kinds
from foundation.jobs.models import OPEN_STATES, Dismissal, Job, JobState, WorkerHeartbeat

logger = logging.getLogger(__name__)
MAX_ATTEMPTS = 3
GRACE_SECONDS = 2.0
HEARTBEAT_EVERY = timedelta(seconds=15)
WAKE_AGAIN_AFTER = timedelta(seconds=30)


class AlreadyEnded(Conflict):
    pass


def create_job(
    *,
    actor: Actor,
    kind: str,
    title: str,
    params: Payload | dict[str, object],
    inline: bool = False,
    is_private: bool = False,
) -> Job:
    """Commit a job. Unless the caller will run it `inline`, a worker is woken once the row is safe."""
    job = Job.objects.create(
        kind=kind,
        title=shorten(title, 200),
        params=params.model_dump(mode="json") if isinstance(params, Payload) else params,
        user_id=actor.user_id,
        is_borrowed=actor.is_borrowed,
        inline=inline,
        is_private=is_private,
    )
    if not inline:
        transaction.on_commit(partial(wake_job, job))
    return job


def list_jobs(actor: Actor) -> QuerySet[Job]:
    """List the jobs that a person may see, newest first.

    A job is as private as what it is for. A preview is kept from all but its uploader and the data folder.
    """
    jobs = Job.objects.select_related("user").order_by("-id")
    if actor.user_id:
        jobs = jobs.filter(Q(is_private=False) | Q(user=actor.user_id))
    if not actor.is_admin:
        jobs = jobs.exclude(kind__in=[name for name, kind in load_kinds().items() if kind.is_for_admins])
    if actor.is_command_line:
        return jobs
    for hidden_from in {kind.hidden_from for kind in load_kinds().values() if kind.hidden_from}:
        hidden = hidden_from(actor)
        if not hidden.query.is_empty():
            jobs = jobs.exclude(Exists(hidden.filter(job=OuterRef("pk"))))
    return jobs


def list_recent_failures(actor: Actor) -> QuerySet[Job]:
    """List the jobs that did not finish in the last day, except those that the person has dismissed."""
    dismissed = Dismissal.objects.filter(
        Q(user=None) | Q(user=actor.user_id), job=OuterRef("pk"), at__gte=OuterRef("ended_at")
    )
    ended = list_jobs(actor).filter(
        state__in=(JobState.FAILED, JobState.STOPPED), ended_at__gt=timezone.now() - timedelta(days=1)
    )
    return ended.exclude(Exists(dismissed)).defer("params", "result")


def dismiss_failures(*, actor: Actor, until: datetime | None = None) -> int:
    """Take the failures up to a time off the person's Home, and count them. The command line does so for everyone."""
    failures = list_recent_failures(actor).filter(ended_at__lte=until or timezone.now())
    dismissals = [
        Dismissal(job_id=key, user_id=actor.user_id) for key in failures.values_list("pk", flat=True)
    ]
    return len(Dismissal.objects.bulk_create(dismissals))


def get_job(job_id: int, actor: Actor) -> Job:
    job = list_jobs(actor).filter(pk=job_id).first()
    if job is None and Job.objects.filter(pk=job_id, is_private=True).exists():
        raise Forbidden(f"Job {job_id} is the preview of someone else's upload. Only they can open it.")
    if job is None:
        raise NotFound(f"There is no job {job_id}.")
    return job


def cancel_job(*, actor: Actor, job_id: int) -> Job:
    """End the job now. Its worker finds out within a second, and stops."""
    actor.require(Role.MEMBER, "cancel jobs")
    if not (job := get_job(job_id, actor)).may_be_cancelled and job.is_open:
        raise Conflict("An erasure can't be cancelled, since that would leave copies of the text behind.")
    cancellable = Job.objects.filter(pk=job_id, state__in=OPEN_STATES)
    if not end_jobs(cancellable, JobState.CANCELLED, error=f"Cancelled by {actor.name}."):
        raise AlreadyEnded(f"Job {job_id} has already ended, so there is nothing to cancel.")
    return get_job(job_id, actor)


def queue_again(jobs: QuerySet[Job], *, wake: bool = True, **changes: object) -> bool:
    """Queue jobs again, and tell whether any was.

    It is only for work that is safe to repeat. Each job must still match as it is queued.
    """
    queued = [
        job
        for job in jobs
        if jobs.filter(pk=job.pk).update(state=JobState.QUEUED, error="", ended_at=None, **changes)
    ]
    for job in queued if wake else ():
        transaction.on_commit(partial(wake_job, job))
    return bool(queued)


def resume_job(job_id: int) -> None:
    """Queue a job again, now that what it waited for has come."""
    queue_again(Job.objects.filter(pk=job_id, state=JobState.WAITING, inline=False))


def hasten_job(job_id: int, *, wake: bool = True) -> None:
    """End the wait of a job that asked to be taken up later."""
    put_off = Job.objects.filter(pk=job_id, state=JobState.QUEUED, not_before__gt=timezone.now())
    if put_off.update(not_before=None, woken_at=timezone.now(), note="") and wake:
        wake_job(Job.objects.get(pk=job_id))


def end_jobs(jobs: QuerySet[Job], state: JobState, **fields: object) -> int:
    return jobs.update(state=state, lease_until=None, ended_at=timezone.now(), note="", **fields)


def recover_jobs(expired_by: datetime | None = None) -> None:
    """Take back the jobs whose process has stopped renewing its lease.

    A lease also runs out when the machine sleeps or the clock is set, so its holder is given a moment to renew it.
    """
    now = expired_by or timezone.now()
    never_claimed = Q(state=JobState.QUEUED, inline=True, created_at__lt=now - WAKE_AGAIN_AFTER)
    expired = Job.objects.filter(Q(state=JobState.RUNNING, lease_until__lt=now) | never_claimed)
    if not (suspects := list(expired.values_list("pk", flat=True))):
        return
    for _ in range(2):
        time.sleep(GRACE_SECONDS / 2)
        with transaction.atomic():  # Time in which the database takes no write is no chance to renew.
            expired = expired.filter(pk__in=any_of(suspects))
    end_jobs(expired.filter(inline=True), JobState.FAILED, error="The command that ran this was killed.")
    error = (
        f"Its worker or the database died {MAX_ATTEMPTS} times. See the worker's log, then start it again."
    )
    end_jobs(expired.filter(attempts__gte=MAX_ATTEMPTS), JobState.FAILED, error=error)
    expired.update(state=JobState.QUEUED, lease_until=None, woken_at=timezone.now() - WAKE_AGAIN_AFTER)


def wake_forgotten_jobs() -> None:
    """Publish again for each kind's oldest queued jobs, sparingly, so that messages don't pile up."""
    now = timezone.now()
    queued = _queued().only("kind", "woken_at")
    kinds = queued.order_by().values_list("kind", flat=True).distinct()
    for job in [job for kind in kinds for job in queued.filter(kind=kind)[:20]]:
        due = job.woken_at <= now - WAKE_AGAIN_AFTER
        if due and Job.objects.filter(pk=job.pk, woken_at=job.woken_at).update(woken_at=now):
            wake_job(job)


def wake_next(kinds: Collection[str], besides: int) -> None:
    if job := _queued().filter(kind__in=kinds).exclude(pk=besides).only("kind").first():
        wake_job(job)


def is_due() -> Q:
    return Q(Q(not_before=None) | Q(not_before__lte=timezone.now()), state=JobState.QUEUED)


def _queued() -> QuerySet[Job]:
    return Job.objects.filter(is_due(), inline=False).order_by("id")


def note_worker_alive() -> None:
    now = timezone.now()
    if not WorkerHeartbeat.objects.filter(at__gt=now - HEARTBEAT_EVERY).exists():
        WorkerHeartbeat.objects.update_or_create(pk=1, defaults={"at": now})


def is_worker_alive() -> bool:
    return WorkerHeartbeat.objects.filter(at__gt=timezone.now() - 3 * HEARTBEAT_EVERY).exists()


def wake_job(job: Job) -> None:
    from celery import current_app  # Slow to import, and most commands wake nobody.

    try:
        current_app.send_task(job.kind, args=[job.pk], retry=False)
    except Exception as error:
        logger.warning("Job %s is saved, but the broker is down. It will be sent again: %s", job.pk, error)
