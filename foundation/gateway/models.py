from decimal import Decimal

from django.db import models
from django.utils import timezone

from foundation.core.money import PLACES
from foundation.gateway.messages import Reply
from foundation.gateway.stored import load_reply
from foundation.jobs.models import Job


class CallState(models.TextChoices):
    RESERVED = "reserved", "In flight"
    SETTLED = "settled"
    RELEASED = "released", "Not billed"
    UNKNOWN = "unknown", "May have been billed"


EXAMPLE_PURPOSE = "example"


class _Calls(models.Manager["Call"]):
    """The real calls or the demo's made-up ones, so that no sum or budget can mix the two."""

    def __init__(self, *, examples: bool = False) -> None:
        super().__init__()
        self.examples = examples

    def get_queryset(self) -> models.QuerySet["Call"]:
        is_example = models.Q(purpose=EXAMPLE_PURPOSE)
        return super().get_queryset().filter(is_example if self.examples else ~is_example)


class Call(models.Model):
    """A ledger row: one request to the provider, committed before it is sent, or a correction of its cost."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="calls")
    step = models.CharField(max_length=100, help_text="Which of its job's calls this is.")
    purpose = models.CharField(max_length=30)
    employee = models.CharField(max_length=64, blank=True)
    model = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=CallState, default=CallState.RESERVED, db_index=True)

    reserved_usd = models.DecimalField(max_digits=20, decimal_places=PLACES)
    charged_usd = models.DecimalField(
        max_digits=20, decimal_places=PLACES, help_text="The reservation, until the true cost is known."
    )
    is_estimate = models.BooleanField(
        default=False, help_text="Charged its highest cost, for want of the true one."
    )
    corrects = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        related_name="corrections",
        help_text="This row charges the difference.",
    )
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cache_read_input_tokens = models.BigIntegerField(null=True)
    cache_creation_input_tokens = models.BigIntegerField(null=True)

    response = models.JSONField(null=True)
    request_id = models.CharField(max_length=200, blank=True, help_text="The provider's, for its console.")
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    objects = _Calls()
    examples = _Calls(examples=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["job", "step"], condition=~models.Q(state="released"), name="step_is_billed_once"
            )
        ]

    @property
    def reply(self) -> Reply | None:
        return None if self.response is None else load_reply(self.model, self.response)

    @property
    def cost_usd(self) -> Decimal | None:
        return self.charged_usd if self.state in (CallState.SETTLED, CallState.RELEASED) else None


class Price(models.Model):
    """An admin's price for a model, in dollars per million tokens. It wins over the catalogue's."""

    model = models.CharField(max_length=200, unique=True)
    input = models.DecimalField(max_digits=14, decimal_places=6)
    output = models.DecimalField(max_digits=14, decimal_places=6)
    cache_read = models.DecimalField(max_digits=14, decimal_places=6)
    cache_write = models.DecimalField(max_digits=14, decimal_places=6)
    author = models.CharField(max_length=64)
    set_at = models.DateTimeField(default=timezone.now)


class Budget(models.Model):
    """An admin's cap on all spending in a month. The latest row wins over ALEMBIC_MONTHLY_BUDGET_USD."""

    monthly_usd = models.DecimalField(
        max_digits=20, decimal_places=PLACES, null=True, help_text="Null goes back to that."
    )
    author = models.CharField(max_length=64)
    set_at = models.DateTimeField(default=timezone.now)


class ListedModel(models.Model):
    """What a provider's own list said of a model, when it was last asked, or what an admin says of it."""

    name = models.CharField(max_length=200, help_text="With its provider's prefix.")
    window = models.PositiveBigIntegerField(null=True)
    max_output = models.PositiveBigIntegerField(null=True)
    efforts = models.JSONField(null=True)
    is_active = models.BooleanField(default=True)
    is_set = models.BooleanField(default=False, help_text="By an admin. It wins, and outlives the list.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "is_set"], name="model_is_listed_once")]


class PriceList(models.Model):
    """The list prices that an admin last brought in. There is at most one row."""

    catalogues = models.JSONField(
        help_text="Models in the form of genai-prices, by its id for their provider."
    )
    library = models.CharField(
        max_length=40, help_text="The version of genai-prices that was installed then."
    )
    author = models.CharField(max_length=64)
    set_at = models.DateTimeField(default=timezone.now)
