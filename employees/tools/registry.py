"""Which tools exist now, and calling one so that no failure breaks a turn."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points

from alembic_client.errors import AlembicError, NotFound
from alembic_client.text import clean, quoted
from employees.services import get_employee
from employees.tools.base import Tool, ToolContext
from employees.tools.builtin import TOOLS
from foundation.accounts.actors import Actor
from memory.core.lineage import Background
from memory.models import Record

logger = logging.getLogger(__name__)
MAX_RESULT_CHARACTERS = 30_000


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool = False
    shown: tuple[Record, ...] = ()


def load_tools(*own: Tool) -> dict[str, Tool]:
    """Load the built-in tools, and then the plugins' by name.

    A plugin can't replace a tool, and a broken one is left out.
    """
    tools = {tool.name: tool for tool in (*TOOLS, *own)}
    for entry in sorted(entry_points(group="alembic.tools"), key=lambda entry: entry.name):
        try:
            tool = entry.load()
            if tool.definition["name"] in tools:
                raise ValueError(f"the name {quoted(tool.name)} is taken")
            tools[tool.name] = tool
        except Exception as error:
            logger.warning("The tool plugin %s is left out: %r", entry.name, error)
    return tools


def call_tool(
    tools: Mapping[str, Tool],
    name: str,
    given: object,
    *,
    employee: str,
    actor: Actor,
    background: Background | None = None,
    on_proposal: Callable[[Record], object] | None = None,
    project: str = "",
    is_stored: bool = True,
) -> ToolResult:
    try:
        if name not in tools:
            raise NotFound(f"There is no tool {quoted(name)} now. The tools are {', '.join(tools)}.")
        context = ToolContext(
            get_employee(employee) if employee else None,
            actor,
            [],
            background or Background(),
            on_proposal,
            project,
            is_stored,
        )
        if context.employee:
            context.employee.require_active()
        text = clean(str(tools[name].run(context, tools[name].check_input(given))))
    except AlembicError as error:
        return ToolResult(clean(str(error)), is_error=True)
    except Exception as error:
        logger.exception("The tool %s failed", name)
        return ToolResult(f"The tool failed with {type(error).__name__}.", is_error=True)
    if len(text) > MAX_RESULT_CHARACTERS:
        text = f"{text[:MAX_RESULT_CHARACTERS]}\n[Cut at {MAX_RESULT_CHARACTERS:,} characters.]"
    return ToolResult(text.strip() or "The tool returned nothing.", shown=tuple(context.shown))
