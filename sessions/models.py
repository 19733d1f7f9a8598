from django.db import models


class ReadFile(models.Model):
    """A file of which every turn is stored, so that importing the same bytes again needs no parsing."""

    space = models.CharField(db_column="agent", max_length=64)
    digest = models.CharField(max_length=40, help_text="Of its bytes, behind the readers' version.")
    outcome = models.JSONField(help_text="Its counts and problems. None of its text.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["space", "digest"], name="file_is_read_once")]
