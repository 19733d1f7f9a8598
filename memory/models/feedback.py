"""What agents say of the records that they were given."""

from django.db import models
from django.utils import timezone

from memory.models.records import Record


class AgentReport(models.Model):
    """An agent's word that a record is at fault. It is open while the record stands, unless it is dismissed."""

    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="reports")
    kind = models.CharField(max_length=20)
    reason = models.TextField(help_text="A model's words, masked.")
    reason_space = models.CharField(
        max_length=64, help_text="Only those who can read this space see the reason. Blank if it is open."
    )
    author = models.CharField(max_length=64, help_text="The person whose agent it was.")
    at = models.DateTimeField(default=timezone.now)
    dismissed_by = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["id"]


class ProposedReplacement(models.Model):
    """The record that a proposal is meant to replace."""

    proposal = models.OneToOneField(Record, models.DO_NOTHING, primary_key=True, related_name="+")
    older = models.ForeignKey(Record, models.DO_NOTHING, related_name="+")
