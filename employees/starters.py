"""Example employees that a newcomer can hire as they are. None of them spends until someone asks."""

from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from typing_extensions import TypedDict

from alembic_client.errors import NotFound
from alembic_client.files.yamltext import parse_yaml
from alembic_client.text import quoted
from employees.core.definition import Definition
from employees.models import Employee
from employees.services import save_employee
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.validation import validate

USUAL_MODEL = "claude-sonnet-5-5"


class ExampleOut(TypedDict):
    id: str
    name: str
    about: str


@cache
def _load() -> dict[str, dict[str, Any]]:
    files: Any = parse_yaml(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
    return {file["id"]: file for file in files}


def list_unhired() -> list[ExampleOut]:
    taken = set(Employee.objects.filter(slug__in=_load()).values_list("slug", flat=True))
    return [
        {"id": slug, "name": file["soul"]["name"], "about": file["about"]}
        for slug, file in _load().items()
        if slug not in taken
    ]


def hire_example(*, actor: Actor, slug: str) -> Employee:
    """Hire an example employee. Only an admin gives an employee connectors, so a member's hire has none."""
    actor.require(Role.MEMBER, "hire or edit employees")
    if slug not in _load():
        raise NotFound(f"There is no example {quoted(slug)}. The examples are {', '.join(_load())}.")
    left_out = {"about"} if actor.is_admin else {"about", "connectors"}
    file = {key: value for key, value in _load()[slug].items() if key not in left_out}
    file["soul"] = file["soul"] | {"modelPreferences": {"primary": settings.FALLBACK_MODEL or USUAL_MODEL}}
    return save_employee(actor=actor, definition=validate(Definition, file), based_on=0)[0]
