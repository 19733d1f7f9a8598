"""An import from top to bottom: find, read, mask, locate, store, report."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from alembic_client.ahead import can_run_ahead, run_ahead
from alembic_client.documents.finding import are_documents
from alembic_client.files.inputs import File
from alembic_client.histories.destination import Destination
from alembic_client.histories.discovery import find_document_sources, find_sources
from alembic_client.histories.locating import Locator
from alembic_client.histories.masking import MaskedSession, mask_session
from alembic_client.histories.reading import Source, read_source
from alembic_client.histories.report import (
    FileCount,
    SessionReport,
    add_stored_facts,
    summarise,
    warn_of_retention,
)
from alembic_client.histories.selection import ProjectFilter
from alembic_client.progress import Progress, no_progress
from alembic_client.projects import main_folder

READ_AHEAD_FROM = 32 * 2**20
OnSession = Callable[[MaskedSession], None]


@dataclass(frozen=True)
class Selection:
    """Which of the files' sessions to take. `only` and `skip` hold their ids."""

    format: str | None = None
    only: Collection[str] | None = None
    skip: Collection[str] = ()
    projects: ProjectFilter = field(default_factory=ProjectFilter)
    is_local: bool = False
    """The sessions' folders may be on this machine, as an upload's never are."""
    actions: bool = True
    may_fork: bool = True
    """A large import may read on a second core, which ends sooner and costs more CPU."""
    documents: bool = False
    """Take the documents among the files, in place of their histories."""

    @property
    def takes_whole_files(self) -> bool:
        """Say whether files are taken whole, since only then may they be remembered."""
        return self.only is None and not self.skip and not self.projects

    def names(self, ident: str) -> bool:
        return ident not in self.skip and (self.only is None or ident in self.only)


EVERYTHING = Selection()


def import_sessions(
    files: Iterable[File],
    destination: Destination,
    selection: Selection = EVERYTHING,
    *,
    progress: Progress = no_progress,
    on_session: OnSession | None = None,
) -> SessionReport:
    """Import the files, one session at a time. `on_session` hears each one, even from a file that is known."""
    earlier = destination.begin(skip_known=selection.takes_whole_files and not on_session)
    files = list(files)
    if selection.documents or (not selection.format and are_documents(files)):
        counts, sources = find_document_sources(files)
    else:
        counts, sources = find_sources(files, selection.format, earlier.files, progress)

    locator, left_out = Locator(earlier.folders, on_disk=selection.is_local), dict[str, str]()
    read = partial(_read_and_mask, sources, selection.actions)
    is_large = sum(source.file.size for source in sources) >= READ_AHEAD_FROM
    is_ahead = is_large and selection.is_local and selection.may_fork and can_run_ahead()
    for number, item in run_ahead(read, progress) if is_ahead else read(progress):
        source = sources[number]
        if isinstance(item, FileCount):
            source.count.take_remarks(item)
            continue
        session, folder, remote = item
        if (told := source.file.checkpoint) and told.repository:  # Its folder is on its author's machine.
            folder, remote = told.repository, told.remote
        session.repository = found = locator.locate(folder, remote, session.commit)
        if told and told.repository:
            session.repository = found._replace(root=main_folder(session.project))
        names = found.name, locator.known.names.get(found.name.casefold(), "")
        if selection.projects and not selection.projects.allows((folder, found.root), names):
            left_out[session.id] = session.project or "no known folder"
        elif selection.names(session.id):
            source.count.add(session, destination.add(session))
            if on_session and session.turns:
                on_session(session)
    destination.flush()

    for count in counts:
        count.note_what_stayed_out()
    titles = destination.finish(counts, locator, remember=selection.takes_whole_files and selection.actions)
    add_stored_facts(counts, titles)
    if destination.keep_days:
        warn_of_retention(counts, destination.keep_days)
    return summarise(
        counts,
        space=destination.space,
        written=destination.write,
        private=destination.is_private,
        left_out=list(left_out.values()),
    )


def _read_and_mask(
    sources: Sequence[Source], actions: bool, progress: Progress
) -> Iterator[tuple[int, tuple[MaskedSession, str, str] | FileCount]]:
    """Yield, by each source's number, its sessions with their folders and remotes, and then what was amiss in it."""
    done, total = 0, sum(source.file.size for source in sources)
    for number, source in enumerate(sources):

        def report(position: int, file: File = source.file, before: int = done) -> None:
            progress(before + min(position, file.size), total, f"Reading {file.name}")

        amiss = FileCount(source.file.path)
        for history in read_source(replace(source, count=amiss), report):
            session = mask_session(history, source.format.name, datetime.now(UTC), actions=actions)
            yield number, (session, history.project, history.remote)
        yield number, amiss
        done += source.file.size
