from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from django.conf import settings

from alembic_client.cli import agents
from alembic_client.cli.options import Json, Project, Write
from alembic_client.cli.output import emit, emit_import, fail, note, say, table
from alembic_client.files.inputs import walk
from alembic_client.text import counted
from alembic_site.cli.options import Folder, Group, Limit, export
from alembic_site.cli.projects import name_question
from employees import runs, services, starters, transfer
from employees.dryrun import DryRun, dry_run
from employees.models import Run
from employees.shapes import dry_run_out, employee_out, run_out, whole_run_out
from employees.transfer import Format
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.money import describe_ceiling, show_usd
from foundation.jobs.models import JobState
from foundation.jobs.runner import carry_out

commands = Group("Import, inspect and run employees.")
commands.add_typer(agents.employee_commands)
Slug = Annotated[str, typer.Argument(metavar="ID")]
NO_TOOLS = "A turn is one model call with no tools: the employee can't read files, browse or run anything."


@commands.command("import")
def import_(
    path: Annotated[
        Path | None, typer.Argument(help="A file or folder. Default: employees/ in the data folder.")
    ] = None,
    write: Write = False,
    as_json: Json = False,
) -> None:
    """Import JSON or YAML files. A known id gets a new version."""
    files = walk(path or settings.HOME / "employees", prune=lambda folder: folder.startswith("."))
    report = transfer.import_employees(actor=COMMAND_LINE, files=files, write=write)
    rows = [
        (one["change"], one["id"], f"{one['name']} (archived)" if one["archived"] else one["name"])
        for one in report["employees"]
    ]
    costs = [
        f"{one['id']}'s online schedules could cost {describe_ceiling(one['max_monthly_usd'])} a month."
        for one in report["employees"]
        if one["online_schedules"]
    ]
    warnings = [
        f"A schedule of {one['id']} won't run online while this is missing: {', '.join(one['missing'])}."
        for one in report["employees"]
        if one["missing"]
    ]
    emit_import(
        as_json,
        report,
        "\n".join([table(("Change", "Id", "Name"), rows, "No employees."), *costs, *warnings]),
        failed=bool(report["problems"]) and not rows,
    )


@commands.command("export")
def export_(
    folder: Folder,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.JSON,
    as_json: Json = False,
) -> None:
    """Write a file for each employee that isn't archived."""
    export(transfer.export_employees(format), folder, as_json)


@commands.command("list")
def list_(
    archived: Annotated[bool, typer.Option("--archived", help="List the archived ones.")] = False,
    as_json: Json = False,
) -> None:
    """List employees."""
    employees = services.list_employees(archived=archived)
    rows = [
        (
            one.slug,
            one.version,
            len(one.file["skills"]),
            ",".join(one.file["memory"]["stores"]) or "-",
            one.name,
        )
        for one in employees
    ]
    text = table(
        ("Id", "Version", "Skills", "Stores", "Name"),
        rows,
        "No employees. Try `alembic employee hire`, or `alembic employee import PATH`.",
    )
    emit(as_json, [employee_out(employee) for employee in employees], text)
    if files := transfer.list_unimported():
        note(
            f"New or changed in {settings.HOME / 'employees'}: {', '.join(files)}. Run `alembic employee import`."
        )


@commands.command()
def hire(slug: Annotated[str, typer.Argument(metavar="[EXAMPLE]")] = "", as_json: Json = False) -> None:
    """Hire one of the example employees. With no name, list them."""
    if slug:
        hired = starters.hire_example(actor=COMMAND_LINE, slug=slug)
        emit(
            as_json, employee_out(hired), f"Hired {hired.name}. `alembic employee show {slug}` has its file."
        )
    else:
        rows = [(one["id"], one["about"]) for one in starters.list_unhired()]
        emit(as_json, starters.list_unhired(), table(("Example", "Does"), rows, "All of them are hired."))


@commands.command()
def show(slug: Slug, as_json: Json = False) -> None:
    """Show an employee's file."""
    employee = services.get_employee(slug)
    remark = ", archived" if employee.is_archived else ""
    heading = f"# Version {employee.version}{remark}\n"
    emit(
        as_json,
        employee_out(employee),
        heading + transfer.dump_definition(employee.definition, Format.YAML).strip(),
    )


