from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from django.db.models import prefetch_related_objects
from django.utils import timezone
from more_itertools import chunked, map_reduce
from typing_extensions import TypedDict

from alembic_client.errors import AlembicError, Conflict, Invalid, Problem, problem
from alembic_client.files.inputs import File, expand_zips
from alembic_client.files.jsonl import parse_line, read_lines
from alembic_client.files.problems import Problems
from alembic_client.histories.actions import Action
from alembic_client.names import ERASED
from alembic_client.progress import Progress, no_progress
from alembic_client.text import quoted
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from memory import storage
from memory.access import memory_lock
from memory.actions import add_actions, read_actions
from memory.anchors.services import restore_anchors
from memory.core.honesty import check_quotes, plain_claim
from memory.core.logged import Logged, LoggedEvent, parse_logged
from memory.core.quoting import ClaimQuote, quotes_of
from memory.core.records import Draft, Origin, Store
from memory.cues import sets
from memory.erasure.tombstones import Erased, find_erased
from memory.logs import spaces
from memory.logs.exporting import LOG_NAMES
from memory.models import Erasure, Event, Record
from memory.provenance import citations, lineage
from memory.queries import list_records
from memory.spaces.moves import find_moved

_ERASED_CONTENT = hash(ERASED)


class LogReport(TypedDict):
    written: bool
    records: int
    new: int
    updated: int
    problems: list[Problem]


def import_logs(
    *,
    actor: Actor,
    files: Iterable[File],
    write: bool,
    progress: Progress = no_progress,
    on_space: Callable[[str], object] = str,
) -> LogReport:
    """Add the records and events that aren't stored yet. A bad line is reported, and costs only itself."""
    actor.require(Role.MEMBER, "import")
    run = _Import(actor, write, on_space)
    logs = run.find_logs(files)
    run.note_quoted_turns(file for store, file in logs if store != Store.TRANSCRIPT)
    last: list[tuple[File, _Entry]] = []
    for done, (store, file) in enumerate(logs):
        for batch in chunked(run.read(store, file), storage.BATCH):
            progress(done, len(logs), f"{file.name}, line {batch[0].line:,}")
            run.take(file, [entry for entry in batch if not entry.needs_bases])
            last += [(file, entry) for entry in batch if entry.needs_bases]
    for file, entry in sorted(last, key=lambda pair: pair[1].draft.recorded_at or pair[1].draft.at):
        run.take_with_bases(file, entry)
    lineage.restore_bases(run.bases)  # Last, since a write-back's log may come before those of its bases.
    spaces.restore_handovers(run.shared, actor)
    return {"written": write, **run.counts, "problems": run.problems.listed()}  # type: ignore[typeddict-item]


@dataclass(frozen=True)
class _Entry(Logged):
    line: int


