from django.db import models
from django.utils import timezone

from foundation.jobs.models import Job


class Webhook(models.Model):
    name = models.CharField(max_length=64, unique=True)
    host = models.CharField(max_length=200)
    locked = models.TextField(help_text="Its URL, encrypted.")
    service = models.CharField(
        max_length=10, default="mattermost", help_text="In whose format it gets posts."
    )
    digest_from = models.DateTimeField(null=True, help_text="Null if it gets no weekly digest.")


class Delivery(models.Model):
    """A post to a webhook.

    Its text is read at each try, so nothing is sent that has since been erased or made private.
    """

    webhook = models.CharField(max_length=64)
    job = models.OneToOneField(Job, models.PROTECT, related_name="delivery")
    source = models.OneToOneField(
        Job,
        models.PROTECT,
        null=True,
        related_name="passed_on",
        help_text="A schedule's job. Null for a digest.",
    )
    until = models.DateTimeField(default=timezone.now, help_text="The end of a digest's week.")
    tries = models.JSONField(default=list, help_text="The time and the outcome of each.")
