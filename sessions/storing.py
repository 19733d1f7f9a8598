"""Exactly once: a turn is known by its source's key, and gets its number when it is first stored."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from more_itertools import map_reduce

from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.validation import check_name
from memory import storage
from memory.access import closed_spaces, private_spaces, require_writable
from memory.core.projects import Certainty, KnownFolders
from memory.core.records import ERASED, Draft, Origin, Store
from memory.erasure.tombstones import find_erased
from memory.models import Session
from memory.projects import placing
from memory.spaces.moving import FORK_TITLE, Moved, find_moved
from sessions.core.locating import Locator
from sessions.core.masking import MaskedSession, MaskedTurn
from sessions.core.report import StoredCount
from sessions.models import ReadFile

# Small enough that no other writer waits long for SQLite's one lock.
BATCH_TURNS = 1000
BATCH_CHARACTERS = 1_000_000


@dataclass
class SessionPart:
    session: MaskedSession
    outcome: StoredCount
    turns: list[MaskedTurn] = field(default_factory=list)


class Destination(ABC):
    """Takes sessions in source order, and passes their turns on in batches. A preview only counts them."""

    def __init__(self, *, agent: str, write: bool) -> None:
        self.agent, self.write = check_name(agent, field="agent"), write
        self._parts: list[SessionPart] = []
        self._turns = self._characters = 0
        self.is_private: bool | None = None
        """None until that is known."""

    def add(self, session: MaskedSession) -> StoredCount:
        outcome = StoredCount()
        for turn in session.turns:
            if not self._parts or self._parts[-1].session is not session:
                self._parts.append(SessionPart(session, outcome))
            self._parts[-1].turns.append(turn)
            self._turns += 1
            self._characters += len(turn.text)
            if self._turns >= BATCH_TURNS or self._characters >= BATCH_CHARACTERS:
                self.flush()
        return outcome

    def flush(self) -> None:
        parts, self._parts, self._turns, self._characters = self._parts, [], 0, 0
        if parts:
            self._store(parts)

    @abstractmethod
    def _store(self, parts: Sequence[SessionPart]) -> None:
        """Fill in each part's outcome."""

    def recall_files(self) -> dict[str, Any]:
        """The counts of the files that were imported whole before, by their digests."""
        return {}

    def remember_files(self, outcomes: Mapping[str, Any]) -> None:  # noqa: B027 (remembering is optional)
        pass

    def find_titles(self, idents: Iterable[str]) -> dict[str, str]:
        return {}

    def load_known(self) -> KnownFolders:
        return KnownFolders()

    def settle_projects(self, unread: Iterable[str] = (), locator: Locator | None = None) -> None:  # noqa: B027
        """At the end. `unread` are the ids of sessions whose files were known, and so were not read."""


