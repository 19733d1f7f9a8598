"""What laptops' copies have to catch up with."""

from django.db import models
from django.utils import timezone


class Change(models.Model):
    """A change to what laptops' copies hold. Rows are added under `memory_lock`, so their keys are in order."""

    record = models.BigIntegerField(null=True, help_text="Its key. Null if only the projects have changed.")
    is_whole = models.BooleanField(default=False, help_text="Any record may have changed.")
    stamp = models.CharField(
        max_length=8, help_text="It tells this row from one of the same key in another store."
    )
    at = models.DateTimeField(default=timezone.now)
