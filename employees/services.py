"""Hiring, editing and archiving employees."""

from collections.abc import Sequence
from contextlib import nullcontext
from decimal import Decimal
from typing import Literal

from django.db.models import QuerySet

from alembic_client.errors import Conflict, NotFound
from alembic_client.text import clean, quoted, suggest
from employees.core.definition import Definition, Limits, ScheduleDeclaration
from employees.models import Employee, EmployeeVersion
from employees.schedules.declarations import require_agreement, require_fit, skip_missed, sync_schedules
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.money import describe_cap
from foundation.db import exclusive
from memory.provenance import changes
from skills.services import list_skills, require_skills

Change = Literal["new", "updated", "unchanged"]
_OLD_OUTPUT_TOKENS = 4096


def list_employees(*, archived: bool = False) -> QuerySet[Employee]:
    return Employee.objects.filter(is_archived=archived).order_by("slug")


def get_employee(slug: str) -> Employee:
    employee = Employee.objects.filter(slug__iexact=clean(slug)[:100]).first()
    if employee is None:
        advice = suggest(slug, Employee.objects.values_list("slug", flat=True)) or " Hire or import it first."
        raise NotFound(f"There is no employee {quoted(slug)}.{advice}")
    return employee


def list_versions(employee: Employee) -> QuerySet[EmployeeVersion]:
    return employee.versions.order_by("-number")


def save_employee(
    *,
    actor: Actor,
    definition: Definition,
    based_on: int | None = None,
    write: bool = True,
    is_example: bool = False,
    agreed_monthly_usd: Decimal | None = Decimal("Infinity"),
    deleted_schedules: Sequence[ScheduleDeclaration] = (),
) -> tuple[Employee, Change]:
    """Store a definition as a new version, unless it equals the latest.

    `based_on` is the version that was edited, 0 for a new hire. It stops one edit from silently undoing another.
    `agreed_monthly_usd` is for entrances with no preview, which must show what online schedules could cost.
    `deleted_schedules` are known to be gone, so no new one is taken for an edit of them.
    """
    actor.require(Role.MEMBER, "hire or edit employees")
    with exclusive("employees") if write else nullcontext():
        require_skills(definition.skills)
        employee = Employee.objects.filter(slug__iexact=definition.id).first() or Employee(slug=definition.id)
        _check_succession(employee, definition, based_on)
        before = Definition.model_validate(employee.file) if employee.pk else None
        definition = keeping_old_limit(before, definition)
        _check_privileges(actor, before, definition)
        require_fit(before, definition)
        require_agreement(before, definition, agreed_monthly_usd)
        change: Change = "new"
        if before:
            change = "unchanged" if before.to_json() == definition.to_json() else "updated"
        if write and change != "unchanged":
            employee.version += 1
            employee.file = definition.to_json()
            employee.is_example = is_example or employee.is_example
            employee.save()
            employee.versions.create(number=employee.version, file=employee.file, author=actor.name)
            employee.skills.set(list_skills().filter(name__in=definition.skills))
            sync_schedules(employee, before, definition, actor, deleted_schedules)
            _note_privileges(actor, before, definition)
    if write and change == "updated":
        changes.note_all()  # Its binding may reach other records now.
    return employee, change


def set_archived(*, actor: Actor, slug: str, archived: bool) -> Employee:
    """Archive or restore an employee. An archived one keeps its versions, runs and memory, and runs no more."""
    actor.require(Role.MEMBER, "archive or restore employees")
    with exclusive("employees"):
        employee = get_employee(slug)
        if employee.is_archived and not archived:
            skip_missed(employee)
        employee.is_archived = archived
        employee.save(update_fields=["is_archived"])
    changes.note_all()
    return employee


def keeping_old_limit(before: Definition | None, after: Definition) -> Definition:
    """Keep an employee's earlier limit on replies, so that the same file costs no more when the default rises."""
    is_unsaid = "max_output_tokens" not in after.limits.model_fields_set
    if not (before and is_unsaid and before.limits.max_output_tokens == _OLD_OUTPUT_TOKENS):
        return after
    return after.model_copy(
        update={"limits": after.limits.model_copy(update={"max_output_tokens": _OLD_OUTPUT_TOKENS})}
    )


def _check_succession(employee: Employee, definition: Definition, based_on: int | None) -> None:
    if employee.slug != definition.id or (based_on == 0 and employee.pk):
        raise Conflict(
            f"The id {quoted(employee.slug)} is taken. Choose another, or edit that employee.", field="id"
        )
    if based_on not in (None, employee.version):
        raise Conflict(
            f"Someone saved version {employee.version} while you edited version {based_on}. "
            "Open it in another tab, and make your change there."
        )


def _check_privileges(actor: Actor, before: Definition | None, after: Definition) -> None:
    if after.connectors != (before.connectors if before else []):
        actor.require(Role.ADMIN, "change an employee's connectors", field="connectors")
    if after.limits.monthly_budget_usd != (before.limits if before else Limits()).monthly_budget_usd:
        actor.require(Role.ADMIN, "change an employee's budget", field="limits.monthlyBudgetUsd")


def _note_privileges(actor: Actor, before: Definition | None, after: Definition) -> None:
    if after.connectors != (before.connectors if before else []):
        names = ", ".join(one.name for one in after.connectors) or "none"
        audit.note(actor.name, "connector", "assigned", f"{after.id}: {names}")
    if (cap := after.limits.monthly_budget_usd) != (before.limits if before else Limits()).monthly_budget_usd:
        audit.note(actor.name, "budget", "set", f"{after.id}: {describe_cap(cap)}")
