from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.utils import timezone

from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import Invalid
from foundation.core.validation import check_name
from foundation.masking import mask
from memory.erasure.tombstones import find_erased
from memory.storage import find_by_source_key
from sessions.core.history import History, ReadTurn, as_id
from sessions.core.masking import mask_session
from sessions.core.readers import parse_format
from sessions.storing import Writer


def find_missing(*, actor: Actor, agent: str, keys: Sequence[tuple[str, str]]) -> list[str]:
    """`keys` are pairs of a session's id and a turn's key. Nothing of an erased session is ever asked for."""
    actor.require(Role.MEMBER, "import")
    known = find_by_source_key(check_name(agent, field="agent"), (key for _, key in keys), "ident")
    erased = find_erased(agent, (ident for ident, _ in keys), (key for _, key in keys))
    return [key for ident, key in keys if key not in known and not erased.covers(ident, key)]


def receive(*, actor: Actor, agent: str, sessions: Sequence[dict[str, Any]]) -> tuple[list[int], int]:
    """How many turns of each session were new, and how many secrets the sender had missed."""
    writer = Writer(actor=actor, agent=agent, write=True)
    ready = []
    for sent in sessions:
        if any(mask(turn["key"])[1] for turn in sent["turns"]):
            raise Invalid("A turn's key holds what looks like a secret.")
        turns = [ReadTurn(turn["key"], turn["role"], turn["text"], turn["at"]) for turn in sent["turns"]]
        history = History(
            sent["id"], turns, sent["title"], sent["project"], sent["model"], parent=as_id(sent["parent"])
        )
        session = mask_session(history, parse_format(sent["source"]).name, timezone.now())
        inferred = {turn["key"] for turn in sent["turns"] if turn["at_inferred"]}
        session.turns = [replace(turn, at_inferred=turn.key in inferred) for turn in session.turns]
        ready.append(session)
    outcomes = [writer.add(session) for session in ready]
    writer.flush()
    return [outcome.new for outcome in outcomes], sum(session.masks.total() for session in ready)