class _Import:
    def __init__(self, actor: Actor, write: bool, on_space: Callable[[str], object]) -> None:
        self.actor, self.write, self.on_space = actor, write, on_space
        self.shared: list[Logged] = []
        self.counts = {"records": 0, "new": 0, "updated": 0}
        self.problems = Problems()
        self.bases: list[tuple[lineage.Name, lineage.Name]] = []
        # So that a preview, which stores nothing, judges each line as the real import will.
        self._quoted: dict[tuple[str, str], _Entry | None] = {}
        self._accepted: dict[int, int] = {}
        self._claims: dict[int, int] = {}
        self._erased_sessions: set[str] = set()

    def find_logs(self, files: Iterable[File]) -> list[tuple[Store, File]]:
        logs = []
        for file in expand_zips(files):
            store = LOG_NAMES.get(file.name.lower())
            if file.is_litter:
                continue
            if store and not file.skipped:
                logs.append((store, file))
            elif store or file.suffix in (".jsonl", ".zip"):
                self.problems.add(problem(file.path, file.skipped or "Its name is not that of a store."))
        if not logs:
            found = "".join(f"{one['path']}: {one['reason']} " for one in self.problems.listed()[:1])
            raise Invalid(f"{found}Found none of the five logs: {', '.join(LOG_NAMES)}.")
        return sorted(logs, key=lambda log: log[0] != Store.TRANSCRIPT)  # Turns before what quotes them.

    def note_quoted_turns(self, files: Iterable[File]) -> None:
        for file in files:
            with suppress(AlembicError, OSError), file.open() as stream:  # `read` will report it.
                for _, line in read_lines(stream):
                    with suppress(AlembicError, KeyError, TypeError):
                        record = parse_line(line)
                        for quote in quotes_of(record):
                            self._quoted[record["agent"], quote["source"]] = None

    def read(self, store: Store, file: File) -> Iterator[_Entry]:
        now = timezone.now()
        try:
            with file.open() as stream:
                for number, line in read_lines(stream):
                    try:
                        parsed = parse_logged(
                            parse_line(line), store=store, importer=self.actor.name, now=now
                        )
                    except AlembicError as error:
                        self.problems.add(problem(file.path, error, number))
                    else:
                        yield _Entry(**vars(parsed), line=number)
        except (AlembicError, OSError) as error:
            self.problems.add(problem(file.path, error))

    def take(self, file: File, batch: Sequence[_Entry]) -> None:
        own = (entry for entry in batch if not entry.shared_from)
        groups = map_reduce(own, lambda entry: (entry.draft.space, entry.private_to is None))
        for entries in [
            *groups.values(),
            *([entry] for entry in batch if entry.shared_from),
        ]:  # Originals first.
            space = entries[0].draft.space
            with memory_lock() if self.write else nullcontext():
                try:
                    spaces.admit(self.actor, space, entries[0].private_to, write=self.write)
                except AlembicError as error:
                    self.problems.add(problem(file.path, error, entries[0].line))
                    continue
                self.on_space(space)
                self._take_for(space, file, entries)

    def take_with_bases(self, file: File, entry: _Entry) -> None:
        names = [(one.agent, one.id) for one in entry.rests_on]
        with memory_lock() if self.write else nullcontext():
            if all(
                hash(name) in self._accepted
                or list_records(actor=self.actor, space=name[0]).filter(ident=name[1]).exists()
                for name in names
            ):
                self.take(file, [entry])
                lineage.restore_bases(
                    [((entry.draft.space, entry.draft.ident), name) for name in names] * self.write
                )
            else:
                self.problems.add(
                    problem(file.path, "It rests on private records that are not here.", entry.line)
                )

    def _take_for(self, space: str, file: File, entries: Sequence[_Entry]) -> None:
        drafts = [entry.draft for entry in entries]
        stored = storage.find_stored(
            space, [d.ident for d in drafts] + [one["source"] for d in drafts for one in quotes_of(d.data)]
        )
        prefetch_related_objects(list(stored.values()), "events")
        owners = storage.find_by_source_key(space, (d.source_key for d in drafts if d.source_key), "ident")
        erased = find_erased(space, (d.session for d in drafts), (d.source_key or "" for d in drafts))
        moved = find_moved(space, (d.session for d in drafts), (d.source_key or "" for d in drafts))
        accepted, new, events = [], [], []
        for entry in entries:
            try:
                if record := stored.get(entry.draft.ident):
                    later = _later_events(record, entry)
                    if (later or sets.list_later(record, entry.cue_history)) and self._is_first(entry):
                        events += later
                        self.counts["updated"] += 1
                elif moved.covers(entry.draft.session, entry.draft.source_key) and not entry.shared_from:
                    raise Conflict("Its session has been moved out of this space, so it stays out.")
                else:
                    self._check_new(entry, stored, owners, erased)
                    for move in (one for one in entry.moves if one.private_to is not None):
                        spaces.admit(self.actor, move.source, move.private_to, write=self.write)
                    new += [entry] if self._is_first(entry) else []
                accepted.append(entry)
            except AlembicError as error:
                self.problems.add(problem(file.path, error, entry.line))
        self.counts["records"] += len(accepted)
        self.counts["new"] += len(new)
        if self.write:
            added = list(zip(storage.append([entry.draft for entry in new]), new, strict=True))
            for record, entry in added:
                events += _as_events(record, entry.history)
                if entry.anchors:
                    restore_anchors(record, entry.anchors)
                if entry.erased:
                    Erasure.objects.create(record=record, **dict(entry.erased))
            Event.objects.bulk_create(events)
            for last in {event.record_id: event for event in events}.values():
                storage.note_status(last.record, last.status)
            facts = {entry.draft.session: _session_facts(entry) for entry in new if entry.session}
            storage.describe_sessions(space, facts)
            spaces.restore_links(added, self.actor)
            stored |= {record.ident: record for record, _ in added}
            _restore_actions(space, accepted, stored, erased)
            self.shared += [entry for entry in accepted if entry.shared_from or entry.handed_over]
            for entry in accepted:
                self.bases += [((space, entry.draft.ident), (one.agent, one.id)) for one in entry.rests_on]
                if entry.cue_history:
                    sets.restore(stored[entry.draft.ident], entry.cue_history)
                if entry.evidence or entry.comments:
                    self._add_remarks(file, entry)

    def _add_remarks(self, file: File, entry: _Entry) -> None:
        stored = storage.find_stored(
            entry.draft.space, [entry.draft.ident, *(one.source for one in entry.evidence)]
        )
        record = stored[entry.draft.ident]
        for comment in () if record.is_erased else entry.comments:
            record.comments.get_or_create(**dict(comment))
        for one in entry.evidence:
            if (turn := stored.get(one.source)) and turn.text.startswith(one.quote, one.position):
                citations.add_evidence(record, turn, one.position, one.position + len(one.quote), one.model)
            elif not (turn and turn.is_erased):
                self.problems.add(
                    problem(file.path, "A quote under 'evidence' is not in its turn.", entry.line)
                )

    def _check_new(
        self,
        entry: _Entry,
        stored: dict[str, Record],
        owners: dict[str, str],
        erased: Erased,
    ) -> None:
        draft = entry.draft
        has_quotes = bool(draft.data.keys() & {"quote", "quotes"}) and draft.text != ERASED
        if has_quotes and entry.shared_from:
            original = spaces.find_original(entry, self.actor)
            logged = self._claims.get(hash((entry.shared_from.agent, entry.shared_from.id)))
            is_gone = original.is_erased if original else logged == _ERASED_CONTENT
            if not is_gone and _claim(draft) != (_claim(original) if original else logged):
                raise Invalid("Its quote can't be checked without the record that it was shared from.")
        elif has_quotes:
            check_quotes(draft, lambda quote: self._find_quoted(draft.space, quote, stored))
        was_kept = draft.session in self._erased_sessions and draft.origin != Origin.IMPORTED
        if erased.covers(draft.session, draft.source_key) and draft.text != ERASED and not was_kept:
            raise Conflict("This turn or its session was erased, so it stays out.")
        if draft.source_key and (owner := owners.setdefault(draft.source_key, draft.ident)) != draft.ident:
            raise Conflict(f"This turn is already stored, with the id {quoted(owner)}.")

    def _find_quoted(self, space: str, quote: ClaimQuote, stored: dict[str, Record]) -> str | None:
        logged = self._quoted.get((space, quote["source"]))
        if logged and logged.erased:  # The claim was kept when its turn was erased.
            return quote["quote"]
        if (turn := stored.get(quote["source"])) and turn.store == Store.TRANSCRIPT:
            text = turn.text
            actions = read_actions([turn.pk]).get(turn.pk, []) if "action" in quote else []
        elif logged:
            text, actions = logged.draft.text, logged.actions
        else:
            return None
        if "action" in quote:
            return "".join(action.text for action in actions[quote["action"] :][:1])
        return text

    def _is_first(self, entry: _Entry) -> bool:
        """Note an entry, and return False if it repeats an earlier line of these logs."""
        draft = entry.draft
        key, content = hash((draft.space, draft.ident)), _content(draft)
        if key in self._accepted:
            if self._accepted[key] != content:
                raise Conflict(f"An earlier line gives the id {quoted(draft.ident)} to a different record.")
            return False
        self._accepted[key] = content
        if draft.store != Store.TRANSCRIPT:
            self._claims[key] = _claim(draft)
        if entry.erased and entry.session and entry.session.is_erased:
            self._erased_sessions.add(draft.session)
        if draft.store == Store.TRANSCRIPT and (draft.space, draft.ident) in self._quoted:
            self._quoted[draft.space, draft.ident] = entry
        return True


