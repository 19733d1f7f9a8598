"""Reading a meeting, which anyone may do, and saving its decisions, which members may."""

import hashlib
from collections.abc import Collection

from typing_extensions import TypedDict

from extractors.notes.core.notes import Decision, Notes, extract_notes
from extractors.notes.core.source import read_meeting
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import Invalid
from foundation.core.text import quoted
from foundation.masking import mask
from memory.core.records import Store
from memory.services import add_records


class Saved(TypedDict):
    agent: str
    records: list[str]
    new: int
    redacted: int


def take_notes(source: bytes | str) -> Notes:
    return extract_notes(read_meeting(source))


def save_decisions(*, actor: Actor, source: bytes | str, agent: str, chosen: Collection[str]) -> Saved:
    """The meeting is read again, and `chosen` holds only ids, so nobody can save a quote that isn't in it."""
    actor.require(Role.MEMBER, "save decisions to memory")
    if not chosen:
        raise Invalid("Choose at least one decision to save.", field="decisions")
    found = {decision["id"]: decision for decision in take_notes(source)["decisions"]}
    records: dict[str, dict[str, str]] = {}
    redacted = 0
    for ident in dict.fromkeys(chosen):
        if ident not in found:
            raise Invalid(
                f"This text has no decision with the id {quoted(ident)}. Take its notes again, and choose from those.",
                field="decisions",
            )
        record, secrets = _as_record(found[ident])
        records[record["id"]] = record
        redacted += secrets
    new = add_records(actor=actor, store=Store.DECISION, agent=agent, records=records.items())
    return {"agent": agent, "records": list(records), "new": new, "redacted": redacted}


def _as_record(decision: Decision) -> tuple[dict[str, str], int]:
    quote, secrets = mask(decision["quote"])
    who = f"{mask(decision['speaker'])[0]} said in a meeting" if decision["speaker"] else "From a meeting"
    rationale = f"{who}, at line {decision['line']}: \u201c{quote}\u201d"
    # Hashed after masking, so that the id can't confirm a guess at a secret.
    ident = f"notes-{hashlib.sha256(rationale.encode()).hexdigest()[:16]}"
    return {"id": ident, "decision": mask(decision["text"])[0], "rationale": rationale}, len(secrets)
