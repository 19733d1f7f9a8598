"""What a job's work is given, and the exceptions by which it says that it can't finish now."""

import time
from collections.abc import Callable, Mapping
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from alembic_client.errors import AlembicError, Conflict
from alembic_client.text import clean, shorten
from foundation.db import release_connection
from foundation.jobs.models import Job, JobState

LEASE = timedelta(seconds=30)
REPORT_EVERY_SECONDS = 0.2

Listener = Callable[[str], None]


class Stopped(Exception):
    """The job was cancelled, or another worker has taken it over."""


class NotYet(Exception):
    """The job must follow another. Raised before it has done anything, so the attempt doesn't count."""


class Later(Exception):
    """The job gives its worker back, and is taken up again after a while. The attempt doesn't count."""

    def __init__(self, seconds: float, note: str) -> None:
        super().__init__(note)
        self.seconds = seconds


class NeedsPerson(Conflict):
    """The job can't go on, and can't safely be repeated, until someone decides."""


class Unfinished(Exception):
    """The job did some of its work, and has a result for that part."""

    def __init__(self, cause: AlembicError, advice: str, result: Mapping[str, object]) -> None:
        super().__init__(f"{cause} {advice}")
        self.state = JobState.WAITING if isinstance(cause, NeedsPerson) else JobState.STOPPED
        self.result = result


class Lease:
    """A hold on a job for one attempt. Its writes land only while it is still the latest attempt."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.on_text: Listener | None = None
        self.lost = False
        self.interrupt: Callable[[], None] = lambda: None
        """Called from another thread once the lease is lost, to end a wait that can't look for itself."""
        self.output = ""
        self._reported_at = 0.0

    @property
    def held(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, state=JobState.RUNNING, attempts=self.job.attempts)

    def is_cancelled(self) -> bool:
        """Tell whether a person stopped this attempt, and so no other has taken over from it."""
        return Job.objects.filter(
            pk=self.job.pk, state=JobState.CANCELLED, attempts=self.job.attempts
        ).exists()

    def renew(self, **fields: object) -> None:
        if not self.held.update(lease_until=timezone.now() + LEASE, **fields):
            self.lost = True
            raise Stopped

    def report(self, done: int = 0, total: int = 0, note: str = "") -> None:
        """Save progress, or raise Stopped. Safe to call in a tight loop."""
        if time.monotonic() - self._reported_at >= REPORT_EVERY_SECONDS:
            self.renew(done=done, total=total, note=shorten(clean(note), 200))
            self._reported_at = time.monotonic()

    def show(self, text: str) -> None:
        """Add to the job's output, or raise Stopped. The heartbeat saves it, so a stream never waits."""
        if self.lost:
            raise Stopped
        self.output += clean(text)
        if self.on_text:
            self.on_text(text)

    def sleep(self, seconds: float, note: str) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.report(note=note)
            release_connection()
            time.sleep(min(left, 0.25))
