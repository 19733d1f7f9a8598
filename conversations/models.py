from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from typing import Any, Self
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models import Prefetch, Q
from django.urls import reverse
from django.utils import timezone

from conversations.core.context import NOT_RUN
from conversations.core.summary import render_summary
from employees.core.steps import MAX_STEPS
from employees.models import Employee
from foundation.accounts.actors import Actor
from foundation.accounts.models import User
from foundation.core.money import PLACES
from foundation.db import OrderedJSONField
from foundation.gateway.messages import Block, Stop, ToolCall, ToolOutput, describe_ending, text_of
from foundation.gateway.stored import load_blocks
from foundation.jobs.models import Job
from memory.access import Guarded, has_seen
from memory.core.records import WITHDRAWN
from memory.models import Exposure, Record
from memory.provenance.exposures import list_private


def has_exposure(exposures: models.QuerySet[Exposure]) -> Q:
    """Match the conversations that had any of these exposures, in a prompt or a tool's result."""
    return Q(
        *(
            ("pk__in", exposures.exclude(**{viewer: None}).values(f"{viewer}__conversation"))
            for viewer in ("segment", "message")
        ),
        _connector=Q.OR,
    )


def _saw(spaces: Collection[str], path: str) -> Q:
    """Match the conversations that saw these spaces.

    It asks of one at a time, so that opening one doesn't read the exposures of all.
    """
    viewers = "{0}_id IN (SELECT id FROM conversations_{0} WHERE conversation_id = {{key}})"
    return has_seen(spaces, viewers.format("segment"), path) | has_seen(
        spaces, viewers.format("message"), path
    )


class ConversationQuerySet(Guarded["Conversation"]):
    def made_from(self, spaces: Collection[str]) -> Q:
        return _saw(spaces, "id")


class TurnQuerySet(Guarded["Turn"]):
    def with_steps(self) -> Self:
        from foundation.gateway.ledger import (
            list_calls,  # Slow to load, and every command loads this module.
        )

        receipts = Segment.objects.only(
            "turn", "conversation", "number", "reason", "drifted", "tokens_before", "tokens_after"
        )
        return self.select_related("job__user", "conversation").prefetch_related(
            Prefetch("messages", Message.objects.defer("terms")),
            Prefetch("compactions", receipts),
            Prefetch("job__calls", list_calls()),
            "permits",
        )

    def made_from(self, spaces: Collection[str]) -> Q:
        return _saw(spaces, "conversation")


class Conversation(models.Model):
    ident = models.CharField(max_length=12, unique=True, help_text="The same for life.")
    employee = models.ForeignKey(Employee, models.PROTECT, related_name="conversations")
    title = models.CharField(max_length=100)
    project = models.CharField(
        max_length=200, blank=True, help_text="The name of the one that it is held in."
    )
    zone = models.CharField(max_length=64, blank=True, help_text="Blank if it began before chats had one.")
    started_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now, db_index=True)

    anchor_tokens = models.BigIntegerField(null=True, help_text="The context's size as it was last reported.")
    anchor_message = models.PositiveIntegerField(default=0, help_text="The number of that reply.")
    is_on_trial = models.BooleanField(
        default=False, help_text="The next report tells whether a compaction helped."
    )
    futile_passes = models.PositiveIntegerField(default=0)
    wait_until = models.DateTimeField(null=True, help_text="No automatic compaction before this.")
    warning = models.TextField(blank=True)

    objects = ConversationQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("conversation", args=[self.ident])

    @property
    def private_spaces(self) -> list[str]:
        return list_private(self.list_exposures())

    def with_company(self, actor: Actor) -> Actor:
        """Narrow an actor to what all in the chat may read, so that no message closes the chat to the others."""
        others = (
            User.objects.filter(job__chat_turn__conversation=self, is_active=True)
            if self.pk
            else User.objects.none()
        )
        present = (
            user.pk
            for user in others.exclude(pk=actor.user_id or 0).distinct()
            if Conversation.objects.visible_to(Actor.of(user)).filter(pk=self.pk).exists()
        )
        return replace(actor, company=frozenset(present))

    def day_of(self, time: datetime) -> date:
        return time.astimezone(ZoneInfo(self.zone or "UTC")).date()

    def latest_segment(self) -> "Segment":
        return self.segments.latest("number")

    def list_exposures(self, after: "Turn | None" = None) -> models.QuerySet[Exposure]:
        later = {"turn__gt": after} if after else {}
        return Exposure.objects.filter(
            Q(segment__in=self.segments.filter(**later)) | Q(message__in=self.messages.filter(**later))
        )


