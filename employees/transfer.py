"""Importing and exporting employees' files, as JSON or YAML."""

import json
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum

from django.conf import settings
from typing_extensions import TypedDict

from alembic_client.errors import AlembicError, Conflict, Invalid, Problem, problem
from alembic_client.files.decoding import decode
from alembic_client.files.exports import Output
from alembic_client.files.inputs import PRUNED, File, expand_zips, walk
from alembic_client.files.jsonl import parse_json
from alembic_client.files.yamltext import dump_yaml, parse_yaml
from alembic_client.progress import Progress, no_progress
from alembic_client.text import quoted
from employees.core.definition import Definition
from employees.models import Employee, EmployeeVersion
from employees.schedules.declarations import highest_monthly_cost
from employees.schedules.needs import list_missing
from employees.services import keeping_old_limit, save_employee
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.money import format_optional_usd
from foundation.core.validation import validate

MAX_FILE_BYTES = 2**20
SUFFIXES = (".json", ".yaml", ".yml")


class Format(StrEnum):
    JSON = "json"
    YAML = "yaml"


class ImportedEmployee(TypedDict):
    id: str
    name: str
    path: str
    change: str
    archived: bool
    online_schedules: int
    max_monthly_usd: str | None
    missing: list[str]
    """What its schedules name that is not there."""


class EmployeeReport(TypedDict):
    written: bool
    employees: list[ImportedEmployee]
    new: int
    updated: int
    problems: list[Problem]
    versions: dict[str, int]


def import_employees(
    *,
    actor: Actor,
    files: Iterable[File],
    write: bool,
    progress: Progress = no_progress,
    is_example: bool = False,
    previewed: Mapping[str, int] | None = None,
) -> EmployeeReport:
    actor.require(Role.MEMBER, "import")
    wanted = [file for file in expand_zips(files) if _is_wanted(file)]
    if not wanted:
        raise Invalid("No employee's file was found there. Their names end in .json, .yaml or .yml.")
    imported: dict[str, ImportedEmployee] = {}
    problems, versions = [], {}
    for done, file in enumerate(wanted):
        progress(done, len(wanted), file.name)
        try:
            definition = _read(file)
            if first := imported.get(definition.id.lower()):
                raise Conflict(f"The id {quoted(definition.id)} is also in {first['path']}, which was kept.")
            based_on = 0 if is_example else None  # An example never replaces anyone.
            if previewed is not None:
                based_on = _require_unchanged(definition, previewed.get(definition.id, 0))
            employee, change = save_employee(
                actor=actor, definition=definition, write=write, based_on=based_on, is_example=is_example
            )
        except (AlembicError, OSError) as error:
            problems.append(problem(file.path, error))
            continue
        versions[definition.id] = employee.version
        imported[definition.id.lower()] = {
            "id": definition.id,
            "name": definition.soul.name,
            "path": file.path,
            "change": change,
            "archived": employee.is_archived,
            "online_schedules": sum(schedule.online for schedule in definition.schedule),
            "max_monthly_usd": format_optional_usd(highest_monthly_cost(definition)),
            "missing": sorted(
                {name for one in definition.schedule for name in list_missing(definition, one)}
            ),
        }
    changes = [employee["change"] for employee in imported.values()]
    return {
        "written": write,
        "employees": list(imported.values()),
        "new": changes.count("new"),
        "updated": changes.count("updated"),
        "problems": problems,
        "versions": versions,
    }


def list_unimported() -> list[str]:
    """The files in the data folder's `employees/` that equal no version of any employee."""
    folder = settings.HOME / "employees"
    return [
        file.name
        for file in (walk(folder, prune=lambda name: name.startswith(".")) if folder.is_dir() else ())
        if _is_wanted(file) and not _is_stored(file)
    ]


def _is_stored(file: File) -> bool:
    try:
        definition = _read(file)
    except (AlembicError, OSError):
        return False
    files = EmployeeVersion.objects.filter(employee__slug=definition.id).values_list("file", flat=True)
    stored = map(Definition.model_validate, files)
    return any(one.to_json() == keeping_old_limit(one, definition).to_json() for one in stored)


def _require_unchanged(definition: Definition, previewed: int) -> int:
    """Return the version to build on.

    One that equals this file, as after an attempt that died halfway, is no obstacle.
    """
    stored = Employee.objects.filter(slug=definition.id).first()
    if stored and stored.version != previewed and stored.definition.to_json() != definition.to_json():
        raise Conflict(
            f"Someone has saved {quoted(definition.id)} since your preview, so theirs was kept. "
            "Upload it again to replace it."
        )
    return stored.version if stored else 0


def _is_wanted(file: File) -> bool:
    if file.is_litter or file.skipped == PRUNED:
        return False
    was_named = len(file.parts) == 1
    return was_named or file.suffix in SUFFIXES or bool(file.skipped)


def _read(file: File) -> Definition:
    text = decode(file.read(MAX_FILE_BYTES))
    is_json = file.suffix == ".json" or (file.suffix not in SUFFIXES and text.lstrip().startswith("{"))
    data = parse_json(text) if is_json else parse_yaml(text)
    if not isinstance(data, dict):
        raise Invalid("An employee's file holds one object, with at least 'id' and 'soul.identity'.")
    return validate(Definition, data)


def export_employees(file_format: Format = Format.JSON) -> Iterator[Output]:
    """Export the employees, except archived ones, which importing their files elsewhere would put back to work."""
    for employee in Employee.objects.filter(is_archived=False).order_by("slug"):
        yield Output(
            f"{employee.slug}.{file_format}", [dump_definition(employee.definition, file_format).encode()]
        )


def dump_definition(definition: Definition, file_format: Format) -> str:
    data = definition.to_json()
    return (
        dump_yaml(data)
        if file_format == Format.YAML
        else json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    )
