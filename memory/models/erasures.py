"""What an erasure leaves, and what its job needs."""

from django.db import models
from django.utils import timezone

from foundation.jobs.models import Job
from memory.models.records import Record


class Erasure(models.Model):
    """A tombstone. Only once it exists will the database let the record's text be removed."""

    record = models.OneToOneField(Record, models.DO_NOTHING, related_name="erasure")
    author = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)
    reason = models.TextField()


class Remnant(models.Model):
    """What an erased record said. Only its erasure's job reads it, to find the copies, and then deletes it."""

    record = models.OneToOneField(Record, models.DO_NOTHING, primary_key=True, related_name="remnant")
    job = models.ForeignKey(Job, models.PROTECT, related_name="remnants")
    text = models.TextField()
    data = models.JSONField()
    is_named = models.BooleanField(help_text="An admin chose it. The others went as copies.")


class Requote(models.Model):
    """A record that outlived an erasure, and lost its quotes of the erased text."""

    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="requotes")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    is_open = models.BooleanField(help_text="Only while it is will the database let the quotes change.")


class Rewrite(models.Model):
    """An erasure whose text is out of the tables, and may still lie in the free space of their files."""

    job = models.OneToOneField(Job, models.PROTECT, primary_key=True, related_name="+")
    tables = models.JSONField(help_text="Those that held the text.")
    transaction = models.BigIntegerField(help_text="On PostgreSQL, one that began after the text had gone.")
    due_at = models.DateTimeField()
    obstacle = models.TextField(blank=True, help_text="Why the last attempt failed.")
