"""From an employee's file to the rows that the scheduler claims, and what they could cost."""

from collections.abc import Sequence
from decimal import Decimal
from operator import attrgetter

from django.conf import settings
from django.utils import timezone

from alembic_client.errors import Conflict, Invalid
from employees.core import cron
from employees.core.definition import Definition, ScheduleDeclaration
from employees.core.prompt import build_prompt, choose_model
from employees.core.steps import CEILING_FACTOR
from employees.models import Employee, Schedule
from foundation.accounts.actors import Actor
from foundation.core.money import describe_ceiling, format_optional_usd
from foundation.db import save_changes
from foundation.gateway.facts import find_facts
from foundation.gateway.prices import find_tariff
from skills.services import load_bodies

# A token of the memory budget is 3.5 bytes, and escaping it for the request can double that.
_BYTES_PER_MEMORY_TOKEN = 7
_LONGEST_DATELINE = 100


class CostNotAgreed(Conflict):
    def __init__(self, cost: Decimal | None) -> None:
        amount = describe_ceiling(cost)
        super().__init__(
            f"Its online schedules could cost {amount} a month, within the budgets. Agree to that to save it."
        )
        self.cost = cost

    def details(self) -> dict[str, object]:
        return {"max_monthly_usd": format_optional_usd(self.cost)}


def find_ceiling(definition: Definition, schedule: Schedule | ScheduleDeclaration) -> Decimal | None:
    """Return the most that one firing may cost. One with tools stops before the step that could pass it."""
    cost = highest_run_cost(definition, schedule.goal)
    if cost is None or not schedule.tools:
        return cost
    return cost * CEILING_FACTOR if schedule.max_usd is None else schedule.max_usd


def highest_run_cost(definition: Definition, goal: str) -> Decimal | None:
    """Return a run's highest cost with its memory section full, since memory grows while nobody watches."""
    try:
        model, _ = choose_model(definition.soul.model_preferences, settings.FALLBACK_MODEL)
    except Invalid:
        return None
    tariff = find_tariff(model)
    prompt = build_prompt(
        identity=definition.soul.identity,
        playbooks=load_bodies(definition.skills),
        memory_lines=["x" * definition.limits.memory_tokens * _BYTES_PER_MEMORY_TOKEN]
        if definition.memory.stores
        else [],
        goal=goal,
        model=model,
        max_tokens=definition.limits.max_output_tokens,
        today="x" * _LONGEST_DATELINE,
    )
    request = find_facts(model).fit(prompt.request, definition.soul.model_preferences.effort)
    return tariff.highest_cost(request) if tariff else None


def highest_monthly_cost(definition: Definition) -> Decimal | None:
    """Return the highest monthly cost of an employee's online schedules, or None if the model has no price."""
    total = Decimal(0)
    for one in [one for one in definition.schedule if one.online]:
        if (cost := find_ceiling(definition, one)) is None:
            return None
        total += cost * cron.most_in_a_month(one.cron, one.timezone)
    return total


def require_agreement(before: Definition | None, after: Definition, agreed_usd: Decimal | None) -> None:
    """Refuse a change that switches a schedule online or raises its price, unless the cost was agreed."""
    was, now = (
        {(s.cron, s.timezone) for s in one.schedule if s.online} if one else set() for one in (before, after)
    )
    if not now:
        return
    cost = highest_monthly_cost(after)
    price_rose = before is not None and (cost or 0) > (highest_monthly_cost(before) or 0)
    is_agreed = agreed_usd is not None and agreed_usd >= (cost or 0)
    if (now - was or price_rose) and not is_agreed:
        raise CostNotAgreed(cost)


def sync_schedules(
    employee: Employee, definition: Definition, actor: Actor, deleted: Sequence[ScheduleDeclaration]
) -> None:
    """Make an employee's schedules match its file.

    A declaration keeps its row, and so its pause and its history, while its goal or its times stay.
    """
    spare = list(employee.schedules.filter(next_at__isnull=False).order_by("id"))
    for declared in deleted:
        if found := next(
            (row for row in spare if all(getattr(row, key) == value for key, value in declared)), None
        ):
            spare.remove(found)
            save_changes(found, next_at=None)
    rows: dict[int, Schedule] = {}
    for same in (attrgetter("goal", "cron", "timezone"), attrgetter("goal"), attrgetter("cron", "timezone")):
        for index, declared in enumerate(definition.schedule):
            if index not in rows and (
                found := next((row for row in spare if same(row) == same(declared)), None)
            ):
                rows[index] = spare.pop(spare.index(found))
    for index, declared in enumerate(definition.schedule):
        row = rows.get(index) or Schedule(employee=employee)
        if (row.cron, row.timezone) != (declared.cron, declared.timezone):
            row.next_at = next(cron.times_after(declared.cron, declared.timezone, timezone.now()))
        if any(getattr(row, key) != value for key, value in declared):
            row.owner_id = actor.user_id
        vars(row).update(dict(declared))
        row.save()
    employee.schedules.filter(pk__in=[row.pk for row in spare]).update(next_at=None)
