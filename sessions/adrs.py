"""An imported ADR becomes a pending decision. Code takes its words, and no model reads it."""

from collections.abc import Sequence

from alembic_client.documents.adrs import Adr, read_adr
from alembic_client.documents.kinds import is_adr
from memory import storage
from memory.core.honesty import CONFIDENCE_CEILING, claim_key
from memory.core.quoting import ClaimQuote, as_fields
from memory.core.records import Draft, EventKind, Origin, Status, Store
from memory.models import Record

_NO_STATUS = "none given"
_COMPARED = ("adr_status", "rationale", "alternatives")


def propose_decisions(space: str, keys: Sequence[str], author: str) -> None:
    """Put the ADRs among these new turns into review, inside `memory_lock`."""
    if not (keys := list(filter(is_adr, keys))):
        return
    turns = sorted(storage.find_imported(space, keys), key=lambda turn: turn.pk)
    for turn in turns:
        if adr := read_adr(turn.text):
            _propose(turn, _draft(turn, adr, author))
    for ident, session in storage.find_sessions(space, {turn.session for turn in turns}).items():
        storage.note_distilled(space, ident, session.turns)


def _propose(turn: Record, draft: Draft) -> None:
    """Store a revision's decision, unless it is the last one's. Code withdraws none that a person approved."""
    earlier = list(turn.same_space.filter(session=turn.session, data__has_key="adr_status").order_by("id"))
    last = earlier[-1] if earlier else None
    if (
        last
        and last.text == draft.text
        and all(last.data.get(key) == draft.data.get(key) for key in _COMPARED)
    ):
        return
    [new] = storage.append([draft])
    for old in earlier:
        if old.status == Status.PENDING:
            storage.add_event(
                old, Status.SUPERSEDED, draft.author, successor=new.ident, kind=EventKind.OVERTAKEN
            )
        elif old.status == Status.APPROVED:
            old.comments.create(
                author=draft.author, text=f"Its ADR has been revised, and {new.ident} awaits review."
            )


def _draft(turn: Record, adr: Adr, author: str) -> Draft:
    text = " ".join(f"{adr.title}: {adr.decision}".removeprefix(": ").split())
    quote = ClaimQuote(
        quote=adr.decision,
        source=turn.ident,
        speaker=turn.data["role"],
        position=turn.text.find(adr.decision),
    )
    optional = {"rationale": " ".join(adr.rationale.split()), "document": turn.data.get("document")}
    data = {
        "associations": [f"session:{turn.session}", "distilled:code"],
        "alternatives": adr.alternatives,
        "adr_status": adr.status or _NO_STATUS,
        **as_fields([quote]),
        **{key: value for key, value in optional.items() if value},
    }
    return Draft(
        space=turn.space,
        ident=storage.find_free_id(turn.space, f"adr-{claim_key(text)}"),
        store=Store.DECISION,
        origin=Origin.DISTILLED,
        at=adr.at or turn.at,
        text=text,
        author=author,
        data=data,
        confidence=CONFIDENCE_CEILING,
        session=turn.session,
    )
