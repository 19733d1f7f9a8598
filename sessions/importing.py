"""An import from top to bottom: find, read, mask, locate, store, report."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from django.utils import timezone

from foundation.core.progress import Progress, no_progress
from foundation.files.inputs import File
from sessions.core.finding import find_sources
from sessions.core.locating import Locator
from sessions.core.masking import MaskedSession, mask_session
from sessions.core.projects import ProjectFilter
from sessions.core.reading import read_sources
from sessions.core.report import SessionReport, add_stored_facts, summarise
from sessions.destination import Destination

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

    @property
    def takes_whole_files(self) -> bool:
        """What is remembered of a file holds only for the whole of it."""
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
    """One session is held at a time. `on_session` hears each that is taken, even from a file that is known."""
    known = destination.recall_files() if selection.takes_whole_files and not on_session else {}
    counts, sources = find_sources(files, selection.format, known, progress)

    locator, left_out = Locator(destination.load_known(), on_disk=selection.is_local), dict[str, str]()
    for source, history in read_sources(sources, progress):
        session = mask_session(history, source.format.name, timezone.now(), actions=selection.actions)
        session.repository = found = locator.locate(history.project, history.remote)
        names = found.name, locator.known.names.get(found.name.casefold(), "")
        if selection.projects and not selection.projects.allows((history.project, found.root), names):
            left_out[session.id] = session.project or "no known folder"
        elif selection.names(session.id):
            source.count.add(session, destination.add(session))
            if on_session and session.turns:
                on_session(session)
    destination.flush()
    destination.settle_projects(
        (one.id for count in counts if not count.digest for one in count.sessions), locator
    )

    for count in counts:
        count.note_what_stayed_out()
    if destination.write and selection.takes_whole_files and selection.actions:
        destination.remember_files(
            {one.digest: one.remember() for one in counts if one.digest and one.is_complete}
        )
    add_stored_facts(counts, destination.find_titles)
    return summarise(
        counts,
        agent=destination.agent,
        written=destination.write,
        private=destination.is_private,
        left_out=list(left_out.values()),
    )
