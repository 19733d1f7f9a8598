from collections.abc import Collection

from django.db import models

from foundation.db import any_of
from foundation.jobs.models import Job
from memory.access import Guarded
from memory.models import Session


class Batch(models.Model):
    """One request to a distilling model. It is committed before the call, so no two jobs pay for one turn."""

    job = models.ForeignKey(Job, models.PROTECT, null=True, help_text="Null for the demo's example.")
    model = models.CharField(max_length=200)
    agent = models.CharField(
        max_length=64, blank=True, help_text="Blank on older ones, which go by their session."
    )
    session = models.CharField(max_length=255)
    outcome = models.CharField(max_length=10, blank=True, help_text="Blank until its reply has been judged.")

    class Meta:
        db_table = "agent_sessions_batch"

    @property
    def step(self) -> str:
        return f"batch-{self.pk}"


class SentSpan(models.Model):
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="spans")
    turn = models.CharField(
        max_length=32, db_index=True, help_text="A digest: the turn may not be stored yet."
    )
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()

    class Meta:
        db_table = "agent_sessions_sentspan"


class ClaimQuerySet(Guarded["Claim"]):
    def made_from(self, spaces: Collection[str]) -> models.Q:
        sessions = Session.objects.filter(agent__in=any_of(spaces)).values("ident")
        return models.Q(batch__agent__in=any_of(spaces)) | models.Q(
            batch__agent="", batch__session__in=sessions
        )


class Claim(models.Model):
    """Something that a model replied, kept or dropped. It is outside memory either way."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="claims")
    kind = models.CharField(max_length=10)
    text = models.TextField()
    key = models.CharField(max_length=16, db_index=True)
    quote = models.TextField()
    data = models.JSONField()
    turn = models.CharField(max_length=32, blank=True)
    start = models.PositiveIntegerField()
    reason = models.CharField(
        max_length=30, blank=True, help_text="Why it was dropped. Blank if it was kept."
    )
    detail = models.TextField(blank=True)

    objects = ClaimQuerySet.as_manager()

    class Meta:
        db_table = "agent_sessions_claim"
