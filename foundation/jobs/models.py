from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

from django.db import models
from django.db.models.query_utils import DeferredAttribute
from django.utils import timezone
from more_itertools import map_reduce

from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import User
from foundation.jobs.kinds import load_kinds


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    STOPPED = "stopped", "Stopped part way"
    WAITING = "waiting", "Needs a person"


OPEN_STATES = (JobState.QUEUED, JobState.RUNNING)


class _Filled(dict[str, Any]):
    stored: object


class _WholeResult(DeferredAttribute):
    def __get__(self, job: Any, owner: Any = None) -> Any:
        if job is None:
            return self
        if "whole_result" not in vars(job):
            super().__get__(job)
            fill_results([job])
        return job.whole_result

    def __set__(self, job: "Job", stored: object) -> None:
        vars(job)["result"] = stored.stored if isinstance(stored, _Filled) else stored  # As after a refresh.
        vars(job).pop("whole_result", None)


class ResultField(models.JSONField):
    """It stores where the text is, and reads with the text filled in. So an erasure has no copy to look for here."""

    descriptor_class = _WholeResult

    def pre_save(self, job: models.Model, add: bool) -> object:
        return vars(job)[self.attname]

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.JSONField", arguments, options  # Migrations see what is stored.


def fill_results(jobs: Iterable["Job"]) -> None:
    """Reading one job's result does this by itself. For a list, it takes a few queries and not a few for each."""
    for name, same in map_reduce(jobs, lambda job: job.kind).items():
        stored = {job.pk: vars(job)["result"] for job in same if vars(job)["result"]}
        kind = load_kinds().get(name) if stored else None
        whole = kind.fill_results(stored) if kind and kind.fill_results else {}
        for job in same:
            result = vars(job)["result"]
            if job.pk in whole:
                result = _Filled(whole[job.pk])
                result.stored = stored[job.pk]
            vars(job)["whole_result"] = result


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, actor: Actor) -> Self:
        """A job is as private as what it is for. A preview is kept from all but its uploader and the data folder."""
        jobs = (
            self.filter(models.Q(is_private=False) | models.Q(user=actor.user_id))
            if actor.user_id
            else self.all()
        )
        if not actor.is_admin:
            jobs = jobs.exclude(kind__in=[name for name, kind in load_kinds().items() if kind.is_for_admins])
        for hidden_from in (
            () if actor.is_command_line else {kind.hidden_from for kind in load_kinds().values()}
        ):
            if hidden_from and not (hidden := hidden_from(actor)).query.is_empty():
                jobs = jobs.exclude(models.Exists(hidden.filter(job=models.OuterRef("pk"))))
        return jobs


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
    result = ResultField(null=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    @property
    def actor(self) -> Actor:
        return replace(Actor.of(self.user), is_borrowed=self.is_borrowed) if self.user else COMMAND_LINE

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
        """Why it failed, or what it is waiting for."""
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
    """When any worker last showed that it was alive. There is one row."""

    at = models.DateTimeField()

    class Meta:
        db_table = "jobs_pulse"


class RememberedRequest(models.Model):
    """What was answered to a form, or to a request with an idempotency key."""

    key = models.CharField(max_length=64, unique=True, help_text="A digest of the person and their key.")
    request = models.CharField(max_length=64)
    reply = models.JSONField()
    at = models.DateTimeField(default=timezone.now, db_index=True)
