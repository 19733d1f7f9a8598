from django.db import models


class Embedding(models.Model):
    """The single row that says which model made the vectors, and how far embedding has got."""

    model = models.CharField(max_length=32, help_text="A digest of its file.")
    epoch = models.CharField(max_length=32, help_text="Changes whenever all vectors are made anew.")
    last_record = models.BigIntegerField(default=0, help_text="Records up to this key have been queued.")
    last_action = models.BigIntegerField(default=0)
    holder = models.CharField(max_length=32, blank=True, help_text="The process that is embedding.")
    held_until = models.DateTimeField(null=True)


class Unembedded(models.Model):
    """A record whose text, or one of whose actions, waits for its vectors."""

    record = models.OneToOneField("memory.Record", models.DO_NOTHING, primary_key=True, related_name="+")
    rank = models.PositiveSmallIntegerField(help_text="The highest goes first.")
    at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["rank", "at"], name="unembedded_in_turn")]


class Vector(models.Model):
    """The meaning of a passage of a record, or of one of its actions."""

    record = models.ForeignKey("memory.Record", models.DO_NOTHING, related_name="+")
    action = models.PositiveSmallIntegerField(null=True, help_text="Its number.")
    shelf = models.CharField(max_length=6, help_text="Stands for its space and its group of stores.")
    signs = models.BinaryField(help_text="A bit for each number, by which the nearest are first found.")
    numbers = models.BinaryField(help_text="A signed byte for each.")

    class Meta:
        # With the signs in it, a partition is read from the index alone.
        indexes = [models.Index(fields=["shelf", "id", "signs"], name="vector_on_shelf")]
