"""An agent can only propose: its record waits for review, marked as a model's for ever."""

from django.utils import timezone

from alembic_client.errors import Conflict, Invalid
from alembic_client.masking import mask_after
from foundation.accounts.actors import COMMAND_LINE
from memory import storage
from memory.access import memory_lock
from memory.core.honesty import CONFIDENCE, claim_key
from memory.core.lineage import Background
from memory.core.records import Draft, Origin, Store
from memory.models import ProposedReplacement, Record
from memory.projects.placements import find_project
from memory.provenance.lineage import note_bases
from memory.review.queue import list_pending

MAX_WAITING = 500


def propose(
    *,
    space: str,
    store: Store,
    text: str,
    author: str,
    background: Background,
    project: str = "",
    replaces: Record | None = None,
) -> tuple[Record, bool]:
    """The record and whether it is new. What is known already, or was rejected, is not proposed again."""
    if store == Store.TRANSCRIPT:
        raise Invalid("A transcript can't be proposed. Use semantic, decision, procedural or episodic.")
    text = mask_after(text.strip(), background.typed)
    ident = f"proposed-{claim_key(text)}"
    with memory_lock():
        project = known_project.name if (known_project := find_project(project, space)) else project
        known = storage.find_claim(space, claim_key(text), project)
        if (first := storage.find_stored(space, [ident]).get(ident)) and first.claim is None:
            known = first  # Episodes and procedures are known only by their ids.
        if known:
            return known, False
        if (
            list_pending(actor=COMMAND_LINE, space=space).filter(origin=Origin.PROPOSED).count()
            >= MAX_WAITING
        ):
            raise Conflict(f"{MAX_WAITING} proposals are waiting for review already. Nothing was added.")
        draft = Draft(
            space,
            storage.find_free_id(space, ident),
            store,
            Origin.PROPOSED,
            timezone.now(),
            text,
            author,
            confidence=CONFIDENCE,
            project=project,
        )
        [record] = storage.append([draft])
        note_bases(record, background.seen)
        if replaces:
            ProposedReplacement.objects.create(proposal=record, older=replaces)
        return record, True
