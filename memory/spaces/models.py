from django.db import models
from django.urls import reverse
from django.utils import timezone

from foundation.accounts.models import User
from foundation.jobs.models import Job


class Space(models.Model):
    """One that somebody created. Any other name is an open space, which begins with its first record."""

    name = models.CharField(max_length=64, unique=True)
    is_private = models.BooleanField(default=False)
    creator = models.CharField(max_length=64)
    keep_days = models.PositiveIntegerField(
        null=True, help_text="For how long it keeps transcripts. Null is for ever."
    )
    keep_days_by = models.CharField(max_length=64, blank=True, default="")
    members = models.ManyToManyField(User, related_name="spaces")

    def get_absolute_url(self) -> str:
        return reverse("space", args=[self.name])


class SpaceEvent(models.Model):
    """A change of who may read, or of what is kept, so that nobody can join and leave unseen."""

    space = models.ForeignKey(Space, models.CASCADE, related_name="events")
    text = models.CharField(max_length=300)
    by_outsider = models.BooleanField(default=False, help_text="An admin who was no member let someone in.")
    at = models.DateTimeField(default=timezone.now)


class JobSpace(models.Model):
    """A job tells of this space, and so is as private as it is."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+", db_index=False)
    space = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "space"], name="job_space_once")]


class Share(models.Model):
    """A record was handed over to another space, where `copy` stands in its place."""

    original = models.ForeignKey("memory.Record", models.DO_NOTHING, related_name="shares")
    copy = models.ForeignKey("memory.Record", models.DO_NOTHING, related_name="shared_from")
    author = models.CharField(max_length=64, blank=True, help_text="Blank if a move left the copy behind.")
    is_copy = models.BooleanField(default=True, help_text="False if that space had the same claim already.")
    is_handover = models.BooleanField(default=True, help_text="False once the share has been undone.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["original"], condition=models.Q(is_handover=True), name="handed_over_once"
            )
        ]


class Move(models.Model):
    """A record went to another space with its session. Only by its latest will the database let that happen."""

    record = models.ForeignKey("memory.Record", models.DO_NOTHING, related_name="moves")
    source = models.CharField(max_length=64, db_index=True)
    target = models.CharField(max_length=64)
    ident = models.CharField(max_length=255, help_text="Its id there, which changes only if that was taken.")
    author = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
