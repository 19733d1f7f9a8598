"""What any prompt takes from memory, whether it is an employee's or a coding agent's."""

from alembic_client.masking import mask
from alembic_client.names import DEFAULT_SPACE
from foundation.accounts.actors import ANYONE, Actor
from memory.access import closed_spaces
from memory.core.records import Origin, Store
from memory.core.rendering import Memory
from memory.models import Record
from memory.queries import list_space_names
from memory.recall import EXAMPLE_PROJECT, Binding


def open_binding(actor: Actor, project: str = "") -> Binding:
    """Bind a coding agent that has no employee to all that its person may read.

    On the data folder, that is the open spaces.
    """
    reader = ANYONE if actor.is_command_line else actor
    names = {DEFAULT_SPACE, *list_space_names(reader)} - closed_spaces(reader)
    spaces = sorted(names, key=lambda name: (name != DEFAULT_SPACE, name))
    return Binding(
        actor, tuple(spaces), tuple(Store), False, (), project, with_examples=project == EXAMPLE_PROJECT
    )


def as_memory(record: Record) -> Memory:
    # A store may hold write-backs from before they were masked, and no record can be changed.
    text = mask(record.text)[0] if record.origin == Origin.OBSERVED else record.text
    return Memory(
        record.store,
        record.origin,
        record.status,
        record.at,
        text,
        record.data,
        record.status_by,
        record.project,
        record.best_actions or (),
        record.code_state,
        record.corrected_backing,
    )