class Turn(models.Model):
    """A message or a `/compress` that a person sent. A conversation's turns run in their keys' order."""

    conversation = models.ForeignKey(Conversation, models.PROTECT, related_name="turns")
    job = models.OneToOneField(Job, models.PROTECT, related_name="chat_turn")
    text = models.TextField()
    max_cost_usd = models.DecimalField(max_digits=20, decimal_places=PLACES, null=True)
    max_steps = models.PositiveIntegerField(default=MAX_STEPS)
    stop_reason = models.CharField(max_length=60, blank=True)
    stop_detail = models.TextField(blank=True, help_text="The provider's reason for a refusal.")
    episode = models.ForeignKey(Record, models.DO_NOTHING, null=True, related_name="chat_turns")
    proposals = models.ManyToManyField(Record, related_name="proposed_in")

    objects = TurnQuerySet.as_manager()

    @property
    def waiting(self) -> list["Permit"]:
        """The calls that a person must allow or deny before it goes on."""
        permits = self.permits.all() if self.job.is_open else ()
        return [
            one for one in permits if one.state == PermitState.WAITING and one.expires_at > timezone.now()
        ]

    @property
    def ending(self) -> str:
        if self.stop_reason == Stop.TOOL_CALL:
            return "The turn reached its limit of steps while the employee was still calling tools."
        ending = describe_ending(self.stop_reason, self.stop_detail)
        if self.stop_reason == Stop.REFUSED:
            ending += " This turn is left out of the chat, so that the next is not refused too."
        return ending


class Message(models.Model):
    """A message of a conversation, which is never deleted.

    A compaction only moves the point from which messages are sent.
    """

    conversation = models.ForeignKey(Conversation, models.PROTECT, related_name="messages", db_index=False)
    turn = models.ForeignKey(Turn, models.PROTECT, related_name="messages")
    number = models.PositiveIntegerField()
    role = models.CharField(max_length=10, help_text="user, assistant, or tool for results.")
    blocks = OrderedJSONField()
    terms = models.TextField(blank=True, help_text="For `conversation_search`.")
    records = models.ManyToManyField(Record, through=Exposure, related_name="tool_results")
    is_left_out = models.BooleanField(
        default=False, help_text="Its turn was refused, so it is never sent again."
    )
    bound_to = models.CharField(
        max_length=32, blank=True, help_text="A digest of the request that it answered."
    )
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["conversation", "number"], name="message_place")]

    @property
    def content(self) -> list[Block]:
        return load_blocks(self.blocks)

    @property
    def text(self) -> str:
        return text_of(self.content)


class PermitState(models.TextChoices):
    WAITING = "waiting"
    ALLOWED = "allowed"
    DENIED = "denied"
    EXPIRED = "expired"
    USED = "used", "The call was begun, and is never made again"
    ENDED = "ended", "The call came back"
    FAILED = "failed", "The call came back with an error"


