"""`alembic import`: histories, meetings, documents and skills."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer

from alembic_client.cli.documents import READERS, describe_documents, import_documents
from alembic_client.cli.options import (
    Group,
    Json,
    Model,
    Online,
    Retry,
    Server,
    Write,
    find_data_folder,
    open_store,
)
from alembic_client.cli.output import describe_problem, emit, emit_import, fail, note, progress_bar, table
from alembic_client.files.inputs import File
from alembic_client.histories import discovery
from alembic_client.histories.pipeline import OnSession, Selection, import_sessions
from alembic_client.histories.readers import FORMATS
from alembic_client.histories.report import SessionReport
from alembic_client.histories.selection import ProjectFilter
from alembic_client.installing import describe_server_only
from alembic_client.names import check_name
from alembic_client.text import counted

commands = Group()
HERMES_SKILLS = Path("~/.hermes/skills")
_SHOWN_SESSIONS = 20


@commands.command("import")
def import_(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", help="Files, folders, zips, or a git repository with checkpoints."),
    ] = None,
    skills: Annotated[
        bool, typer.Option("--skills", help=f"Import skills, by default from {HERMES_SKILLS}.")
    ] = False,
    docs: Annotated[
        bool,
        typer.Option(
            "--docs",
            help="Import CLAUDE.md, AGENTS.md, rule files, ADRs, agents' memory and pull requests' comments.",
        ),
    ] = False,
    format: Annotated[str | None, typer.Option(help=f"Accept only one of: {', '.join(FORMATS)}.")] = None,
    space: Annotated[
        str | None,
        typer.Option(
            "--space",
            "--agent",
            metavar="SPACE",
            help="Which space. With --server, your own private one. Otherwise team, until there are several people.",
        ),
    ] = None,
    write: Write = False,
    follow_symlinks: Annotated[
        bool, typer.Option("--follow-symlinks", help="Follow symbolic links.")
    ] = False,
    project: Annotated[
        list[str] | None,
        typer.Option(metavar="P", help="Take only sessions under this folder, or in this project."),
    ] = None,
    exclude_project: Annotated[list[str] | None, typer.Option(metavar="P", help="Leave those out.")] = None,
    actions: Annotated[bool, typer.Option(help="Keep the assistant's commands and other actions.")] = True,
    server: Server = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep following the files. Needs --write.")] = False,
    distill: Annotated[
        bool, typer.Option("--distill", help="Also distil the sessions. Needs --online.")
    ] = False,
    online: Online = False,
    model: Model = None,
    retry: Retry = False,
    as_json: Json = False,
) -> None:
    """Import session histories, meetings, documents or skills."""
    if docs and (skills or format or watch or distill or project or exclude_project):
        raise typer.BadParameter(
            "It can't go with --skills, --format, --watch, --distill or a choice of projects.",
            param_hint="--docs",
        )
    if distill and not online:
        fail(
            "--distill needs --online. Without both, a preview with --model shows the requests and their cost."
        )
    if online and not distill:
        raise typer.BadParameter("It has a meaning here only with --distill.", param_hint="--online")
    if (server or watch) and (distill or skills):
        raise typer.BadParameter("--server and --watch only import history, without --distill or --skills.")
    if watch and not write:
        fail("--watch needs --write. Leave both out for a preview.")
    folder = None if server else find_data_folder(context)
    if (skills or distill) and not folder:
        fail(describe_server_only("--skills" if skills else "--distill"))
    if skills and folder:
        folder.prepare()
        return _emit_skills(folder.import_skills(paths or [HERMES_SKILLS], write, follow_symlinks), as_json)
    if not paths:
        raise typer.BadParameter(
            f"Name a file or a folder of {'documents' if docs else 'history'} to import.", param_hint="PATH"
        )
    if format and format.lower() not in FORMATS:
        raise typer.BadParameter(f"{format!r} is not one of {', '.join(FORMATS)}.", param_hint="--format")

    def list_files(paths: list[Path]) -> list[File]:
        return [
            file
            for path in paths
            for file in discovery.list_files(path, format, follow_symlinks=follow_symlinks)
        ]

    selection = Selection(
        format, projects=ProjectFilter(project or (), exclude_project or ()), is_local=True, actions=actions
    )
    named = "" if space is None else check_name(space, field="agent")
    store = open_store(context, server)
    if docs:
        found = import_documents(paths, store, named, write, follow_symlinks=follow_symlinks)
        has_failed = bool(found["errors"]) and not found["documents"]
        return emit_import(as_json, found, describe_documents(found), failed=has_failed)
    files = list_files(paths)
    if watch:
        if folder:
            where = folder.find_history_space(named)[0]
        else:
            where = f"{named or 'your private space'} on {urlsplit(store.address).hostname}"
        taken = selection.projects.describe()
        note(f"Watching {', '.join(map(str, paths))} for {taken}, to save for {where}. Ctrl+C stops it.")
        return _watch(
            paths,
            lambda present: discovery.list_likely(list_files(present), format),
            # The default space is asked for each time, since a second person may come during a watch.
            lambda files: import_sessions(files, store.open_destination(named, write), selection),
            as_json,
        )

    def load(on_session: OnSession | None) -> SessionReport:
        with progress_bar() as progress:
            return import_sessions(
                files,
                store.open_destination(named, write),
                selection,
                progress=progress,
                on_session=on_session,
            )

    distilling = error = ""
    if folder and distill:
        report, distilling, error = folder.import_and_distill(load, model, retry)
    elif folder and not write:
        report, distilling = folder.preview_import(load, named, model)
    else:
        report = {**load(None), "distillation": None}
    failed = bool(report["errors"]) and not report["sessions"]
    emit_import(as_json, report, f"{_describe(report)}\n{distilling}", failed=failed)
    if folder and report["written"] and report["new"]:
        folder.offer_merges()
    return fail(error) if error else None


def _watch(
    paths: list[Path],
    list_files: Callable[[list[Path]], list[File]],
    load: Callable[[list[File]], SessionReport],
    as_json: bool,
) -> None:
    from alembic_client.watch import watch

    told: set[str] = set()
    for news in watch(paths, list_files, load):
        if isinstance(news, Exception):
            note(f"{news} Nothing is lost.")
            continue
        left_out = (f"Leaving out sessions in {project}." for project in news["left_out_projects"])
        for line in sorted({*map(describe_problem, news["problems"]), *left_out} - told):
            told.add(line)
            note(line)
        if news["new"]:
            emit(
                as_json,
                news,
                f"Saved {counted(news['new'], 'new turn')} for {news['agent']}."
                + READERS.get(news["private"], ""),
            )


def _describe(report: Mapping[str, Any]) -> str:
    shown = sorted(report["listing"], key=lambda one: not one["new"])[:_SHOWN_SESSIONS]
    rows = [(one["at"][:10], one["source"], one["turns"], one["new"], one["title"]) for one in shown]
    lines = [table(("Date", "Source", "Turns", "New", "Title"), rows)]
    if report["sessions"] > len(shown):
        lines.append(f"… and {report['sessions'] - len(shown):,} more.")
    written = report["written"]
    lines.append(
        f"\nRead {counted(report['turns'], 'turn')} in {counted(report['sessions'], 'session')}: "
        f"{report['new']:,} {'saved' if written else 'new'} for {report['agent']}, {report['known']:,} known."
        + READERS.get(report["private"], "")
    )
    if report["new_actions"]:
        lines.append(f"{'Saved' if written else 'Found'} {counted(report['new_actions'], 'new action')}.")
    if report["retracted"]:
        lines.append(
            f"This import {'retracted' if written else 'will retract'} "
            f"{counted(report['retracted'], 'stored turn')} that a program wrote or copied."
        )
    if masks := ", ".join(f"{kind} ({count})" for kind, count in report["masks"].items()):
        lines.append(f"Masked {counted(report['redacted'], 'secret')}: {masks}.")
    if projects := ", ".join(report["left_out_projects"]):
        lines.append(f"Left out by project: {counted(report['left_out'], 'session')}, in {projects}.")
    return "\n".join(lines)


def _emit_skills(report: Mapping[str, Any], as_json: bool) -> None:
    rows = [(skill["change"], skill["name"], skill["description"]) for skill in report["skills"]]
    totals = f"Found {counted(len(rows), 'skill')}: {report['new']} new, {report['updated']} updated."
    text = f"{table(('Change', 'Name', 'Description'), rows)}\n\n{totals}" + "".join(
        f"\nThe new version of {skill['name']} lacks: {', '.join(skill['removed_files'])}."
        for skill in report["skills"]
        if skill["removed_files"]
    )
    emit_import(as_json, report, text, failed=bool(report["problems"]) and not rows)
