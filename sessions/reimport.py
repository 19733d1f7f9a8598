"""For a session that was stored by a release whose readers knew less."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from alembic_client.histories.history import CORRECTED
from alembic_client.histories.masking import MaskedTurn
from alembic_client.histories.programs import COPY, MIXED
from alembic_client.histories.titles import OPENING_TURNS, choose_opening, is_opening_of, is_weak
from alembic_client.names import ERASED
from foundation.db import save_changes
from memory import storage
from memory.actions import drop_actions, read_actions
from memory.core.records import EventKind, Origin, Status
from memory.models import Record, Session
from memory.queries import list_turns


def first_key(key: str) -> str:
    """The key under which a turn's words may have been stored before, with a program's text around them."""
    return key.partition(CORRECTED)[0]


def find_withdrawn(space: str, keys: Iterable[str]) -> set[str]:
    """Return the keys of corrected turns whose words a person withdrew under their first key.

    Those words must not come back under another.
    """
    corrected = [key for key in keys if CORRECTED in key]
    if not corrected:
        return set()
    withdrawn = {
        record.source_key
        for record in storage.find_imported(space, map(first_key, corrected))
        if record.is_withdrawn and not record.events.filter(kind=EventKind.SPLIT).exists()
    }
    return {key for key in corrected if first_key(key) in withdrawn}


def list_same_words(turn: Record) -> list[Record]:
    """Return the turn that this one was split from, or else those that were split from it."""
    if not (key := turn.source_key):
        return []
    wholes = turn.same_space.filter(source_key=first_key(key), events__kind=EventKind.SPLIT).distinct()
    if CORRECTED in key or not wholes:
        return list(wholes)
    return list(turn.same_space.filter(session=turn.session, source_key__startswith=key + CORRECTED))


def find_authors(space: str, keys: Iterable[str]) -> dict[str, str]:
    """Return who brought the words of these corrected turns. They stay that person's, whoever corrects them."""
    firsts = {key: first_key(key) for key in keys if CORRECTED in key}
    authors = storage.find_by_source_key(space, firsts.values(), "author") if firsts else {}
    return {key: authors[first] for key, first in firsts.items() if first in authors}


def find_late(session: Session, new: Mapping[str, MaskedTurn]) -> dict[str, str]:
    """Map the id of each new turn that belongs before the session's end to the id of the turn before it."""
    if all(turn.at > session.ended_at for turn in new.values()):
        return {}
    imported = session.records.filter(origin=Origin.IMPORTED)
    last = imported.exclude(data__has_key="after").values_list("source_key", flat=True).last()
    rows = storage.find_turn_rows(session.space, (turn.after for turn in new.values()))
    idents = {key: row.ident for key, row in rows.items() if row.session == session.ident}
    late = {}
    for ident, turn in new.items():
        if turn.at > session.ended_at or turn.after == last:
            last = turn.key
        elif turn.after in idents or (turn.at <= session.started_at and not turn.at_inferred):
            late[ident] = idents.get(turn.after, "")
        idents[turn.key] = ident
    return late


def release_actions(space: str, late: Sequence[MaskedTurn]) -> set[str]:
    """Take from stored turns the actions that belong to the turns which were missing after them.

    They stay if a claim quotes one, since it names that by its place. Return the keys of the turns that go without.
    """
    firsts: dict[str, str] = {}
    tools = defaultdict[str, list[str]](list)
    for turn in late:
        firsts[turn.key] = firsts.get(turn.after, turn.after)
        tools[firsts[turn.key]] += [action.tool for action in turn.actions]
    keeping = set()
    for before in storage.find_imported(space, [key for key in tools if tools[key]]):
        moving = tools[before.source_key or ""]
        held = [action.tool for action in read_actions([before.pk]).get(before.pk, [])]
        kept = len(held) - len(moving)
        quotes = (
            quote for claim in before.same_space.filter(citations__turn=before) for quote in claim.quotes
        )
        if held[-len(moving) :] != moving:
            continue
        if not any(quote["source"] == before.ident and quote.get("action", -1) >= kept for quote in quotes):
            drop_actions(before.pk, kept)
        elif not before.is_withdrawn:
            keeping.add(before.source_key)
    return {turn.key for turn in late if turn.actions and firsts[turn.key] in keeping}


def retitle(session: Session, disowned: Sequence[str], *, has_grown: bool) -> None:
    """Give a session a better title, if it needs one.

    A title that was made from a turn gives way to a better one.
    """
    is_disowned = any(is_opening_of(session.title, text) for text in disowned)
    may_improve = is_disowned or has_grown or is_weak(session.title)
    if session.title == ERASED or not may_improve:
        return
    turns = list_turns(session).in_status(Status.ACTIVE).values_list("data__role", "text")[:OPENING_TURNS]
    if is_disowned or any(is_opening_of(session.title, text) for _, text in turns):
        save_changes(session, title=choose_opening(turns) or "No person took part")


def reopen_claims(turn: Record, reason: str, author: str) -> None:
    """Reopen the claims that quote corrected turns.

    A claim that was taken for a person's word goes back to review, with a comment that says why.
    """
    if turn.data["role"] == "user" and reason not in (MIXED, COPY):
        quoting = turn.same_space.filter(
            citations__turn=turn, citations__is_quote=True, origin=Origin.DISTILLED
        )
        for original in quoting:
            claim = original
            while (share := claim.handover) and share.is_copy:
                claim = storage.find_stored(share.copy.space, [share.copy.ident])[share.copy.ident]
            if not claim.is_withdrawn:
                claim.comments.create(
                    author=author, text=f"A turn that this quotes has been retracted. {reason}"
                )
            if claim.status == Status.APPROVED:
                storage.add_event(claim, Status.PENDING, author, reason)
