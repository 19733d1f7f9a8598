"""The JSON that the API and the command line give for employees, dry runs and runs."""

from typing import Any

from typing_extensions import TypedDict

from alembic_client.times import format_time
from employees.core.definition import Definition
from employees.dryrun import DryRun
from employees.models import Employee, EmployeeVersion, Run
from foundation.core.money import format_optional_usd, format_usd
from foundation.gateway.shapes import UsageOut, usage_out

EmployeeOut = dict[str, Any]
"""The keys of its file, then `version`, `archived` and `example`."""


class VersionOut(TypedDict):
    version: int
    author: str
    at: str
    definition: dict[str, Any]


class SectionOut(TypedDict):
    name: str
    tokens: int


class DryRunOut(TypedDict):
    request_id: str
    request: dict[str, Any]
    digest: str
    memory: list[str]
    left_out: dict[str, int]
    memory_error: str | None
    project: str | None
    sections: list[SectionOut]
    model: str
    model_reason: str
    input_tokens: int
    window: int | None
    too_large: str | None
    warnings: list[str]
    likely_cost_usd: str | None
    max_cost_usd: str | None


class RunOut(TypedDict):
    run: int
    job: int
    request_id: str
    employee: str
    version: int
    author: str
    at: str
    state: str
    error: str | None
    goal: str
    project: str | None
    digest: str
    max_cost_usd: str
    response: str
    stop_reason: str | None
    warning: str | None
    usage: UsageOut | None
    cost_usd: str | None
    reserved_usd: str
    estimated_usd: str
    recorded: bool


class WholeRunOut(RunOut):
    request: dict[str, Any]
    memory: list[str]


def employee_out(employee: Employee) -> EmployeeOut:
    state = {"version": employee.version, "archived": employee.is_archived, "example": employee.is_example}
    return employee.definition.to_json() | state


def version_out(version: EmployeeVersion) -> VersionOut:
    return {
        "version": version.number,
        "author": version.author,
        "at": format_time(version.created_at),
        "definition": Definition.model_validate(version.file).to_json(),
    }


def request_id(employee: Employee) -> str:
    return f"employee-{employee.slug}"


def dry_run_out(preview: DryRun) -> DryRunOut:
    return {
        "request_id": request_id(preview.employee),
        "request": preview.body,
        "digest": preview.digest,
        "memory": [record.ident for record in preview.records],
        "left_out": preview.memory.left_out,
        "memory_error": preview.memory.error,
        "project": preview.project or None,
        "sections": [{"name": section.name, "tokens": section.tokens} for section in preview.prompt.sections],
        "model": preview.model,
        "model_reason": preview.model_reason,
        "input_tokens": preview.input_tokens,
        "window": preview.facts.window,
        "too_large": preview.excess or None,
        "warnings": preview.warnings,
        "likely_cost_usd": format_optional_usd(preview.likely_cost_usd),
        "max_cost_usd": format_optional_usd(preview.max_cost_usd),
    }


def run_out(run: Run) -> RunOut:
    charges = run.charges
    return {
        "run": run.pk,
        "job": run.job_id,
        "request_id": request_id(run.employee),
        "employee": run.employee.slug,
        "version": run.version,
        "author": run.job.actor.name,
        "at": format_time(run.job.created_at),
        "state": run.job.state,
        "error": run.job.error or None,
        "goal": run.goal,
        "project": run.project or None,
        "digest": run.digest,
        "max_cost_usd": format_usd(run.max_cost_usd),
        "response": run.reply or run.job.output,
        "stop_reason": run.stop_reason or None,
        "warning": run.ending or None,
        "usage": usage_out(run.call) if run.call else None,
        "cost_usd": format_optional_usd(run.cost_usd),
        "reserved_usd": format_usd(charges.reserved_usd),
        "estimated_usd": format_usd(charges.estimated_usd),
        "recorded": run.episode_id is not None,
    }


def whole_run_out(run: Run) -> WholeRunOut:
    return {
        **run_out(run),
        "request": run.body,
        "memory": list(run.exposures.values_list("record__ident", flat=True)),
    }
