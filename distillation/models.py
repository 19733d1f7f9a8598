from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.db import models

from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import User
from foundation.core.money import PLACES, format_usd
from foundation.db import any_of
from foundation.jobs.models import Job
from memory.access import Guarded

if TYPE_CHECKING:  # Slow to load, and most commands have no use for it.
    from foundation.gateway.ledger import Account


class Batch(models.Model):
    """One request to a distilling model. It is committed before the call, so no two jobs pay for one turn."""

    job = models.ForeignKey(Job, models.PROTECT, null=True, help_text="Null where no call is paid for.")
    model = models.CharField(max_length=200)
    space = models.CharField(db_column="agent", max_length=64)
    session = models.CharField(max_length=255)
    outcome = models.CharField(max_length=10, blank=True, help_text="Blank until its reply has been judged.")
    handed_out_at = models.DateTimeField(null=True, help_text="When a coding agent last took it.")
    submitter = models.CharField(
        max_length=64, blank=True, default="", help_text="Who handed in its reply. The model is their word."
    )

    class Meta:
        db_table = "agent_sessions_batch"

    @property
    def step(self) -> str:
        return f"batch-{self.pk}"


class SentSpan(models.Model):
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="spans")
    turn = models.CharField(
        max_length=32, db_index=True, help_text="A digest: the turn may not be stored yet."
    )
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    is_context = models.BooleanField(
        default=False, help_text="Another batch has it. This one only repeats it."
    )

    class Meta:
        db_table = "agent_sessions_sentspan"


class ClaimQuerySet(Guarded["Claim"]):
    def made_from(self, spaces: Collection[str]) -> models.Q:
        return models.Q(batch__space__in=any_of(spaces))


class Claim(models.Model):
    """Something that a model replied, kept or dropped. It is outside memory either way."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="claims")
    kind = models.CharField(max_length=10)
    text = models.TextField()
    key = models.CharField(max_length=16, db_index=True)
    quote = models.TextField()
    data = models.JSONField()
    turn = models.CharField(max_length=32, blank=True)
    start = models.PositiveIntegerField()
    reason = models.CharField(
        max_length=30, blank=True, help_text="Why it was dropped. Blank if it was kept."
    )
    detail = models.TextField(blank=True)

    objects = ClaimQuerySet.as_manager()

    class Meta:
        db_table = "agent_sessions_claim"

    @property
    def places(self) -> list[dict[str, Any]]:
        """The claim's quotes, each with its turn's digest. A dropped claim has the passages nearest to them."""
        return list(self.data.get("quotes", []))


class StandingOrder(models.Model):
    """An agreement to distil a space's sessions as they go quiet. It stays when it is off, and so does its spending."""

    space = models.CharField(db_column="agent", max_length=64, unique=True)
    is_on = models.BooleanField()
    model = models.CharField(max_length=200)
    monthly_usd = models.DecimalField(max_digits=20, decimal_places=PLACES)
    user = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", help_text="Null for the command line."
    )
    is_borrowed = models.BooleanField(default=False)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+", help_text="Its latest.")
    tried = models.JSONField(
        default=dict,
        help_text="By key, the unfinished sessions that it has been through, and their sizes then.",
    )
    refused = models.JSONField(
        default=dict,
        help_text="By key, the sessions that the provider turned away, and the latest such call.",
    )
    stopped_until = models.DateTimeField(null=True)
    note = models.TextField(blank=True, help_text="Why it has stopped.")

    @property
    def actor(self) -> Actor:
        return replace(Actor.of(self.user), is_borrowed=self.is_borrowed) if self.user else COMMAND_LINE

    @property
    def terms(self) -> str:
        return f"{self.is_on} {self.model} {format_usd(self.monthly_usd)} {self.user_id}"

    @property
    def account(self) -> "Account":
        from foundation.gateway.ledger import Account

        name = "this standing order's monthly cap"
        return Account(f"standing order {self.pk}", cap_usd=self.monthly_usd, cap_name=name)


class CueRequest(models.Model):
    """One request for the cues of records that have none. It holds no text, and is committed before its call."""

    job = models.ForeignKey(Job, models.PROTECT, null=True, help_text="Null if it was handed out.")
    number = models.PositiveIntegerField(default=0, help_text="Its place among its job's.")
    model = models.CharField(max_length=200, blank=True)
    space = models.CharField(db_column="agent", max_length=64)
    records = models.JSONField(help_text="Their keys. The model knows each by its place here, from 1.")
    handed_out_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=10, blank=True, help_text="Blank until its reply has been judged.")
    cued = models.PositiveIntegerField(default=0, help_text="How many records got cues from its reply.")

    @property
    def step(self) -> str:
        return f"cues-{self.pk}"
