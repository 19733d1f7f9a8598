"""From an employee's file to the rows that the scheduler claims, and what they could cost."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from operator import attrgetter

from django.conf import settings
from django.utils import timezone

from alembic_client.errors import Conflict, Invalid
from alembic_client.text import quoted
from employees.connectors.tools import list_connector_tools
from employees.core import cron
from employees.core.definition import Definition, ScheduleDeclaration
from employees.core.prompt import build_prompt, choose_model
from employees.core.steps import CEILING_FACTOR
from employees.models import Employee, Schedule
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.core.money import describe_ceiling, format_optional_usd, show_usd
from foundation.db import exclusive, save_changes
from foundation.gateway.facts import find_facts
from foundation.gateway.messages import ToolSpec
from foundation.gateway.prices import find_tariff
from memory.access import closed_spaces
from skills.models import Skill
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
    size = definition.limits.memory_tokens * _BYTES_PER_MEMORY_TOKEN
    return _price_step(definition, goal, ["x" * size] if definition.memory.stores else [])


def _price_step(
    definition: Definition, goal: str, memory_lines: list[str], tools: Sequence[ToolSpec] = ()
) -> Decimal | None:
    try:
        model, _ = choose_model(definition.soul.model_preferences, settings.FALLBACK_MODEL)
    except Invalid:
        return None
    tariff = find_tariff(model)
    prompt = build_prompt(
        identity=definition.soul.identity,
        playbooks=load_bodies(definition.skills),
        memory_lines=memory_lines,
        goal=goal,
        model=model,
        max_tokens=definition.limits.max_output_tokens,
        today="x" * _LONGEST_DATELINE,
    )
    request = replace(prompt.request, tools=list(tools)) if tools else prompt.request
    request = find_facts(model).fit(request, definition.soul.model_preferences.effort)
    return tariff.highest_cost(request) if tariff else None


def describe_misfit(definition: Definition, schedule: Schedule | ScheduleDeclaration) -> str:
    """Say why a schedule's first step can never fit its ceiling, even with no memory. Return "" if it can."""
    if not schedule.tools or (ceiling := find_ceiling(definition, schedule)) is None:
        return ""
    tools = [ToolSpec(**tool.definition) for tool in list_connector_tools(definition)]
    if (cost := _price_step(definition, schedule.goal, [], tools) or Decimal(0)) <= ceiling:
        return ""
    return (
        f"Its first step could cost {show_usd(cost)} or more, which is above its ceiling of {show_usd(ceiling)}, "
        "so it can never run. Raise its maxUsd, or shorten the employee's longest reply."
    )


def require_fit(before: Definition | None, after: Definition) -> None:
    """Refuse a change that leaves a schedule unable to fit its ceiling. One that didn't fit before may stay."""
    for number, one in enumerate(after.schedule):
        is_old = before and one in before.schedule and describe_misfit(before, one)
        if not is_old and (misfit := describe_misfit(after, one)):
            raise Invalid(misfit, field=f"schedule.{number}.maxUsd")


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
    employee: Employee,
    before: Definition | None,
    definition: Definition,
    actor: Actor,
    deleted: Sequence[ScheduleDeclaration],
) -> None:
    """Make an employee's schedules match its file.

    A declaration keeps its row, and so its owner, its pause and its history, while its goal or its times stay.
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
        row = rows.get(index) or Schedule(employee=employee, owner_id=actor.user_id)
        if (row.cron, row.timezone) != (declared.cron, declared.timezone):
            row.next_at = next(cron.times_after(declared.cron, declared.timezone, timezone.now()))
        is_redirected = (row.goal, row.tools, row.deliver) != (
            declared.goal,
            declared.tools,
            declared.deliver,
        )
        if row.pk and (is_redirected or (before and _steering(before) != _steering(definition))):
            _hold_for_owner(row, definition, actor, "it")
        vars(row).update(dict(declared))
        row.save()
    employee.schedules.filter(pk__in=[row.pk for row in spare]).update(next_at=None)


def _steering(definition: Definition) -> object:
    """The parts of a file that decide what a run reads, and what it does with that."""
    return definition.soul, definition.skills, definition.memory, definition.connectors


def hold_for_skill(skill: Skill, editor: Actor) -> None:
    """A skill's new version steers every employee that has it, as a change to their files does."""
    with exclusive("employees"):
        rows = Schedule.objects.filter(employee__in=skill.employees.all(), next_at__isnull=False)
        for row in rows.select_related("employee", "owner"):
            _hold_for_owner(row, row.employee.definition, editor, f"its skill {quoted(skill.name)}")
            row.save(update_fields=["awaits_owner", "paused_by", "pause_reason"])


def _hold_for_owner(row: Schedule, definition: Definition, editor: Actor, changed: str) -> None:
    """Pause a schedule that would carry out this editor's words with an owner's wider rights."""
    owner = Actor.of(row.owner) if row.owner else COMMAND_LINE
    if closed_spaces(editor).intersection(definition.memory.agents) - closed_spaces(owner):
        row.awaits_owner, row.paused_by = True, ""
        row.pause_reason = (
            f"{editor.name} changed {changed}, and can't read all that it reads in the name of {owner.name}. "
            "It will run in the name of whoever resumes it."
        )


def skip_missed(employee: Employee) -> None:
    now = timezone.now()
    for row in employee.schedules.filter(next_at__lte=now):
        save_changes(row, next_at=next(cron.times_after(row.cron, row.timezone, now)))
