"""A dropped claim, in a person's own words."""

from alembic_client.errors import Conflict, NotFound
from alembic_client.names import ERASED
from alembic_client.text import quoted
from distillation.claims import find_quoted_turns, find_quotes
from distillation.services import list_dropped
from distillation.turns import load_session
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from memory import storage
from memory.access import memory_lock, require_writable
from memory.core.parsing import parse_written
from memory.core.quoting import as_fields
from memory.core.records import TEXT_KEYS, Store
from memory.models import Record
from sessions.services import get_session


def rescued_id(claim_id: int) -> str:
    return f"rescued-{claim_id}"


def rescue(*, actor: Actor, space: str, claim_id: int, text: str) -> Record:
    """Store a dropped claim in a person's words, with its session's project and date, and its passages."""
    actor.require(Role.MEMBER, "review")
    with memory_lock():
        dropped = list_dropped(actor=actor).filter(batch__space=require_writable(actor, space))
        if (claim := dropped.filter(pk=claim_id).first()) is None:
            raise NotFound(
                f"The space {quoted(space)} has no dropped claim {claim_id}. See `alembic review dropped`."
            )
        if claim.text == ERASED:
            raise Conflict(
                "That claim was erased with a turn that it may repeat. Add a record of your own instead."
            )
        session = get_session(space, claim.batch.session, actor)
        store = Store(claim.kind) if claim.kind in (Store.DECISION, Store.PROCEDURAL) else Store.SEMANTIC
        fields = {"id": rescued_id(claim.pk), TEXT_KEYS[store]: text}
        draft = parse_written(fields, store=store, space=space, author=actor.name, now=session.ended_at)
        if stored := storage.find_stored(space, [draft.ident]).get(draft.ident):
            if stored.text != draft.text:
                raise Conflict(f"{stored.author} has rescued that claim already, as {quoted(stored.text)}.")
            return stored
        turns = find_quoted_turns(load_session(session, actor), [claim])
        draft.at = max((turn.at for turn in turns.values()), default=draft.at)
        draft.data = {**as_fields(find_quotes(claim, turns)), "reworded": True}
        draft.session = session.ident
        return storage.append([draft])[0]