@commands.command()
def archive(slug: Slug, as_json: Json = False) -> None:
    """Stop an employee from running. Its versions, runs and memory stay."""
    employee = services.set_archived(actor=COMMAND_LINE, slug=slug, archived=True)
    emit(as_json, employee_out(employee), f"Archived {employee.slug}.")


@commands.command()
def restore(slug: Slug, as_json: Json = False) -> None:
    """Bring an archived employee back."""
    employee = services.set_archived(actor=COMMAND_LINE, slug=slug, archived=False)
    emit(as_json, employee_out(employee), f"Restored {employee.slug}.")


@commands.command()
def run(
    slug: Slug,
    goal: Annotated[str, typer.Option(help="What the employee should do.")],
    online: Annotated[bool, typer.Option("--online", help="Send the request, and pay for it.")] = False,
    digest: Annotated[
        str | None, typer.Option(help="With --online, send only if this is still the dry run's digest.")
    ] = None,
    project: Project = "",
    as_json: Json = False,
) -> None:
    """Show a turn's exact request and price, or with --online run it."""
    preview = dry_run(services.get_employee(slug), goal, COMMAND_LINE, name_question(project))
    for warning in filter(None, [preview.memory.error, *preview.warnings]):
        note(warning)
    if not online:
        return emit(as_json, dry_run_out(preview), _describe_dry_run(preview))
    started = runs.start_run(
        actor=COMMAND_LINE, preview=preview, digest=digest or preview.digest, inline=True
    )
    carry_out(started.job_id, None if as_json else partial(say, end=""))
    ended = runs.get_run(started.pk, COMMAND_LINE)
    if ended.job.state != JobState.DONE:
        if ended.job.output and not as_json:
            say()
        fail(ended.job.error)
    emit(as_json, {**dry_run_out(preview), **run_out(ended)}, "")
    if ended.ending:
        note(ended.ending)
    return None if as_json else note(_describe_cost(ended))


@commands.command("runs")
def list_runs(slug: Slug, limit: Limit = 20, as_json: Json = False) -> None:
    """List an employee's online turns without tools, newest first."""
    found = runs.list_runs(actor=COMMAND_LINE, employee=services.get_employee(slug).slug)[: limit or None]
    rows = [
        (
            r.pk,
            f"{r.job.created_at:%Y-%m-%d %H:%M}",
            r.job.state,
            "-" if r.cost_usd is None else show_usd(r.cost_usd),
            r.goal,
        )
        for r in found
    ]
    text = table(("Run", "When", "State", "Cost", "Goal"), rows, "No runs. Turns with tools are chats.")
    emit(as_json, [whole_run_out(one) for one in found] if as_json else [], text)


def _describe_dry_run(preview: DryRun) -> str:
    sections = [
        f"----- {s.name}, about {counted(s.tokens, 'token')} -----\n{s.text}"
        for s in preview.prompt.sections
        if s.text
    ]
    left_out = ", ".join(
        f"{count:,} {reason.replace('_', ' ')}" for reason, count in preview.memory.left_out.items() if count
    )
    cost = "unknown, so it can't run online. Set a price with `alembic price set`"
    if preview.likely_cost_usd is not None and preview.max_cost_usd is not None:
        cost = f"likely {show_usd(preview.likely_cost_usd)}, at most {show_usd(preview.max_cost_usd, ceiling=True)}"
    summary = (
        f"Model:   {preview.model}. {preview.model_reason}\n"
        f"Memory:  {counted(len(preview.records), 'record')} in. Left out: {left_out or 'none'}.\n"
        f"Input:   about {counted(preview.input_tokens, 'token')}\n"
        f"Cost:    {cost}.\n"
        f"Digest:  {preview.digest}"
    )
    ending = preview.excess or f"{NO_TOOLS}\nNothing was sent. Add --online to run it."
    return "\n\n".join([*sections, f"{'-' * 40}\n{summary}", ending])


def _describe_cost(run: Run) -> str:
    recorded = " It was written to episodic memory." if run.episode_id else ""
    return f"Run {run.pk} cost {show_usd(run.cost_usd or '0')}.{recorded} {NO_TOOLS}"
