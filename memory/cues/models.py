from django.db import models
from django.utils import timezone


class CueSet(models.Model):
    """A record's cues and its pin, as someone set them. The earlier rows are their history."""

    record = models.ForeignKey("memory.Record", models.DO_NOTHING, related_name="cue_sets")
    when = models.JSONField(default=dict, help_text="The cues that work once the record stands.")
    held = models.JSONField(default=dict, help_text="Cues that would stop calls, and that wait for a person.")
    is_vouched = models.BooleanField(default=True, help_text="False if a model added them after the review.")
    is_by_model = models.BooleanField(default=False, help_text="A model wrote this row's cues.")
    is_pinned = models.BooleanField(default=False)
    is_current = models.BooleanField(default=True)
    author = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["record"], condition=models.Q(is_current=True), name="one_current_cue_set"
            )
        ]
