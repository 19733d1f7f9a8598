"""Exactly once: a turn is known by its source's key, and gets its number when it is first stored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any

from more_itertools import map_reduce

from alembic_client.histories.actions import Action
from alembic_client.histories.checkpoints import MAX_COMMITS
from alembic_client.histories.destination import Destination, Earlier, SessionPart
from alembic_client.histories.locating import Locator
from alembic_client.histories.masking import MaskedSession, MaskedTurn
from alembic_client.histories.programs import MIXED, PLAN
from alembic_client.histories.report import FileCount, StoredCount
from alembic_client.histories.titles import choose_opening
from alembic_client.names import ERASED
from alembic_client.projects import Certainty
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from memory import storage
from memory.access import closed_spaces, memory_lock, private_spaces, require_writable
from memory.actions import add_actions, count_actions
from memory.core.records import Draft, EventKind, Origin, Status, Store
from memory.erasure.tombstones import find_erased
from memory.models import Session
from memory.projects import placements
from memory.spaces.moves import FORK_TITLE, Moved, find_moved
from memory.spaces.services import find_keep_days
from sessions import adrs, mending, reimport
from sessions.forks import Twins
from sessions.models import ReadFile


class Writer(Destination):
    """This installation's own database."""

    def __init__(self, *, actor: Actor, space: str, write: bool, is_example: bool = False) -> None:
        actor.require(Role.MEMBER, "import")
        super().__init__(space=space, write=write)
        require_writable(actor, space)
        self.actor, self.is_example, self.is_private = actor, is_example, space in private_spaces()
        self.keep_days = find_keep_days(space)
        self._previewed: set[int] = set()
        self._retracted: set[str] = set()
        self._twins = Twins(space)

    def begin(self, *, skip_known: bool) -> Earlier:
        files = ReadFile.objects.filter(space=self.space).values_list("digest", "outcome")
        return Earlier(dict(files) if skip_known else {}, placements.load_known(self.space))

    def finish(self, files: Sequence[FileCount], locator: Locator, *, remember: bool) -> dict[str, str]:
        if remember and files:
            files[0].outcomes += self.mend_stored()
        if self.write:
            self._settle_projects(files, locator)
        if self.write and remember:
            rows = [
                ReadFile(space=self.space, digest=key, outcome=file.remember())
                for file in files
                for key in (file.digest, file.stamp)
                if key and file.is_complete
            ]
            ReadFile.objects.bulk_create(rows, ignore_conflicts=True)
        wanted = [session.id for file in files for session in file.sessions if not session.title]
        wanted += [parent for file in files for parent in file.parents]
        return {row.ident: row.title for row in storage.find_session_rows(self.space, wanted)}

    def mend_stored(self) -> list[StoredCount]:
        """Correct, once in each space, the stored turns that can be corrected without their files."""
        if ReadFile.objects.filter(space=self.space, digest=mending.DONE).exists():
            return []
        outcomes = [self.add(session) for session in mending.reread_stored(self.space)]
        self.flush()
        if self.write:
            ReadFile.objects.bulk_create(
                [ReadFile(space=self.space, digest=mending.DONE, outcome={})], ignore_conflicts=True
            )
        return outcomes

    def _settle_projects(self, files: Sequence[FileCount], locator: Locator) -> None:
        """Look again for the projects of sessions whose files were known, and so were not read."""
        unread = [session.id for file in files if not file.digest for session in file.sessions]
        stored = storage.find_session_rows(self.space, unread)
        unsure = [one for one in stored if one.certainty < Certainty.REMOTE]
        places = {folder: locator.locate(folder) for folder in dict.fromkeys(one.folder for one in unsure)}
        with memory_lock():
            placements.improve(self.space, {one.ident: places[one.folder] for one in unsure})
            placements.guess_again(self.space)

    def _store(self, parts: Sequence[SessionPart]) -> None:
        with memory_lock() if self.write else nullcontext():
            require_writable(self.actor, self.space)
            moved = find_moved(
                self.space, (p.session.id for p in parts), (t.key for p in parts for t in p.turns)
            )
            staying = self._follow_moves(parts, moved)
            stored = storage.find_sessions(self.space, (part.session.id for part in staying))
            known = storage.find_turn_rows(
                self.space,
                (key for part in staying for key in (*part.disowned, *(t.key for t in part.turns))),
            )
            new = self._sift(staying, stored, known, moved)
            self._retract(staying, known)
            keys = self._insert(new, stored) if self.write else {}
            self._add_actions(
                staying, stored, known, keys, {turn.key for turns in new.values() for turn in turns}
            )
            if self.write:
                disowned = [known[key].text for part in staying for key in part.disowned if key in known]
                for session in stored.values():
                    reimport.retitle(session, disowned, has_grown=session.ident in new)
                storage.describe_sessions(
                    self.space, {p.session.id: self._facts(p.session, stored, new) for p in staying}
                )
                placements.improve(self.space, {part.session.id: part.session.repository for part in staying})
                adrs.propose_decisions(self.space, list(keys), self.actor.name)
                self._twins = Twins(self.space)

    def _follow_moves(self, parts: Sequence[SessionPart], moved: Moved) -> list[SessionPart]:
        """Send a moved session's new turns after it, if the actor may write there. Return the other parts."""
        by_space = map_reduce(parts, lambda part: moved.sessions.get(part.session.id, self.space))
        staying = by_space.pop(self.space, [])
        for space, same in by_space.items():
            if space not in closed_spaces(self.actor):
                Writer(actor=self.actor, space=space, write=self.write)._store(same)
            for part in same:
                part.outcome.moved += len(part.turns)
        return staying

    def _sift(
        self, parts: Sequence[SessionPart], stored: dict[str, Session], known: dict[str, Any], moved: Moved
    ) -> dict[str, list[MaskedTurn]]:
        keys = [turn.key for part in parts for turn in part.turns]
        erased = find_erased(
            self.space, (p.session.id for p in parts), {*keys, *map(reimport.first_key, keys)}
        )
        texts, withdrawn = (
            {key: row.text for key, row in known.items()},
            reimport.find_withdrawn(self.space, keys),
        )
        self._twins.look_up(parts, known)
        new = defaultdict(list)
        for part in parts:
            session = stored.get(part.session.id)
            part.outcome.stored_title = session.title if session else ""
            for turn in part.turns:
                is_erased = (
                    erased.covers(part.session.id, turn.key)
                    or reimport.first_key(turn.key) in erased.turn_keys
                )
                if is_erased and texts.get(turn.key, ERASED) == ERASED:
                    part.outcome.erased += 1
                elif turn.key in texts:
                    part.outcome.changed += texts[turn.key] != turn.text
                elif turn.key in moved.turn_keys:  # A fork's copy of it.
                    part.outcome.moved += 1
                elif twin := self._twins.find(part.session, turn):
                    part.outcome.erased += twin == ERASED
                elif hash(turn.key) not in self._previewed and turn.key not in withdrawn:
                    texts[turn.key] = turn.text
                    new[part.session.id].append(turn)
                    part.outcome.new += 1
                    self._twins.add(part.session, turn)
                    if not self.write:
                        self._previewed.add(hash(turn.key))
            is_fork = (
                part.turns and part.turns[0].key in moved.turn_keys and part.session.id not in moved.places
            )
            if is_fork and not part.outcome.stored_title:
                part.session.title = FORK_TITLE
            if part.outcome.erased and not part.outcome.stored_title:  # A fork's copy of an erased opening.
                part.session.title = part.outcome.stored_title = ERASED
                part.session.branch = part.session.branch and ERASED
        return new

    def _retract(self, parts: Sequence[SessionPart], known: dict[str, Any]) -> None:
        """Retract what an earlier release took for a turn, unless someone has already judged it."""
        reasons = {}
        for part in parts:
            for key, reason in part.disowned.items():
                if key in known and not known[key].verdict and key not in self._retracted:
                    reasons[key] = reason
                    self._retracted.add(key)
                    part.outcome.retracted += 1
        for record in storage.find_imported(self.space, reasons) if reasons and self.write else ():
            reason = reasons[record.source_key or ""]
            kind = EventKind.SPLIT if reason in (MIXED, PLAN) else EventKind.PLAIN
            storage.add_event(record, Status.RETRACTED, self.actor.name, reason, kind=kind)
            reimport.reopen_claims(record, reason, self.actor.name)

    def _insert(self, new: dict[str, list[MaskedTurn]], stored: dict[str, Session]) -> dict[str, int]:
        drafts = [
            draft
            for ident, turns in self._number(new, stored)
            for draft in self._drafts(ident, turns, stored.get(ident))
        ]
        return {
            draft.source_key or "": key for draft, key in zip(drafts, storage.insert(drafts), strict=True)
        }

    def _add_actions(
        self,
        parts: Sequence[SessionPart],
        stored: dict[str, Session],
        known: dict[str, Any],
        inserted: dict[str, int],
        new: set[str],
    ) -> None:
        keys = {key: row.pk for key, row in known.items() if row.text != ERASED}
        counts = {key: count.actions for key, count in count_actions(keys.values()).items()}
        sizes = {key: counts.get(pk, 0) for key, pk in keys.items()} | dict.fromkeys(new, 0)
        keys |= inserted
        owners: dict[str, str] = {}
        revisited = (
            turn for part in parts for turn in part.turns if part.session.id in stored or turn.key in known
        )
        earlier = storage.count_earlier_actions(
            [keys[turn.key] for turn in revisited if turn.key in keys and len(turn.actions) > sizes[turn.key]]
        )
        sessions: dict[str, dict[int, list[Action]]] = defaultdict(dict)
        for part in parts:
            for turn in part.turns:
                actions = turn.actions[earlier.get(keys.get(turn.key, 0), 0) :]
                if actions and turn.key in sizes and len(actions) >= sizes[turn.key]:
                    part.outcome.actions += len(actions) - sizes[turn.key]
                    sizes[turn.key] = len(actions)
                    if self.write:
                        # A fork may bring a turn of this batch again.
                        sessions[owners.setdefault(turn.key, part.session.id)][keys[turn.key]] = actions
        if sessions:
            add_actions(self.space, sessions.values())

    def _number(
        self, new: dict[str, list[MaskedTurn]], stored: dict[str, Session]
    ) -> Iterable[tuple[str, Iterable[tuple[int, MaskedTurn]]]]:
        """Give turns their session's next free numbers. Some may be taken by records that were written by hand."""
        firsts = {ident: stored[ident].turns if ident in stored else 0 for ident in new}
        hoped = (
            record_id(ident, firsts[ident] + n) for ident, turns in new.items() for n in range(len(turns))
        )
        taken = storage.find_taken_ids(self.space, hoped, (record_id(ident, 0)[:-1] for ident in new))
        for ident, turns in new.items():
            reach = range(firsts[ident], firsts[ident] + len(turns) + len(taken))
            yield ident, zip([n for n in reach if record_id(ident, n) not in taken], turns, strict=False)

    def _drafts(
        self, session: str, turns: Iterable[tuple[int, MaskedTurn]], stored: Session | None
    ) -> Iterable[Draft]:
        named = {record_id(session, number): turn for number, turn in turns}
        late = reimport.find_late(stored, named) if stored else {}
        authors = reimport.find_authors(self.space, (turn.key for turn in named.values())) if stored else {}
        without = reimport.release_actions(self.space, [named[ident] for ident in late]) if late else ()
        for ident, turn in named.items():
            data: dict[str, object] = {"role": turn.role, **(turn.about or {})}
            if turn.at_inferred:
                data["at_inferred"] = True
            if ident in late:
                data["after"] = late[ident]
            if turn.key in without:
                data["earlier_actions"] = len(turn.actions)
            yield Draft(
                space=self.space,
                ident=ident,
                store=Store.TRANSCRIPT,
                origin=Origin.IMPORTED,
                at=turn.at,
                text=turn.text,
                author=authors.get(turn.key, self.actor.name),
                data=data,
                session=session,
                source_key=turn.key,
            )

    def _facts(
        self, session: MaskedSession, stored: dict[str, Session], new: dict[str, list[MaskedTurn]]
    ) -> dict[str, object]:
        """Return a session's facts. A fork is named after its own turns, and not those that it copied."""
        has_title = session.id in stored and stored[session.id].title
        own = () if has_title or session.title else new.get(session.id, ())
        known = stored[session.id].commits.split() if session.id in stored else []
        return {
            "source": session.source,
            "title": session.title or choose_opening((turn.role, turn.text) for turn in own),
            "folder": session.project,
            "model": session.model,
            "parent": session.parent,
            "branch": session.branch,
            "commit": session.commit,
            "person": session.person,
            "commits": " ".join(list(dict.fromkeys([*known, *session.commits]))[:MAX_COMMITS]),
            "is_example": self.is_example,
        }


def record_id(session: str, number: int) -> str:
    return f"import-{session}-{number}"
