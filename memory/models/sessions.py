"""Imported sessions, and the actions of their turns."""

from collections.abc import Collection
from typing import Literal, Self

from django.db import models
from django.db.models import Q
from django.urls import reverse

from alembic_client.histories.actions import Action
from alembic_client.names import ERASED
from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.access import Guarded
from memory.core.records import (
    MAX_ID_LENGTH,
    Store,
)
from memory.models.records import Record, RecordQuerySet
from memory.projects.models import Project


class ActionQuerySet(Guarded["TurnAction"]):
    def made_from(self, spaces: Collection[str]) -> Q:
        return Q(turn__space__in=any_of(spaces))

    def visible_to(self, actor: Actor) -> Self:
        """The actions that a person may read. Those of an erased turn are hidden until its job deletes them."""
        return super().visible_to(actor).filter(turn__erasure=None)


class TurnAction(models.Model):
    """Something that the assistant did after a turn."""

    turn = models.ForeignKey(Record, models.DO_NOTHING, related_name="actions", db_index=False)
    number = models.PositiveSmallIntegerField(help_text="Its place among its turn's, from 0.")
    tool = models.TextField()
    input = models.TextField(blank=True)
    description = models.TextField(blank=True)
    failed = models.BooleanField()
    error = models.TextField(blank=True)
    commits = models.TextField(blank=True, default="", help_text="Those that it made, between spaces.")
    is_indexed = models.BooleanField()

    objects = ActionQuerySet.as_manager()

    class Meta:
        db_table = "memory_action"
        ordering = ["turn_id", "number"]
        constraints = [models.UniqueConstraint(fields=["turn", "number"], name="action_place")]

    @property
    def deed(self) -> Action:
        return Action(
            self.tool, self.input, self.description, self.failed, self.error, tuple(self.commits.split())
        )


class SessionQuerySet(Guarded["Session"]):
    pass


class Session(models.Model):
    """What is known of the transcript records that share a `session`."""

    space = models.CharField(db_column="agent", max_length=64)
    ident = models.CharField(max_length=MAX_ID_LENGTH)
    turns = models.PositiveIntegerField(default=0)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()

    source = models.CharField(max_length=30, blank=True, help_text="The format that it was imported from.")
    title = models.TextField(blank=True)
    folder = models.TextField(blank=True, db_column="project", help_text="The folder that it ran in.")
    project = models.ForeignKey(
        Project, models.PROTECT, null=True, related_name="sessions", db_column="repository_id"
    )
    root = models.TextField(blank=True, help_text="The repository's main folder.")
    certainty = models.PositiveSmallIntegerField(default=0, help_text="How its project is known.")
    model = models.TextField(blank=True)
    parent = models.TextField(blank=True, help_text="The id of the session that it was forked from.")
    branch = models.TextField(blank=True, default="")
    commit = models.CharField(
        db_column="first_commit", max_length=64, blank=True, default="", help_text="The one that it began at."
    )
    author = models.CharField(max_length=64, blank=True, default="", help_text="Who brought its first turn.")
    person = models.TextField(
        blank=True, default="", help_text="Whose session it was, where its source says."
    )
    commits = models.TextField(
        blank=True, default="", help_text="Those that name its checkpoints, between spaces."
    )
    distilled_turns = models.PositiveIntegerField(default=0, help_text="How many turns need no distilling.")
    surveyed_turns = models.PositiveIntegerField(
        default=0, help_text="How many turns it had when its corrections and its skip reason were found."
    )
    corrections = models.PositiveIntegerField(default=0, help_text="How often a person corrected or refused.")
    skip_reason = models.CharField(
        max_length=10, blank=True, default="", help_text="Why it is not distilled."
    )
    is_example = models.BooleanField(default=False)
    is_erased = models.BooleanField(default=False, help_text="No import adds to it again.")

    snippet = ""
    """Of a session that a search found, the passage that matches best."""

    objects = SessionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["space", "ident"], name="session_id_per_agent")]
        indexes = [models.Index(fields=["ended_at", "id"], name="session_newest")]

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.pk])

    @property
    def distilled(self) -> Literal["no", "skipped", "partly", "yes"]:
        if self.skip_reason and self.surveyed_turns == self.turns > self.distilled_turns:
            return "skipped"
        return "no" if not self.distilled_turns else "yes" if self.distilled_turns >= self.turns else "partly"

    @property
    def has_erased_title(self) -> bool:
        return self.title == ERASED

    @property
    def project_name(self) -> str:
        return self.project.name if self.project else ""

    @property
    def records(self) -> RecordQuerySet:
        return (
            Record.objects.with_status()
            .filter(space=self.space, session=self.ident, store=Store.TRANSCRIPT)
            .order_by("id")
        )