_WITHOUT_RESULT: dict[str, str] = {
    PermitState.DENIED: "Not run: {} denied this call. Don't try it again unless you are asked to.",
    PermitState.EXPIRED: "Not run: nobody allowed this call in time.",
    PermitState.USED: "This call was begun, and its result is not known. It may have had its effect, "
    "so it was not repeated. Check before you make it again.",
    PermitState.ENDED: "This call was made and succeeded, but its result was lost. It was not repeated. "
    "Don't make it again.",
    PermitState.FAILED: "This call was made and came back with an error, which was lost. It may have had an effect. "
    "It was not repeated.",
}


class Permit(models.Model):
    """The permission for one call to a connector. It points at the call, and holds no copy of its arguments."""

    turn = models.ForeignKey(Turn, models.PROTECT, related_name="permits")
    message = models.ForeignKey(Message, models.PROTECT, related_name="permits", db_index=False)
    position = models.PositiveIntegerField(help_text="Among that message's calls.")
    state = models.CharField(max_length=10, choices=PermitState, db_index=True)
    terms = models.CharField(
        max_length=64, help_text="A digest of the connector and the tool that it is for."
    )
    reason = models.CharField(max_length=200, blank=True, help_text="Why it had to wait.")
    decided_by = models.CharField(max_length=64, blank=True, help_text="Blank if its tool runs freely.")
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["message", "position"], name="permit_place")]

    @property
    def call(self) -> ToolCall:
        return [block for block in self.message.content if isinstance(block, ToolCall)][self.position]

    @property
    def without_result(self) -> ToolOutput:
        """What is known of a call whose result was not kept, for the model and for the page."""
        text = _WITHOUT_RESULT.get(self.state, NOT_RUN).format(self.decided_by)
        return ToolOutput(self.call.id, text, self.state not in (PermitState.USED, PermitState.ENDED))

    @property
    def may_repeat_withdrawn(self) -> bool:
        return self.turn.conversation.list_exposures().filter(record__standing__status__in=WITHDRAWN).exists()


class Reason(models.TextChoices):
    START = "start", "The conversation began"
    ASKED = "asked", "Someone sent /compress"
    FULL = "full", "The context reached its trigger"
    TOO_LONG = "too_long", "The provider said that the request was too long"
    WITHDRAWN = "withdrawn", "A record that it held was withdrawn or unbound"


class Segment(models.Model):
    """A frozen prompt. Each but the first is also the receipt of the compaction that opened it."""

    conversation = models.ForeignKey(Conversation, models.PROTECT, related_name="segments", db_index=False)
    number = models.PositiveIntegerField(default=0)
    previous = models.OneToOneField("self", models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    system = models.TextField()
    tools = OrderedJSONField()
    plugin_texts = models.JSONField(default=dict, help_text="Each section's last good text.")
    records = models.ManyToManyField(Record, through=Exposure, related_name="segments")

    first_message = models.PositiveIntegerField(default=0, help_text="Earlier ones are archived.")
    struck = models.JSONField(default=list, help_text="The numbers of tool results that are no longer sent.")
    summary = models.TextField(blank=True)
    own_words = models.JSONField(default=list)
    identifiers = models.JSONField(default=list)

    turn = models.ForeignKey(Turn, models.PROTECT, null=True, related_name="compactions")
    reason = models.CharField(max_length=10, choices=Reason, default=Reason.START)
    topic = models.TextField(blank=True)
    tokens_before = models.BigIntegerField(default=0)
    tokens_after = models.BigIntegerField(default=0)
    cost_usd = models.DecimalField(max_digits=20, decimal_places=PLACES, default=0)
    drifted = models.BooleanField(default=False)
    notes = models.JSONField(default=list)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["conversation", "number"], name="segment_place")]

    @cached_property
    def memory(self) -> list[list[Any]]:
        """The key and the line of each record in the prompt. The builder sets it on one that isn't saved yet."""
        lines = self.system.split("\n")
        return [[key, lines[line or 0]] for key, line in self.exposures.values_list("record", "line")]

    @property
    def recap(self) -> str:
        return render_summary(self.summary, self.own_words, self.identifiers)
