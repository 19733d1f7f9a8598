"""Reading the employee's own skills."""

import json

from django.db.models import QuerySet
from pydantic import Field

from alembic_client.errors import NotFound
from alembic_client.files.decoding import decode
from alembic_client.text import quoted
from employees.tools.base import Tool, ToolContext
from foundation.core.validation import Strict, Text
from memory.core.rendering import as_data
from skills import services as skills
from skills.models import Skill


class Nothing(Strict):
    pass


class Named(Strict):
    name: Text
    file: Text = Field("", description="A support file's path, to read that instead.")


def _list_bound(context: ToolContext) -> QuerySet[Skill]:
    every = skills.list_skills()
    if context.employee:
        return every.filter(name__in=context.employee.definition.skills)
    return every if context.binding.with_examples else every.filter(is_example=False)


def skill_list(context: ToolContext, given: Nothing) -> str:
    bound = _list_bound(context)
    return (
        "\n".join(f"- {skill.name}: {as_data(skill.description)}" for skill in bound) or "You have no skills."
    )


def skill_view(context: ToolContext, given: Named) -> str:
    if not _list_bound(context).filter(name=given.name).exists():
        raise NotFound(f"You have no skill {quoted(given.name)}. skill_list names those that you have.")
    version = skills.get_version(skills.get_skill(given.name))
    if given.file:
        return decode(bytes(skills.get_file(version, given.file).content))
    paths = [file.path for file in skills.list_files(version)]
    return version.body + (f"\n\nSupport files: {json.dumps(paths, ensure_ascii=False)}" if paths else "")


TOOLS = (
    Tool("skill_list", "List your skills' names and descriptions.", Nothing, skill_list, is_read_only=True),
    Tool("skill_view", "Read one of your skills.", Named, skill_view, is_read_only=True),
)
