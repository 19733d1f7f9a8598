"""Who was shown which record."""

from django.db import models

from memory.models.records import Record


class CodingSession(models.Model):
    """A session of someone's coding agent that has been given records. Nothing that was said in it is here."""

    person = models.CharField(max_length=64)
    ident = models.CharField(max_length=200, blank=True, help_text="Blank for this person's calls of tools.")
    told = models.JSONField(
        default=dict, help_text="What `POST /hooks` has told it. A laptop keeps that itself."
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

    # These are of what a hook gave, and are null for the rest.
    use = models.CharField(max_length=10, null=True, help_text="How it reached the agent.")  # noqa: DJ001
    at = models.DateTimeField(null=True)
    report = models.CharField(max_length=32, null=True, help_text="The laptop's id for it.")  # noqa: DJ001

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["report"], condition=models.Q(report__isnull=False), name="reported_once"
            )
        ]
        indexes = [models.Index(fields=["at"], condition=models.Q(at__isnull=False), name="exposure_oldest")]


class UseCount(models.Model):
    """How often a record reached coding agents in one way, in a week whose exposures have been pruned."""

    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="use_counts")
    use = models.CharField(max_length=10)
    week = models.DateField(help_text="Its Monday.")
    count = models.PositiveIntegerField()
