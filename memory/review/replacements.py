"""The record that a proposal would replace, which its approval does unless the reviewer says otherwise."""

from collections.abc import Sequence

from alembic_client.errors import Conflict
from alembic_client.text import quoted
from foundation.accounts.actors import Actor
from memory.core.records import Origin
from memory.models import ProposedReplacement, Record
from memory.provenance.lineage import SOUND


def find_replaced(proposal: Record, actor: Actor) -> Record | None:
    """The record that a proposal names, or its shared copy, if that stands and this person may read it."""
    if proposal.origin != Origin.PROPOSED:
        return None
    named = ProposedReplacement.objects.filter(proposal=proposal).first()
    if named is None:
        return None
    older = Record.objects.visible_to(actor).with_status().filter(pk=named.older.find_heir().pk).first()
    return older if older and older.status in SOUND else None


def choose_replaced(record: Record, actor: Actor, chosen: Sequence[str] | None, share: str) -> Sequence[str]:
    """Return the ids that a record replaces: those that the reviewer chose, or else the one that it names."""
    if chosen is not None:
        return chosen
    older = find_replaced(record, actor)
    if older is None:
        return ()
    if older.space not in (record.space, share):
        raise Conflict(
            f"{quoted(record.text)} would replace {quoted(older.ident)} in {quoted(older.space)}. "
            "Share it there, or say that it replaces nothing."
        )
    return [older.ident]