class Writer(Destination):
    """This installation's own database."""

    def __init__(self, *, actor: Actor, agent: str, write: bool, is_example: bool = False) -> None:
        actor.require(Role.MEMBER, "import")
        super().__init__(agent=agent, write=write)
        require_writable(actor, agent)
        self.actor, self.is_example, self.is_private = actor, is_example, agent in private_spaces()
        self._previewed: set[int] = set()

    def recall_files(self) -> dict[str, Any]:
        return dict(ReadFile.objects.filter(agent=self.agent).values_list("digest", "outcome"))

    def remember_files(self, outcomes: Mapping[str, Any]) -> None:
        rows = [
            ReadFile(agent=self.agent, digest=digest, outcome=outcome) for digest, outcome in outcomes.items()
        ]
        ReadFile.objects.bulk_create(rows, ignore_conflicts=True)

    def find_titles(self, idents: Iterable[str]) -> dict[str, str]:
        return {ident: session.title for ident, session in storage.find_sessions(self.agent, idents).items()}

    def load_known(self) -> KnownFolders:
        return placing.load_known(self.agent)

    def settle_projects(self, unread: Iterable[str] = (), locator: Locator | None = None) -> None:
        if not self.write:
            return
        stored = storage.find_sessions(self.agent, unread).values()
        unsure = [one for one in stored if one.certainty < Certainty.REMOTE]
        found = {one.ident: locator.locate(one.project) for one in unsure} if locator else {}
        with storage.writing_to(self.agent):
            placing.improve(self.agent, found)
            placing.guess_again(self.agent)

    def _store(self, parts: Sequence[SessionPart]) -> None:
        with storage.writing_to(self.agent) if self.write else nullcontext():
            require_writable(self.actor, self.agent)
            moved = find_moved(
                self.agent, (p.session.id for p in parts), (t.key for p in parts for t in p.turns)
            )
            staying = self._follow_moves(parts, moved)
            stored = storage.find_sessions(self.agent, (part.session.id for part in staying))
            new = self._sift(staying, stored, moved)
            if self.write:
                numbered = self._number(new, stored)
                storage.insert([draft for ident, turns in numbered for draft in self._drafts(ident, turns)])
                storage.describe_sessions(
                    self.agent, {p.session.id: self._facts(p.session, stored) for p in staying}
                )
                placing.improve(self.agent, {part.session.id: part.session.repository for part in staying})

    def _follow_moves(self, parts: Sequence[SessionPart], moved: Moved) -> list[SessionPart]:
        """A moved session's new turns go to where it is now, if this person may write there. Returns the others."""
        by_space = map_reduce(parts, lambda part: moved.sessions.get(part.session.id, self.agent))
        staying = by_space.pop(self.agent, [])
        for space, same in by_space.items():
            if space not in closed_spaces(self.actor):
                Writer(actor=self.actor, agent=space, write=self.write)._store(same)
            for part in same:
                part.outcome.moved += len(part.turns)
        return staying

    def _sift(
        self, parts: Sequence[SessionPart], stored: dict[str, Session], moved: Moved
    ) -> dict[str, list[MaskedTurn]]:
        known = storage.find_by_source_key(
            self.agent, (turn.key for part in parts for turn in part.turns), "text"
        )
        erased = find_erased(
            self.agent, (p.session.id for p in parts), (turn.key for p in parts for turn in p.turns)
        )
        new = defaultdict(list)
        for part in parts:
            session = stored.get(part.session.id)
            part.outcome.stored_title = session.title if session else ""
            for turn in part.turns:
                if erased.covers(part.session.id, turn.key) and known.get(turn.key, ERASED) == ERASED:
                    part.outcome.erased += 1
                elif turn.key in known:
                    part.outcome.changed += known[turn.key] != turn.text
                elif turn.key in moved.turn_keys:  # A fork's copy of it.
                    part.outcome.moved += 1
                elif hash(turn.key) not in self._previewed:
                    known[turn.key] = turn.text
                    new[part.session.id].append(turn)
                    part.outcome.new += 1
                    if not self.write:
                        self._previewed.add(hash(turn.key))
            if part.turns[0].key in moved.turn_keys and not part.outcome.stored_title:
                part.session.title = FORK_TITLE
            if part.outcome.erased and not part.outcome.stored_title:  # A fork's copy of an erased opening.
                part.session.title = part.outcome.stored_title = ERASED
        return new

    def _number(
        self, new: dict[str, list[MaskedTurn]], stored: dict[str, Session]
    ) -> Iterable[tuple[str, Iterable[tuple[int, MaskedTurn]]]]:
        """A session's next free numbers. Some may be taken by records that were written by hand."""
        firsts = {ident: stored[ident].turns if ident in stored else 0 for ident in new}
        hoped = (
            record_id(ident, firsts[ident] + n) for ident, turns in new.items() for n in range(len(turns))
        )
        taken = storage.find_taken_ids(self.agent, hoped, (record_id(ident, 0)[:-1] for ident in new))
        for ident, turns in new.items():
            reach = range(firsts[ident], firsts[ident] + len(turns) + len(taken))
            yield ident, zip([n for n in reach if record_id(ident, n) not in taken], turns, strict=False)

    def _drafts(self, session: str, turns: Iterable[tuple[int, MaskedTurn]]) -> Iterable[Draft]:
        for number, turn in turns:
            yield Draft(
                agent=self.agent,
                ident=record_id(session, number),
                store=Store.TRANSCRIPT,
                origin=Origin.IMPORTED,
                at=turn.at,
                text=turn.text,
                author=self.actor.name,
                data={"role": turn.role, "at_inferred": True} if turn.at_inferred else {"role": turn.role},
                session=session,
                source_key=turn.key,
            )

    def _facts(self, session: MaskedSession, stored: dict[str, Session]) -> dict[str, object]:
        has_title = session.id in stored and stored[session.id].title
        return {
            "source": session.source,
            "title": session.title or ("" if has_title else session.opening),
            "project": session.project,
            "model": session.model,
            "parent": session.parent,
            "is_example": self.is_example,
        }


def record_id(session: str, number: int) -> str:
    return f"import-{session}-{number}"
