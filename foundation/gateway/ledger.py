"""The ledger and the budgets that it enforces."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from alembic_client.errors import Conflict, Invalid, NotFound
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.money import describe_cap, exact, show_usd
from foundation.core.validation import Dollars, Strict
from foundation.db import exclusive, save_changes
from foundation.gateway.messages import Reply, TextBlock, without_thinking
from foundation.gateway.models import Budget, Call, CallState
from foundation.gateway.prices import Tariff
from foundation.gateway.stored import dump_edited, load_reply
from foundation.jobs.models import OPEN_STATES, Job, JobState
from foundation.jobs.services import end_jobs, resume_job


class OverBudget(Conflict):
    status = 402


class OverOwnCap(OverBudget):
    """The cap that was reached is the account's own, and not the installation's."""


@dataclass(frozen=True)
class Account:
    """What a call is for, and whose cap it counts against besides the installation's."""

    purpose: str
    employee: str = ""
    cap_usd: Decimal | None = None
    cap_name: str = ""
    """For a cap that is not an employee's, and holds for the calls of this purpose."""

    def calls_this_month(self) -> QuerySet[Call]:
        return calls_this_month().filter(
            Q(purpose=self.purpose) if self.cap_name else Q(employee=self.employee)
        )


class ResolutionIn(Strict):
    billed: bool
    usd: Dollars | None = None


@dataclass(frozen=True)
class Charges:
    cost_usd: Decimal
    reserved_usd: Decimal
    """Held for calls that are in flight or may have been billed. It is no part of the cost."""
    estimated_usd: Decimal
    """The part of the cost that is a ceiling, since the true amount isn't known."""


def add_up(calls: Iterable[Call]) -> Charges:
    """Add up these calls' charges. Each call's corrections must be among them."""
    rows = list(calls)
    corrected = {call.corrects_id for call in rows}
    return Charges(
        sum((call.charged_usd for call in rows if call.cost_usd is not None), Decimal(0)),
        sum((call.charged_usd for call in rows if call.cost_usd is None), Decimal(0)),
        sum((call.charged_usd for call in rows if call.is_estimate and call.pk not in corrected), Decimal(0)),
    )


def total_charges(calls: QuerySet[Call]) -> Charges:
    """Add up charges in the database, for more calls than are worth loading for `add_up`."""
    settled = calls.filter(state=CallState.SETTLED)
    parts = (
        settled,
        calls.exclude(state=CallState.SETTLED),
        settled.filter(is_estimate=True, corrections=None),
    )
    return Charges(*map(total_charged, parts))


def month_start() -> datetime:
    return timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def list_calls() -> QuerySet[Call]:
    return Call.objects.defer("response").order_by("-id")


def calls_this_month() -> QuerySet[Call]:
    return Call.objects.filter(created_at__gte=month_start())


def total_charged(calls: QuerySet[Call]) -> Decimal:
    return exact(calls.aggregate(total=Sum("charged_usd"))["total"] or Decimal(0))


def find_budget() -> Decimal:
    chosen = Budget.objects.values_list("monthly_usd", flat=True).last()
    return exact(settings.MONTHLY_BUDGET_USD if chosen is None else chosen)


def set_budget(*, actor: Actor, monthly_usd: Decimal | None) -> None:
    actor.require(Role.ADMIN, "set the monthly budget")
    Budget.objects.create(monthly_usd=monthly_usd, author=actor.name)
    audit.note(actor.name, "budget", "set", f"everything: {describe_cap(monthly_usd)}")


def check_budget(account: Account, amount: Decimal) -> None:
    if shortfall := _describe_shortfall(amount, "the monthly budget", find_budget(), calls_this_month()):
        advice = "An admin can raise it on the Spend page. Its default is ALEMBIC_MONTHLY_BUDGET_USD."
        raise OverBudget(f"{shortfall} {advice}")
    if account.cap_usd is None:
        return
    if account.cap_name:
        name, advice = account.cap_name, "Raise it, or wait for next month."
    else:
        name, advice = f"{account.employee}'s monthly budget", "An admin can raise the employee's budget."
    if shortfall := _describe_shortfall(amount, name, account.cap_usd, account.calls_this_month()):
        raise OverOwnCap(f"{shortfall} {advice}")


