"""The ledger and the budgets that it enforces."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.conf import settings
from django.db.models import QuerySet, Sum
from django.utils import timezone

from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict, NotFound
from foundation.core.money import exact, show_usd
from foundation.db import exclusive
from foundation.gateway.messages import Message, reported_usage
from foundation.gateway.models import Call, CallState
from foundation.gateway.prices import Tariff
from foundation.jobs.models import OPEN_STATES, Job, JobState
from foundation.jobs.services import end_jobs, resume_job


class OverBudget(Conflict):
    status = 402


@dataclass(frozen=True)
class Account:
    """What a call is for, and whose cap it counts against besides the installation's."""

    purpose: str
    employee: str = ""
    cap_usd: Decimal | None = None


def month_start() -> datetime:
    return timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def list_calls() -> QuerySet[Call]:
    return Call.objects.defer("response").order_by("-id")


def calls_this_month() -> QuerySet[Call]:
    return Call.objects.filter(created_at__gte=month_start())


def total_charged(calls: QuerySet[Call]) -> Decimal:
    return exact(calls.aggregate(total=Sum("charged_usd"))["total"] or Decimal(0))


def check_budget(account: Account, amount: Decimal) -> None:
    month = calls_this_month()
    caps = [(settings.MONTHLY_BUDGET_USD, month, "the monthly budget", "ALEMBIC_MONTHLY_BUDGET_USD")]
    if account.cap_usd is not None:
        own = month.filter(employee=account.employee)
        caps.append((account.cap_usd, own, f"{account.employee}'s monthly budget", "the employee's budget"))
    for cap, calls, name, setting in caps:
        left = max(cap - total_charged(calls), Decimal(0))
        if amount > left:
            raise OverBudget(
                f"This call could cost {show_usd(amount, ceiling=True)}, and {name} of {show_usd(cap)} has "
                f"{show_usd(left)} left. An admin can raise {setting}."
            )


def reserve(*, job: Job, step: str, account: Account, model: str, amount: Decimal) -> Call:
    """Commit the worst case. Checking and booking are one step, so calls made at once can't overshoot."""
    with exclusive("budget"):
        check_budget(account, amount)
        return job.calls.create(
            step=step,
            purpose=account.purpose,
            employee=account.employee,
            model=model,
            reserved_usd=amount,
            charged_usd=amount,
        )


def settle(call: Call, message: Message, tariff: Tariff) -> None:
    """Keep the reply and charge what it used. This needs no lease: a late reply was paid for too."""
    call.state, call.response = CallState.SETTLED, message
    if usage := reported_usage(message):
        call.charged_usd = tariff.cost(usage)
        call.input_tokens, call.output_tokens = usage.input_tokens, usage.output_tokens
        call.cache_read_input_tokens = usage.cache_read_input_tokens
        call.cache_creation_input_tokens = usage.cache_creation_input_tokens
    else:
        call.note = "The provider reported no usage, so the highest cost is charged."
    call.save()
    resume_job(call.job_id)


def release(call: Call, note: str) -> None:
    Call.objects.filter(pk=call.pk).update(state=CallState.RELEASED, charged_usd=0, note=note)


def park(calls: QuerySet[Call], note: str) -> None:
    """Leave calls that may have been billed, with their reservations, for a person to resolve."""
    calls.filter(state=CallState.RESERVED).update(state=CallState.UNKNOWN, note=note)


def park_abandoned_calls() -> None:
    abandoned = Call.objects.filter(state=CallState.RESERVED).exclude(job__state__in=OPEN_STATES)
    if abandoned.exists():
        park(abandoned, "Its job ended before the reply did.")


def erase_replies(calls: QuerySet[Call], marker: str) -> None:
    """The rows stay, with their usage and cost."""
    content = [{"type": "text", "text": marker}]
    calls.filter(response__isnull=False).update(response={"content": content, "stop_reason": "end_turn"})


def resolve_call(*, actor: Actor, call_id: int, billed: bool) -> Call:
    """Record what the provider's own console says. A billed call is charged its reservation."""
    actor.require(Role.ADMIN, "resolve calls")
    with exclusive("budget"):
        call = Call.objects.select_for_update().filter(pk=call_id).first()
        if call is None:
            raise NotFound(f"The ledger has no call {call_id}.")
        if call.state != CallState.UNKNOWN:
            raise Conflict(f"Call {call_id} needs no decision: it is {call.get_state_display().lower()}.")
        call.note = f"{call.note} Marked as {'billed' if billed else 'not billed'} by {actor.name}."
        call.state = CallState.SETTLED if billed else CallState.RELEASED
        call.charged_usd = call.reserved_usd if billed else Decimal(0)
        call.save()
        end_jobs(Job.objects.filter(pk=call.job_id, state=JobState.WAITING), JobState.FAILED, error=call.note)
    return call
