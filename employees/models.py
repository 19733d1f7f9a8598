import uuid
from collections.abc import Collection
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from alembic_client.errors import Conflict
from employees.connectors.models import McpServer  # noqa: F401
from employees.webhooks.models import Delivery, Webhook  # noqa: F401
from foundation.accounts.models import User
from foundation.core.money import PLACES
from foundation.db import OrderedJSONField
from foundation.gateway.messages import describe_ending
from foundation.gateway.models import Call
from foundation.gateway.provider import encode
from foundation.gateway.stored import load_request
from foundation.jobs.models import Job
from memory.access import Guarded, has_seen
from memory.models import Exposure, Record
from memory.provenance.exposures import list_private
from skills.models import Skill

if TYPE_CHECKING:  # Slow to load, and most commands have no use for it.
    from employees.core.definition import Definition
    from foundation.gateway.ledger import Charges


class Employee(models.Model):
    slug = models.CharField(max_length=64, unique=True, help_text="The `id` of its file.")
    version = models.PositiveIntegerField(default=0, help_text="The number of its latest version.")
    file = models.JSONField(help_text="A copy of that version's definition.")
    skills = models.ManyToManyField(Skill, related_name="employees", help_text="Those that `file` names.")
    is_archived = models.BooleanField(default=False)
    is_example = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("slug"), name="employee_id_any_case")]

    def get_absolute_url(self) -> str:
        return reverse("employee", args=[self.slug])

    def require_active(self) -> None:
        if self.is_archived:
            raise Conflict(
                f"{self.slug} is archived. Restore it on its page, or with `alembic employee restore`."
            )

    @cached_property
    def definition(self) -> "Definition":
        from employees.core.definition import Definition

        return Definition.model_validate(self.file)

    @property
    def name(self) -> str:
        return self.file["soul"]["name"] or self.slug


class EmployeeVersion(models.Model):
    employee = models.ForeignKey(Employee, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    file = models.JSONField()
    author = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["employee", "number"], name="employee_version_number")]


class RunQuerySet(Guarded["Run"]):
    def made_from(self, spaces: Collection[str]) -> models.Q:
        return has_seen(spaces, "run_id = {key}", "id")


class Run(models.Model):
    """An online turn with no tools. Its job has its state, and the job's calls have its usage and cost."""

    employee = models.ForeignKey(Employee, models.PROTECT, related_name="runs")
    version = models.PositiveIntegerField()
    job = models.OneToOneField(Job, models.PROTECT)
    key = models.UUIDField(default=uuid.uuid4, unique=True, help_text="It names the write-back.")

    goal = models.TextField()
    project = models.CharField(
        max_length=200, blank=True, help_text="The name of the one that it was asked in."
    )
    request = OrderedJSONField()
    digest = models.CharField(max_length=64)
    max_cost_usd = models.DecimalField(max_digits=20, decimal_places=PLACES)
    records = models.ManyToManyField(Record, through=Exposure, related_name="runs")
    writes_back = models.BooleanField()

    reply = models.TextField(blank=True)
    stop_reason = models.CharField(max_length=60, blank=True)
    stop_detail = models.TextField(blank=True, help_text="The provider's reason for a refusal.")
    episode = models.ForeignKey(Record, models.DO_NOTHING, null=True, related_name="written_by")

    objects = RunQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def private_spaces(self) -> list[str]:
        return list_private(self.exposures.all())

    @property
    def body(self) -> dict[str, Any]:
        """The request as it goes to the provider."""
        return encode(load_request(self.request))

    @property
    def call(self) -> Call | None:
        """The last attempt, which is the only one that can have been billed."""
        attempts = (call for call in self.job.calls.all() if not call.corrects_id)
        return max(attempts, key=lambda call: call.pk, default=None)

    @property
    def charges(self) -> "Charges":
        from foundation.gateway.ledger import add_up

        return add_up(self.job.calls.all())

    @property
    def cost_usd(self) -> Decimal | None:
        return self.charges.cost_usd if self.call and self.call.cost_usd is not None else None

    @property
    def ending(self) -> str:
        """The reason that the reply is not a whole answer, or "" if it is."""
        return describe_ending(self.stop_reason, self.stop_detail)


class Schedule(models.Model):
    """A schedule that an employee's file declares, with what the scheduler knows of it."""

    employee = models.ForeignKey(Employee, models.CASCADE, related_name="schedules")
    cron = models.CharField(max_length=200)
    goal = models.TextField()
    online = models.BooleanField(default=False)
    tools = models.BooleanField(default=False)
    max_steps = models.PositiveIntegerField(null=True)
    max_usd = models.DecimalField(max_digits=20, decimal_places=PLACES, null=True)
    deliver = models.CharField(max_length=64, blank=True, help_text="A webhook's name.")
    owner = models.ForeignKey(User, models.PROTECT, null=True, help_text="It runs in their name.")

    next_at = models.DateTimeField(null=True, db_index=True, help_text="Null once the file no longer has it.")
    pause_reason = models.TextField(blank=True)
    paused_by = models.CharField(max_length=64, blank=True, help_text="Blank if it paused itself.")
    was_blocked = models.BooleanField(
        default=False, help_text="It paused itself for a cause that can be checked, such as the budget."
    )
    awaits_owner = models.BooleanField(
        default=False, help_text="It paused itself because someone who reads less than its owner changed it."
    )
    resumed_at = models.DateTimeField(default=timezone.now, help_text="Earlier failures no longer count.")
    timezone = models.CharField(max_length=64)


class Firing(models.Model):
    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="firings", db_index=False)
    due_at = models.DateTimeField()
    job = models.OneToOneField(Job, models.PROTECT, null=True, help_text="Null if it was skipped.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["schedule", "due_at"], name="due_time_fires_once")]
