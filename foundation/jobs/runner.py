"""Carrying out a job under a lease, in a worker or in the command that made it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from django.db import Error, connection, transaction
from django.db.models import F
from django.utils import timezone

from alembic_client.errors import AlembicError, Forbidden
from alembic_client.text import clean, shorten
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.validation import validate
from foundation.db import OUTAGES, release_connection
from foundation.jobs.kinds import load_kinds
from foundation.jobs.lanes import Lane
from foundation.jobs.lease import (
    LEASE,
    REPORT_EVERY_SECONDS,
    Later,
    Lease,
    Listener,
    NeedsPerson,
    NotYet,
    Stopped,
    Unfinished,
)
from foundation.jobs.models import Job, JobState
from foundation.jobs.services import WAKE_AGAIN_AFTER, end_jobs, get_job, is_due, wake_next

logger = logging.getLogger(__name__)
HEARTBEAT_SECONDS = 5.0
LOOK_EVERY_SECONDS = 1.0


Work = Callable[[Lease], Mapping[str, object]]


def carry_out(job_id: int, on_text: Listener | None = None, **given: object) -> None:
    """Do a job, in a worker or a command. `given` is for its work: what only this process has."""
    kind = load_kinds()[Job.objects.values_list("kind", flat=True).get(pk=job_id)]

    def work(lease: Lease) -> Mapping[str, object]:
        lease.on_text = on_text
        return kind.work(lease, validate(kind.payload, lease.job.params), **given)

    run_job(job_id, work)
    if kind.after:
        kind.after(job_id)


def carry_out_in_lane(job_id: int, lane: Lane) -> None:
    """Do a job if its lane has room. Otherwise it stays queued, and the next one to end wakes it."""
    if not lane.places.acquire(blocking=False):
        return
    try:
        carry_out(job_id)
    finally:
        lane.places.release()
    wake_next([name for name, kind in load_kinds().items() if kind.lane is lane], besides=job_id)


def run_job(job_id: int, work: Work) -> None:
    """Claim the job and do it. A repeated message finds it taken, and does nothing."""
    lease = _claim(job_id)
    if lease is None:
        return
    try:
        with _heartbeat(lease):
            result = work(lease)
        end_jobs(lease.held, JobState.DONE, result=result, done=F("total"), output="")
    except Stopped:
        pass
    except NotYet:
        lease.held.update(state=JobState.QUEUED, attempts=F("attempts") - 1, lease_until=None)
    except Later as wait:
        due, note = timezone.now() + timedelta(seconds=wait.seconds), shorten(clean(str(wait)), 200)
        queued = {"state": JobState.QUEUED, "attempts": F("attempts") - 1, "lease_until": None}
        lease.held.update(**queued, not_before=due, woken_at=due - WAKE_AGAIN_AFTER, note=note)
    except Unfinished as ending:
        end_jobs(lease.held, ending.state, error=clean(str(ending)), result=ending.result)
    except NeedsPerson as error:
        end_jobs(lease.held, JobState.WAITING, error=clean(str(error)), output=lease.output)
    except Forbidden:  # Its message is for the person who asked, and others read this one.
        end_jobs(
            lease.held,
            JobState.FAILED,
            error=f"{lease.job.actor.name} started this, and may no longer do it.",
        )
    except AlembicError as error:
        end_jobs(lease.held, JobState.FAILED, error=clean(str(error)))
    except KeyboardInterrupt:
        end_jobs(lease.held, JobState.CANCELLED, error="Interrupted at the command line.")
        raise
    except OUTAGES as error:
        if lease.job.inline:
            raise
        logger.warning("Job %s met a database fault, and will be taken up again: %s", job_id, error)
    except Exception as error:
        logger.exception("Job %s failed unexpectedly", job_id)
        message = f"An unexpected {type(error).__name__} stopped this job. The log has the details."
        end_jobs(lease.held, JobState.FAILED, error=message)


def _claim(job_id: int) -> Lease | None:
    with transaction.atomic():
        claimed = Job.objects.filter(is_due(), pk=job_id).update(
            state=JobState.RUNNING, attempts=F("attempts") + 1, lease_until=timezone.now() + LEASE
        )
        return Lease(get_job(job_id, COMMAND_LINE)) if claimed else None


@contextmanager
def _heartbeat(lease: Lease) -> Iterator[None]:
    """Save new output, and keep the lease through work that can't report, such as waiting for a model."""
    finished = threading.Event()

    def beat() -> None:
        saved = ""
        renewed_at, looked_at = timezone.now(), time.monotonic()
        while not (finished.wait(REPORT_EVERY_SECONDS) or lease.lost):
            output, now = lease.output, time.monotonic()
            try:
                # By the wall clock, as the lease is. So it is renewed at once when the machine wakes from sleep.
                if output != saved or abs(timezone.now() - renewed_at).total_seconds() >= HEARTBEAT_SECONDS:
                    started = timezone.now()
                    lease.renew(output=output)
                    saved, renewed_at = output, started
                elif now - looked_at >= LOOK_EVERY_SECONDS:
                    looked_at, lease.lost = now, not lease.held.exists()
            except Stopped:
                break
            except Error as error:
                logger.warning("Could not renew the lease of job %s: %s", lease.job.pk, error)
                connection.close()
                finished.wait(LOOK_EVERY_SECONDS)
            release_connection()
        connection.close()
        while lease.lost and not finished.wait(0.05):
            lease.interrupt()

    thread = threading.Thread(target=beat, name=f"heartbeat-{lease.job.pk}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