def _restore_actions(
    space: str, entries: Sequence[_Entry], stored: dict[str, Record], erased: Erased
) -> None:
    sessions: dict[str, dict[int, list[Action]]] = {}
    for entry in entries:
        turn = stored.get(entry.draft.ident)
        if not entry.actions or not turn:
            continue
        if turn.text != ERASED and not erased.covers(turn.session, turn.source_key):
            sessions.setdefault(turn.session, {})[turn.pk] = entry.actions
    add_actions(space, sessions.values())


def _content(record: Draft | Record) -> int:
    if record.text == ERASED:
        return _ERASED_CONTENT
    return hash((record.store, record.text, record.at, *(one["quote"] for one in quotes_of(record.data))))


def _claim(record: Draft | Record) -> int:
    """A digest of what a shared record has from its original, or from the one that it came to rest on."""
    if record.text == ERASED:
        return _ERASED_CONTENT
    return hash((plain_claim(record.text), *(one["quote"] for one in quotes_of(record.data))))


def _session_facts(entry: _Entry) -> dict[str, object]:
    facts = {key: value for key, value in entry.session or () if key in storage.SESSION_FACTS}
    facts["folder"] = entry.session.project if entry.session else ""
    return facts if entry.erased else facts | {"is_erased": False}


def _later_events(record: Record, entry: _Entry) -> list[Event]:
    if record.is_erased:  # An older log doesn't bring it back.
        return []
    if entry.erased:
        raise Conflict(
            f"Record {quoted(record.ident)} is erased in this log, but not here. An admin can erase it."
        )
    if not storage.says_the_same(record, entry.draft) or record.at != entry.draft.at:
        raise Conflict(f"A different record is stored with the id {quoted(record.ident)}. It was kept.")
    ours = [event.status for event in record.events.all()]
    if any(mine != theirs.status for mine, theirs in zip(ours, entry.history, strict=False)):
        raise Conflict(f"Record {quoted(record.ident)} has another history here, which was kept.")
    return _as_events(record, entry.history)[len(ours) :]


def _as_events(record: Record, history: Sequence[LoggedEvent]) -> list[Event]:
    return [
        Event(record=record, number=number, **{**dict(event), "successor": event.successor or ""})
        for number, event in enumerate(history)
    ]
