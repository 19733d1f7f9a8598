"""What a turn leaves in episodic memory: its real goal and a real excerpt, never a lesson drawn from them."""

import logging

from django.utils import timezone

from alembic_client.masking import mask_after
from memory import storage
from memory.access import closed_spaces, memory_lock
from memory.core.echoes import SAID_LABEL
from memory.core.lineage import Background
from memory.core.records import Draft, Origin, Store
from memory.models import Record
from memory.provenance.lineage import note_bases
from memory.provenance.traces import choose_project, choose_space
from memory.recall import Binding

logger = logging.getLogger(__name__)
EXCERPT_CHARACTERS = 500


def write_back(
    *, employee: str, ident: str, goal: str, reply: str, ending: str, background: Background, binding: Binding
) -> Record | None:
    """Store a turn's goal and reply as an episode, once.

    The turn is paid for and kept by now, so a failure here is only logged.
    """
    # Masked before it is cut, or half a secret could be left that no rule knows.
    goal, reply = mask_after(goal, background.typed), mask_after(reply.strip(), background.typed)
    excerpt = reply[:EXCERPT_CHARACTERS] + ("…" if len(reply) > EXCERPT_CHARACTERS else "")
    draft = Draft(
        space=(space := choose_space(employee, background)),
        ident=ident,
        store=Store.EPISODIC,
        origin=Origin.OBSERVED,
        at=timezone.now(),
        text=f"Goal: {goal}\n" + (f"{SAID_LABEL} {excerpt}" if reply else "The reply had no text."),
        data={"context": ending} if ending else {},
        author=employee,
        project=choose_project(binding, background.seen),
    )
    try:
        with memory_lock():
            if space in closed_spaces(binding.actor):
                return None
            if (record := storage.find_stored(space, [ident]).get(ident)) is None:
                [record] = storage.append([draft])
                note_bases(record, background.seen)
            return record
    except Exception:
        logger.exception("Could not write %s back to episodic memory", ident)
        return None
