"""Who was shown which record."""

from django.db import models

from memory.models.records import Record


class CodingSession(models.Model):
    """A session of someone's coding agent that has been given records. Nothing that was said in it is here."""

    person = models.CharField(max_length=64)
    ident = models.CharField(max_length=200, blank=True, help_text="Blank for this person's calls of tools.")
    forgotten_to = models.BigIntegerField(
        default=0, help_text="Exposures up to this key came before a compaction."
    )
    told = models.JSONField(
        default=list, help_text="The keys of the records whose withdrawal it has heard of."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "ident"], name="coding_session_per_person")]


class Exposure(models.Model):
    """A record was shown to a model: in a run's prompt, in a chat's prompt, in a tool's result, or by a hook.

    The viewers' models are named and not imported, so the database holds the keys and memory knows nothing more.
    """

    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="exposures")
    run = models.ForeignKey("employees.Run", models.CASCADE, null=True, related_name="exposures")
    segment = models.ForeignKey("conversations.Segment", models.CASCADE, null=True, related_name="exposures")
    message = models.ForeignKey("conversations.Message", models.CASCADE, null=True, related_name="exposures")
    coding_session = models.ForeignKey(CodingSession, models.CASCADE, null=True, related_name="exposures")
    line = models.PositiveIntegerField(null=True, help_text="Which line of the system prompt it is, from 0.")
    left_space = models.CharField(  # noqa: DJ001 (with a default, SQLite would rewrite the table)
        max_length=64,
        null=True,
        help_text="The private space that the record was in then, if it has moved since.",
    )

    class Meta:
        ordering = ["id"]
