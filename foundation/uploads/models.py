from django.db import models

from foundation.jobs.models import Job


class Upload(models.Model):
    job = models.OneToOneField(
        Job, models.CASCADE, null=True, help_text="Its preview, then its import. Null while it arrives."
    )
    expires_at = models.DateTimeField()


class UploadedFile(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="files")
    name = models.TextField()
    size = models.BigIntegerField()


class Chunk(models.Model):
    file = models.ForeignKey(UploadedFile, models.CASCADE, related_name="chunks", db_index=False)
    number = models.PositiveIntegerField()
    data = models.BinaryField(help_text="Compressed with zlib.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["file", "number"], name="chunk_place")]