def _describe_shortfall(amount: Decimal, name: str, cap: Decimal, calls: QuerySet[Call]) -> str | None:
    left = max(cap - total_charged(calls), Decimal(0))
    if amount <= left:
        return None
    return (
        f"This call could cost {show_usd(amount, ceiling=True)}, and {name} of {show_usd(cap)} has "
        f"{show_usd(left)} left."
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


def settle(call: Call, response: Mapping[str, Any], tariff: Tariff, fault: str = "") -> Reply:
    """Keep the reply and charge what it used. This needs no lease: a late reply was paid for too.

    Returns what was kept, which is an erasure's marker if one came while the call was in flight. A reply with a
    `fault` is charged too, but only the fault is kept.
    """
    reply = load_reply(call.model, response)
    usage, cost = reply.usage, reply.billed_usd
    if cost is None and usage:
        cost = exact(tariff.cost(usage) * reply.price_factor)
    with exclusive("budget"):
        call = Call.objects.select_for_update().get(pk=call.pk)
        call.state, call.response = CallState.SETTLED, None if fault else call.response or response
        if not call.corrections.exists():  # A correction charges the difference from this amount.
            call.charged_usd, call.is_estimate = call.reserved_usd if cost is None else cost, cost is None
        if usage:
            call.input_tokens, call.output_tokens = usage.input_tokens, usage.output_tokens
            call.cache_read_input_tokens = usage.cache_read_input_tokens
            call.cache_creation_input_tokens = usage.cache_creation_input_tokens
        if fault:
            call.note = fault
        elif cost is None:
            call.note = "The provider reported no usage, so the highest cost is charged."
        elif reply.billed_usd == 0:
            call.note = "The provider doesn't bill this refusal."
        elif cost > call.reserved_usd:
            call.note = "It cost more than the price that is set here allows for. Correct that price."
        elif reply.price_factor != 1:
            call.note = f"It was served in a region that costs {reply.price_factor} times the price."
        call.save()
        resume_job(call.job_id)
    return call.reply or Reply([])


def release(call: Call, note: str) -> None:
    Call.objects.filter(pk=call.pk).update(state=CallState.RELEASED, charged_usd=0, note=note)


def park(calls: QuerySet[Call], note: str) -> None:
    """Leave calls that may have been billed, with their reservations, for a person to resolve. Free ones need none."""
    calls.filter(state=CallState.RESERVED, reserved_usd=0).update(
        state=CallState.RELEASED, charged_usd=0, note=note
    )
    calls.filter(state=CallState.RESERVED).update(state=CallState.UNKNOWN, note=note)


def park_abandoned_calls() -> None:
    abandoned = Call.objects.filter(state=CallState.RESERVED).exclude(job__state__in=OPEN_STATES)
    if abandoned.exists():
        park(abandoned, "Its job ended before the reply did.")


def erase_replies(calls: QuerySet[Call], marker: str) -> None:
    """Erase calls' stored replies.

    The rows stay, with their usage and cost. A reply that has yet to come is erased as it arrives.
    """
    holding = calls.filter(Q(response__isnull=False) | Q(state__in=(CallState.RESERVED, CallState.UNKNOWN)))
    holding.update(response=dump_edited(Reply([TextBlock(marker)])))


def erase_thinking(calls: QuerySet[Call]) -> None:
    """Erase the thinking in stored replies.

    A signature holds the model's whole reasoning, which no search can read, so all of it goes.

    So does the reason for a refusal, of which the run or the turn keeps a copy that can be searched.
    """
    for call in calls.filter(response__isnull=False):
        if (reply := call.reply) and (
            (kept := without_thinking(reply.blocks)) != list(reply.blocks) or reply.detail
        ):
            save_changes(call, response=dump_edited(replace(reply, blocks=kept)))


def resolve_call(
    *, actor: Actor, call_id: int, billed: bool, usd: Decimal | None = None, may_correct: bool = True
) -> Call:
    """Record what the provider's own console says. Billed with no `usd`, it is charged its reservation, as an estimate.

    For a call that is settled already, `usd` adds a correction, and that row is returned. A page that offered
    only a first decision turns `may_correct` off, since someone else may have decided meanwhile.
    """
    actor.require(Role.ADMIN, "resolve calls")
    if usd and not billed:
        raise Invalid("A call that was not billed has no amount. Leave it out.", field="usd")
    with exclusive("budget"):
        call = Call.objects.select_for_update().filter(pk=call_id).first()
        if call is None:
            raise NotFound(f"The ledger has no call {call_id}.")
        outcome = "not billed" if not billed else "billed" if usd is None else show_usd(usd)
        audit.note(actor.name, "budget", "call-resolved", f"call {call_id}: {outcome}")
        if call.cost_usd is not None and usd is not None and may_correct:
            return _correct(call.corrects or call, usd, actor)
        if call.state != CallState.UNKNOWN:
            advice = "" if call.cost_usd is None else " Its cost can be corrected, with the true amount."
            raise Conflict(
                f"Call {call_id} needs no decision: it is {call.get_state_display().lower()}.{advice}"
            )
        call.note = f"{call.note} Marked as {'billed' if billed else 'not billed'} by {actor.name}."
        call.state = CallState.SETTLED if billed else CallState.RELEASED
        call.is_estimate = billed and usd is None
        call.charged_usd = call.reserved_usd if call.is_estimate else usd or Decimal(0)
        call.save()
        end_jobs(Job.objects.filter(pk=call.job_id, state=JobState.WAITING), JobState.FAILED, error=call.note)
    return call


def _correct(call: Call, usd: Decimal, actor: Actor) -> Call:
    """Add a correction to a settled call.

    It is dated with its call, so that it counts against the month and the budget that the call did.
    """
    before = add_up([call, *call.corrections.all()])
    if usd == before.cost_usd and not before.estimated_usd:
        raise Conflict(f"Call {call.pk} is charged {show_usd(usd)} already.")
    return call.corrections.create(
        job_id=call.job_id,
        step=f"correction-{call.pk}-{call.corrections.count()}",
        purpose=call.purpose,
        employee=call.employee,
        model=call.model,
        state=CallState.SETTLED,
        reserved_usd=Decimal(0),
        charged_usd=usd - before.cost_usd,
        note=f"Corrected from {show_usd(before.cost_usd)} to {show_usd(usd)} "
        f"by {actor.name} on {timezone.now():%Y-%m-%d}.",
        created_at=call.created_at,
    )
