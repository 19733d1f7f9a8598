from dataclasses import replace

from django.db import models
from django.utils import timezone

from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import User


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    STOPPED = "stopped", "Stopped part way"
    WAITING = "waiting", "Needs a person"


OPEN_STATES = (JobState.QUEUED, JobState.RUNNING)


class Job(models.Model):
    kind = models.CharField(max_length=60, help_text="The name of its Celery task.")
    title = models.CharField(max_length=200)
    params = models.JSONField(default=dict)
    user = models.ForeignKey(User, models.PROTECT, null=True, help_text="Null for the command line.")
    inline = models.BooleanField(default=False, help_text="Runs in the process that made it, never a worker.")
    is_borrowed = models.BooleanField(
        default=False, help_text="It was started with a token that another made."
    )
    is_private = models.BooleanField(default=False, help_text="Only the person who started it may see it.")
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED, db_index=True)

    attempts = models.PositiveIntegerField(default=0, help_text="Also tells one lease from the next.")
    lease_until = models.DateTimeField(null=True)
    not_before = models.DateTimeField(
        null=True, help_text="Queued, it waits for this time, and for no worker."
    )
    woken_at = models.DateTimeField(default=timezone.now)

    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    note = models.CharField(max_length=200, blank=True)
    output = models.TextField(
        blank=True, help_text="A reply as far as it has come. Cleared once it is whole."
    )
    # It points at text and holds none, so an erasure has no copy to look for. `results.py` fills the text in.
    result = models.JSONField(null=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    @property
    def actor(self) -> Actor:
        return replace(Actor.of(self.user), is_borrowed=self.is_borrowed) if self.user else COMMAND_LINE

    @property
    def is_example(self) -> bool:
        return "is_example" in self.params

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def may_be_cancelled(self) -> bool:
        return not self.kind.startswith("erasure.")

    @property
    def is_put_off(self) -> bool:
        return (
            self.state == JobState.QUEUED and self.not_before is not None and self.not_before > timezone.now()
        )

    @property
    def remark(self) -> str:
        """The reason that the job failed, or what it is waiting for."""
        return self.note if self.is_put_off else self.error

    @property
    def is_overdue(self) -> bool:
        return (
            self.state == JobState.QUEUED
            and (timezone.now() - (self.not_before or self.created_at)).total_seconds() > 10
        )

    @property
    def result_template(self) -> str:
        app, action = self.kind.split(".")
        return f"{app}/_{action}_result.html"


class Dismissal(models.Model):
    """A person has seen that a job did not finish, and Home no longer tells them."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    user = models.ForeignKey(
        User, models.CASCADE, null=True, related_name="+", help_text="Null dismisses it for everyone."
    )
    at = models.DateTimeField(default=timezone.now, help_text="A later failure of the same job shows again.")


class WorkerHeartbeat(models.Model):
    """The time at which any worker last showed that it was alive. There is one row."""

    at = models.DateTimeField()

    class Meta:
        db_table = "jobs_pulse"


class RememberedRequest(models.Model):
    """The answer that was given to a form, or to a request with an idempotency key."""

    key = models.CharField(max_length=64, unique=True, help_text="A digest of the person and their key.")
    request = models.CharField(max_length=64)
    reply = models.JSONField()
    at = models.DateTimeField(default=timezone.now, db_index=True)
