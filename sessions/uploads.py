"""The job that imports uploaded history, or previews it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.fields.json import KT
from more_itertools import map_reduce

from alembic_client.documents.finding import find_documents, is_personal
from alembic_client.files.inputs import File
from alembic_client.histories.pipeline import OnSession, Selection, import_sessions
from alembic_client.histories.report import SessionReport
from alembic_client.names import DEFAULT_SPACE, ERASED
from alembic_client.progress import Progress, no_progress
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.db import any_of
from foundation.jobs.kinds import Payload, Results
from foundation.jobs.lease import Lease
from foundation.jobs.models import Job
from foundation.jobs.services import list_jobs
from foundation.uploads.storage import list_files
from memory import access
from memory.projects.services import set_session_project
from memory.storage import find_sessions
from sessions.local.services import list_found_files
from sessions.writer import Writer


class ImportOptions(Payload):
    agent: str = DEFAULT_SPACE
    format: str | None = None
    only: set[str] | None = None
    skip: set[str] = set()
    actions: bool = True
    documents: bool = False
    project: str = ""
    """For what has none of its own, since an uploaded document doesn't say which repository it is from."""
    model: str | None = None
    """For whoever prices a preview. The import ignores it."""
    found: list[str] = []
    """Formats to read from their usual places on this machine, in place of an upload."""
    previewed: set[str] | None = None
    """The sessions that were there at the preview. One that began since then has been seen by nobody."""


class SessionImport(Payload):
    write: bool
    options: ImportOptions

    def run(
        self,
        actor: Actor,
        files: Iterable[File],
        on_session: OnSession | None,
        progress: Progress = no_progress,
    ) -> SessionReport:
        writer = Writer(actor=actor, space=self.options.agent, write=self.write)
        selection = Selection(
            self.options.format,
            self.options.only,
            self.options.skip,
            actions=self.options.actions,
            documents=self.options.documents,
        )
        if self.options.found:
            files = list_found_files(actor, self.options.found)
            only = self.options.previewed if selection.only is None else selection.only
            selection = replace(selection, only=only, is_local=True)
        if self.options.documents:
            files = self._choose_documents(files)
        report = import_sessions(files, writer, selection, progress=progress, on_session=on_session)
        if self.write and self.options.project:
            for session in find_sessions(
                self.options.agent, {one["id"] for one in report["listing"]}
            ).values():
                if session.project_id is None and not session.is_erased:
                    set_session_project(actor=actor, session=session, project=self.options.project)
        return report

    def _choose_documents(self, files: Iterable[File]) -> Iterator[File]:
        """Keep personal documents out of an open space, and tell apart two projects' folders of one name."""
        is_private = self.options.agent in access.private_spaces()
        for file, _ in find_documents(files):
            if is_personal(file) and not is_private:
                continue
            home, *rest = file.parts
            if self.options.project and rest and not home.startswith("."):
                home = f"{self.options.project}/{home}"
            yield replace(file, parts=(home, *rest))


def import_upload(lease: Lease, upload: SessionImport, on_session: OnSession | None) -> SessionReport:
    report = upload.run(lease.job.actor, list_files(lease.job.upload), on_session, lease.report)
    for listed in report["listing"] if upload.write else ():  # The sessions have their titles now.
        listed["title"] = ERASED if listed["title"] == ERASED else ""
    return report


def name_previewed(upload: SessionImport, report: SessionReport) -> dict[str, list[str]]:
    """Name the previewed sessions, since files grow. The import gets these `versions` as `previewed`."""
    is_whole = upload.options.found and not upload.write and len(report["listing"]) == report["sessions"]
    return {"versions": [one["id"] for one in report["listing"]]} if is_whole else {}


def fill_titles(results: Results) -> Results:
    written = [(key, report) for key, report in results.items() if report["written"]]
    whole = {}
    for space, reports in map_reduce(written, lambda pair: pair[1]["agent"]).items():
        stored = find_sessions(space, {one["id"] for _, report in reports for one in report["listing"]})
        titles = {ident: {"title": session.title} for ident, session in stored.items()}
        for key, report in reports:
            whole[key] = {**report, "listing": [one | titles.get(one["id"], {}) for one in report["listing"]]}
    return whole


def list_hidden(actor: Actor) -> "QuerySet[Job, Any]":
    if not (closed := access.closed_spaces(actor)):
        return Job.objects.none()
    return (
        list_jobs(COMMAND_LINE)
        .alias(space=KT("params__options__agent"), job=F("pk"))
        .filter(space__in=any_of(closed))
    )
