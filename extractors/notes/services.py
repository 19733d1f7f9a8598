"""Reading a meeting, which anyone may do, and saving its decisions, which members may."""

import hashlib
import re
from collections.abc import Collection

from typing_extensions import TypedDict

from alembic_client.errors import Invalid
from alembic_client.masking import mask
from alembic_client.meetings.source import read_meeting
from alembic_client.text import quoted
from extractors.notes.core.notes import Decision, Notes, Quote, extract_notes
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from memory.access import memory_lock, require_writable
from memory.core.records import Store
from memory.queries import list_records
from memory.services import add_records


class LeftOut(TypedDict):
    id: str
    line: int
    status: str
    """`retracted`, `superseded` or `erased`."""


class Saved(TypedDict):
    agent: str
    records: list[str]
    new: int
    redacted: int
    left_out: list[LeftOut]
    """Decisions that were saved before and have since been withdrawn. They stay so."""


def take_notes(source: bytes | str) -> Notes:
    return extract_notes(read_meeting(source))


def save_decisions(*, actor: Actor, source: bytes | str, space: str, chosen: Collection[str]) -> Saved:
    """Save a meeting's chosen decisions to memory.

    The meeting is read again, and `chosen` holds only ids, so nobody can save a quote that isn't in it.
    """
    actor.require(Role.MEMBER, "save decisions to memory")
    if not chosen:
        raise Invalid("Choose at least one decision to save.", field="decisions")
    found = {decision["id"]: decision for decision in take_notes(source)["decisions"]}
    for ident in chosen:
        if ident not in found:
            raise Invalid(
                f"This text has no decision with the id {quoted(ident)}. Take its notes again, and choose from those.",
                field="decisions",
            )
    with memory_lock():
        require_writable(actor, space)
        return _save(actor, space, [found[ident] for ident in dict.fromkeys(chosen)])


def _save(actor: Actor, space: str, decisions: list[Decision]) -> Saved:
    earlier = list_records(actor=actor, space=space, store=Store.DECISION).filter(ident__startswith="notes-")
    known = {one.ident: one for one in earlier}
    # Earlier releases hashed the line too.
    known |= {
        _make_id(_without_lines(one.data["rationale"])): one for one in earlier if "rationale" in one.data
    }
    saved = Saved(agent=space, records=[], new=0, redacted=0, left_out=[])
    new: dict[str, dict[str, str]] = {}
    for decision in decisions:
        record, secrets = _as_record(decision)
        stored = known.get(record["id"]) or known.get(_make_id(record["rationale"]))
        if stored is None:
            new.setdefault(record["id"], record)
            saved["redacted"] += secrets
        elif (heir := stored.find_heir()).is_withdrawn:
            status = "erased" if heir.is_erased else heir.status
            saved["left_out"].append({"id": stored.ident, "line": decision["line"], "status": status})
            continue
        saved["records"].append(stored.ident if stored else record["id"])
    saved["records"] = list(dict.fromkeys(saved["records"]))
    saved["new"] = add_records(actor=actor, store=Store.DECISION, space=space, records=new.items())
    return saved


def _as_record(decision: Decision) -> tuple[dict[str, str], int]:
    text, secrets = mask(decision["text"])
    rationale = _cite(decision)
    if decision["about"]:
        rationale += f" That was in reply to this. {_cite(decision['about'])}"
    return {"id": _make_id(_without_lines(rationale)), "decision": text, "rationale": rationale}, len(secrets)


def _cite(said: Quote) -> str:
    who = f"{mask(said['speaker'])[0]} said in a meeting" if said["speaker"] else "From a meeting"
    return f"{who}, at line {said['line']}: \u201c{mask(said['quote'])[0]}\u201d"


def _without_lines(rationale: str) -> str:
    """Return who said what, which stays the same when lines are added above it."""
    return re.sub(r"a meeting, at line \d+:", "a meeting:", rationale)


def _make_id(rationale: str) -> str:
    """Return a record's id. The rationale is masked already, so the id can't confirm a guess at a secret."""
    return f"notes-{hashlib.sha256(rationale.encode()).hexdigest()[:16]}"
