"""Importing histories: survey the files, read them oldest first, and store what is new."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO

from django.utils import timezone

from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import AlembicError, Invalid
from foundation.core.progress import Progress, no_progress
from foundation.core.text import counted, quoted
from foundation.core.times import format_time
from foundation.files.inputs import File
from memory.core.records import DEFAULT_AGENT, ERASED, MAX_CHARACTERS
from sessions.core import sources
from sessions.core.entries import read_entries
from sessions.core.history import Entry, HistoryFormat
from sessions.core.preparing import ReadySession, prepare
from sessions.core.projects import ProjectFilter
from sessions.core.readers import parse_format
from sessions.core.sources import Source
from sessions.report import FileCount, SessionCount, SessionReport, summarise
from sessions.storing import Destination, StoredCount, Writer

# Raise this when a reader learns to find more, so that files which are already imported are read again.
READERS_VERSION = 1


def import_sessions(
    *,
    actor: Actor,
    files: Iterable[File],
    write: bool,
    agent: str = DEFAULT_AGENT,
    format: str | None = None,
    only: Collection[str] | None = None,
    skip: Collection[str] = (),
    projects: ProjectFilter | None = None,
    destination: Destination | None = None,
    progress: Progress = no_progress,
    is_example: bool = False,
    on_session: Callable[[ReadySession], None] | None = None,
) -> SessionReport:
    """`only` and `skip` choose sessions by id. `on_session` hears each one, even from a file that is known."""
    actor.require(Role.MEMBER, "import")
    writer = destination or Writer(agent=agent, author=actor.name, write=write, is_example=is_example)
    candidates = sources.find_candidates(files)
    if not candidates:
        raise Invalid("No history was found there: no .jsonl, .json, .zst or .zip file. Check the path.")
    chosen, skipped = None if only is None else set(only), set(skip)
    left_out: dict[str, str] = {}

    def is_chosen(session: ReadySession, folder: str) -> bool:
        if projects and not projects.allows(folder):
            left_out[session.id] = session.project or "no known folder"
            return False
        return session.id not in skipped and (chosen is None or session.id in chosen)

    run = _Import(writer, progress, on_session, is_chosen)
    # What is remembered of a file holds only for the whole of it.
    is_whole = chosen is None and not skipped and not projects
    readings = run.survey(
        candidates, parse_format(format) if format else None, remembers=is_whole and not on_session
    )
    for reading in sorted(readings, key=lambda reading: reading.source.order):
        run.read(reading)
    writer.flush()
    for reading in readings:
        reading.settle()
    if write and is_whole:
        writer.remember_files({one.digest: one.count.remember() for one in readings if one.is_complete})
    run.finish()
    return summarise(run.counts, agent=agent, written=write, left_out=list(left_out.values()))


@dataclass
class _Reading:
    source: Source
    digest: str
    count: FileCount
    outcomes: list[StoredCount] = field(default_factory=list)
    is_complete: bool = True

    def settle(self) -> None:
        for session, outcome in zip(self.count.sessions, self.outcomes, strict=True):
            session.new = outcome.new
            session.title = ERASED if outcome.stored_title == ERASED else session.title
        if changed := sum(outcome.changed for outcome in self.outcomes):
            self.count.warn(
                f"The text of {counted(changed, 'stored turn')} differs here. What was stored is kept."
            )
        if unsent := sum(outcome.unsent for outcome in self.outcomes):
            self.count.fail(f"It has {counted(unsent, 'turn')} too large to send. Upload the file instead.")
        if erased := sum(outcome.erased for outcome in self.outcomes):
            self.count.warn(f"An admin erased {counted(erased, 'turn')} of it, which stay out.")


class _Import:
    def __init__(
        self,
        writer: Destination,
        progress: Progress,
        on_session: Callable[[ReadySession], None] | None,
        is_chosen: Callable[[ReadySession, str], bool],
    ) -> None:
        self.writer, self.progress, self.on_session, self.is_chosen = writer, progress, on_session, is_chosen
        self.counts: list[FileCount] = []
        self._done = self._total = 0

    def survey(self, files: list[File], expected: HistoryFormat | None, *, remembers: bool) -> list[_Reading]:
        """Find each file's format. One whose bytes were imported before is counted from memory."""
        remembered = self.writer.recall_files() if remembers else {}
        readings = []
        for done, file in enumerate(files):
            self.progress(done, len(files), f"Looking at {file.name}")
            count = FileCount(file.path)
            try:
                if file.skipped:
                    raise Invalid(file.skipped)
                digest = f"{READERS_VERSION}:{sources.digest_file(file)}"
                if (kept := remembered.get(digest)) and (expected is None or kept["format"] == expected.name):
                    count = FileCount.recall(file.path, kept)
                elif source := sources.identify(file):
                    if expected not in (None, source.format):
                        raise Invalid(
                            f"It is a history from {source.format.label}, not the format that was asked for."
                        )
                    count.format = source.format.name
                    readings.append(_Reading(source, digest, count))
                    self._total += file.size
            except (AlembicError, OSError) as error:
                count.fail(error)
            self.counts.append(count)
        return readings

    def read(self, reading: _Reading) -> None:
        count, now, has_messages, has_turns = reading.count, timezone.now(), False, False
        for history in reading.source.format.read(self._entries(reading)):
            has_messages |= history.messages > 0
            has_turns |= bool(history.turns or history.inherited)
            count.skipped += max(history.messages - len(history.turns), 0)
            if history.unread and history.turns:
                count.warn(
                    f"It has {counted(history.unread, 'text block')} of an unknown type, which were not read."
                )
            if history.inherited:
                count.parents[history.parent] = history.inherited
            if history.turns and self.is_chosen(
                session := prepare(history, count.format or "", now), history.project
            ):
                self._take(reading, session)
        if has_messages and not has_turns:
            count.warn(
                "It holds messages, but none is a turn that can be read. If it should, its format has changed."
            )
        self._done += reading.source.file.size

    def finish(self) -> None:
        """Add what depends on the store as it is now, and so can't be remembered with a file."""
        listed = [session for count in self.counts for session in count.sessions]
        parents = [parent for count in self.counts for parent in count.parents]
        stored = self.writer.find_titles([one.id for one in listed if not one.title] + parents)
        for session in listed:
            session.title = session.title or stored.get(session.id, "")
        present = {*stored, *(session.id for session in listed)}
        for count in self.counts:
            for parent in count.parents.keys() - present:
                turns = counted(count.parents[parent], "turn")
                count.warn(
                    f"It is a fork, and {turns} belong to its parent {quoted(parent)}. Import that file too."
                )

    def _entries(self, reading: _Reading) -> Iterator[Entry]:
        """Ends early at a fault that costs the rest of the file, so that what came before it is kept."""
        file = reading.source.file
        try:
            with sources.open_unpacked(file) as stream:
                for number, entry in enumerate(read_entries(stream, reading.count.fail)):
                    if number % 64 == 0:
                        self._report(file, stream)
                    yield entry
        except (AlembicError, OSError) as error:
            reading.count.fail(error)
            reading.is_complete = False

    def _report(self, file: File, stream: IO[bytes]) -> None:
        self.progress(self._done + min(stream.tell(), file.size), self._total, f"Reading {file.name}")

    def _take(self, reading: _Reading, session: ReadySession) -> None:
        count = reading.count
        if session.held_back:
            count.held_back += session.held_back
            reading.is_complete = False
            count.warn(
                "Its last reply may be unfinished, so it was held back. Import it again in ten minutes."
            )
        if session.too_long:
            count.fail(
                f"It has {counted(session.too_long, 'turn')} of over {MAX_CHARACTERS:,} characters, left out."
            )
        if session.turns:
            at, title = format_time(session.turns[0].at), session.title or session.opening
            count.sessions.append(
                SessionCount(session.id, at, len(session.turns), session.masks.total(), title)
            )
            count.masks += session.masks
            reading.outcomes.append(self.writer.add(session))
            if self.on_session:
                self.on_session(session)
