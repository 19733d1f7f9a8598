import json
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from alembic_client.errors import Invalid
from alembic_client.text import quoted, shorten
from employees.dryrun import binding_of
from employees.models import Employee
from foundation.accounts.actors import Actor
from foundation.core.validation import describe, validate
from foundation.gateway.messages import ToolSpec
from memory.core.lineage import Background
from memory.models import Record
from memory.prompts import open_binding
from memory.recall import Binding

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


@dataclass
class ToolContext:
    employee: Employee | None
    """As it is now, not as it was when the prompt was built. A coding agent may call a built-in tool with none."""
    actor: Actor
    shown: list[Record] = field(default_factory=list)
    """The records that the result holds, so that it can be withdrawn with them."""
    background: Background = field(default_factory=Background)
    on_proposal: Callable[[Record], object] | None = None
    """Called in the transaction that stores it."""
    project: str = ""
    """The one that the question is asked in."""
    is_stored: bool = True
    """Alembic keeps the result, as in a chat, so it may hold no text but that of the `shown` records."""

    @property
    def binding(self) -> Binding:
        """The memory that both the employee and the person may read."""
        if self.employee is None:
            return open_binding(self.actor, self.project)
        return binding_of(self.employee.definition, self.actor, self.project)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    input: type[BaseModel] | Mapping[str, Any]
    """A pydantic model, or a JSON Schema."""
    run: Callable[[ToolContext, Any], str]
    """Gets the checked input, as that model or as a dict. An AlembicError's message goes to the model."""
    is_read_only: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]{1,64}", self.name, re.ASCII):
            raise ValueError(f"{quoted(self.name)} is not a usable name for a tool")

    @property
    def definition(self) -> dict[str, Any]:
        return asdict(ToolSpec(self.name, self.description, self._schema))

    @property
    def _schema(self) -> dict[str, Any]:
        if isinstance(self.input, Mapping):
            return self._validator.schema  # type: ignore[return-value]
        schema = self.input.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        return schema

    @cached_property
    def _validator(self) -> "Validator":
        import jsonschema  # Slow to import, and no built-in tool needs it.
        import referencing

        schema = json.loads(json.dumps(self.input, default=dict))
        (kind := jsonschema.validators.validator_for(schema)).check_schema(schema)
        if schema.get("type") != "object":
            raise ValueError(f"the input of {self.name} must have the type 'object'")
        return kind(schema, registry=referencing.Registry())  # Or a `$ref` would be fetched from the network.

    def check_input(self, given: object) -> Any:
        if not isinstance(self.input, Mapping):
            return validate(self.input, given)
        faults = self._validator.iter_errors(given)  # type: ignore[arg-type]
        if errors := [
            {"type": "", "loc": one.absolute_path, "msg": shorten(one.message, 300)} for one in faults
        ]:
            raise Invalid(describe(errors))
        return given
