from django.db import models
from django.utils import timezone

from alembic_client.anchors.shapes import MOVED, State


class Grounding(models.Model):
    """A record's anchors, and how they compared with the default branch when they were last verified."""

    record = models.OneToOneField(
        "memory.Record", models.DO_NOTHING, primary_key=True, related_name="grounding"
    )
    revision = models.PositiveIntegerField(
        default=0, help_text="How often a person has changed or confirmed it."
    )
    chosen = models.JSONField(null=True, help_text="The paths and names that a person chose, if one did.")
    confirmed = models.CharField(
        max_length=64, blank=True, help_text="The commit at which it was said to hold."
    )
    work = models.JSONField(
        null=True, help_text="Of a shared record, what its session edited, and on which branch."
    )

    state = models.CharField(max_length=10, default=State.UNANCHORED.value, db_index=True)
    reason = models.TextField(blank=True)
    cause = models.CharField(max_length=64, blank=True, help_text="The commit that changed an anchor.")
    anchors = models.JSONField(default=list)
    base = models.CharField(
        max_length=64, blank=True, help_text="The commit at which the anchors were found."
    )
    files = models.JSONField(default=list, help_text="Where the anchors are now.")
    is_settled = models.BooleanField(default=False)
    commit = models.CharField(max_length=64, blank=True, help_text="The commit that they were compared with.")
    commit_at = models.DateTimeField(null=True)

    @property
    def has_moved(self) -> bool:
        return self.state in MOVED


class GroundingEvent(models.Model):
    """A record's anchors got another state, or a person changed or confirmed them."""

    record = models.ForeignKey("memory.Record", models.DO_NOTHING, related_name="grounding_events")
    kind = models.CharField(max_length=10, help_text="A state, `chosen` or `confirmed`.")
    detail = models.TextField(blank=True)
    commit = models.CharField(max_length=64, blank=True)
    author = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
