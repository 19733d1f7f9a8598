from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from employees.models import Employee
from foundation.accounts.actors import Actor
from memory.core.lineage import Background
from memory.models import Record


@dataclass
class ToolContext:
    employee: Employee
    """As it is now, not as it was when the prompt was built."""
    actor: Actor
    shown: list[Record] = field(default_factory=list)
    """The records that the result holds, so that it can be withdrawn with them."""
    background: Background = field(default_factory=Background)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    input: type[BaseModel]
    run: Callable[[ToolContext, Any], str]
    """Gets the validated input. An AlembicError's message goes to the model."""

    @property
    def definition(self) -> dict[str, Any]:
        schema = self.input.model_json_schema()
        schema.pop("title", None)
        for part in schema["properties"].values():
            part.pop("title", None)
        return {"name": self.name, "description": self.description, "input_schema": schema}
