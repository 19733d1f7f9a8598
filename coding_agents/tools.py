"""The built-in tools for an agent outside Alembic, and the approved memory as a block of Markdown."""

from dataclasses import replace
from typing import Any

from typing_extensions import TypedDict

from alembic_client.anchors.shapes import GROUNDLESS
from alembic_client.errors import Forbidden, Invalid
from alembic_client.projects import check_project
from alembic_client.text import clean
from coding_agents.agents_md import render_block
from employees.dryrun import binding_of
from employees.models import Employee
from employees.services import get_employee
from employees.tools.builtin import TOOLS
from employees.tools.registry import call_tool
from foundation.accounts.actors import ANYONE, Actor
from memory.core.records import KNOWLEDGE
from memory.models import CodingSession, RecordQuerySet
from memory.projects.placements import find_guess, find_project
from memory.prompts import as_memory, open_binding
from memory.provenance import uses
from memory.provenance.exposures import expose
from memory.recall import vouched_records

MAX_BLOCK_RECORDS = 300


class ResultOut(TypedDict):
    text: str
    is_error: bool


def open_employee(actor: Actor, slug: str) -> Employee:
    if not (slug := slug or actor.employee):
        raise Invalid("Name an employee with ?employee=ID, or use a token that was made for one.")
    if actor.employee and actor.employee.lower() != slug.lower():
        raise Forbidden(f"This token was made for the employee {actor.employee}, and no other.")
    employee = get_employee(slug)
    employee.require_active()
    return employee


def choose_employee(actor: Actor, slug: str) -> Employee | None:
    """Return the employee whose binding applies. With none, the agent reads what its person may."""
    return open_employee(actor, slug) if slug or actor.employee else None


def choose_project(actor: Actor, project: str, folder: str) -> str:
    """Return the project to ask in. Older sessions may be known by `folder`, the laptop's repository."""
    if folder and not find_project(project):
        project = find_guess(clean(folder), actor) or project
    return project and check_project(project)


def list_tools(actor: Actor, slug: str) -> list[dict[str, Any]]:
    choose_employee(actor, slug)
    return [tool.definition | {"read_only": tool.is_read_only} for tool in TOOLS]


def run_tool(
    actor: Actor, slug: str, name: str, given: object, project: str = "", folder: str = ""
) -> ResultOut:
    employee = choose_employee(actor, slug)
    result = call_tool(
        {tool.name: tool for tool in TOOLS},
        name,
        given,
        employee=employee.slug if employee else "",
        actor=actor,
        project=choose_project(actor, project, folder),
        is_stored=False,
    )
    if result.shown:
        calls = CodingSession.objects.get_or_create(person=actor.name, ident="")[0]
        expose(dict.fromkeys(record.pk for record in result.shown), coding_session=calls)
    return {"text": result.text, "is_error": result.is_error}


def memory_block(actor: Actor, slug: str, project: str = "", private: bool = False) -> str:
    """Render what a person wrote or approved. It is meant to be committed, so private spaces must be asked for."""
    employee, reader = choose_employee(actor, slug), actor if private else ANYONE
    project = project and check_project(project)
    if employee:
        binding = binding_of(employee.definition, reader, project)
    else:
        binding = replace(open_binding(reader, project), stores=tuple(KNOWLEDGE))
    records = vouched_records(binding)
    keys = _rank_by_worth(records.exclude(grounding__state__in=GROUNDLESS))
    best = records.in_bulk(keys[:MAX_BLOCK_RECORDS])
    memories = [as_memory(best[key]) for key in keys if key in best]
    return render_block(employee.slug if employee else "", memories, len(keys))


def _rank_by_worth(records: RecordQuerySet) -> list[int]:
    """Return the records' keys: the pinned, then those that have mattered most, and then the newest."""
    newest = list(records.order_by("-at", "-id").only("pk"))
    counts = uses.count_by_use([one.pk for one in newest])
    return [
        one.pk for one in sorted(newest, key=lambda one: (not one.is_pinned, -uses.weigh(counts[one.pk])))
    ]
