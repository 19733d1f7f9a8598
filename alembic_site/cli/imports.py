from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer

from alembic_client.files.inputs import File, walk
from alembic_client.histories import discovery
from alembic_client.histories.destination import Destination
from alembic_client.histories.masking import MaskedSession
from alembic_client.histories.pipeline import OnSession, Selection, import_sessions
from alembic_client.histories.readers import FORMATS
from alembic_client.histories.report import SessionReport
from alembic_client.histories.selection import ProjectFilter
from alembic_client.names import check_name
from alembic_client.text import counted
from alembic_site.cli import distilling
from alembic_site.cli.distilling import Model, Online, Retry, describe_plan, describe_result
from alembic_site.cli.options import Group, Json, Server, Write
from alembic_site.cli.output import describe_problem, emit, emit_import, fail, note, progress_bar, table
from distillation.plan import choose_model
from distillation.previews import ImportPlan
from distillation.turns import read_turns
from foundation.accounts.actors import COMMAND_LINE
from foundation.gateway.prices import require_tariff
from foundation.gateway.provider import check_provider
from memory.spaces.services import name_history_space
from sessions.writer import Writer
from skills.core.discovery import list_folder
from skills.transfer import import_skills

commands = Group()
HERMES_SKILLS = Path("~/.hermes/skills")
_SHOWN_SESSIONS = 20
_SHOWN_REQUESTS = 1000
_READERS: dict[bool | None, str] = {
    True: " That space is private.",
    False: " Everyone who is signed in can read that space.",
}


@commands.command("import")
def import_(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Files, folders or zips.")
    ] = None,
    skills: Annotated[
        bool, typer.Option("--skills", help=f"Import skills, by default from {HERMES_SKILLS}.")
    ] = False,
    format: Annotated[str | None, typer.Option(help=f"Accept only one of: {', '.join(FORMATS)}.")] = None,
    space: Annotated[
        str | None,
        typer.Option(
            "--agent",
            "--space",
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
    """Import session histories, meetings or skills."""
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
    if skills:
        return _import_skills(paths or [HERMES_SKILLS], write, follow_symlinks, as_json)
    if not paths:
        raise typer.BadParameter("Name a file or a folder of history to import.", param_hint="PATH")
    if format and format.lower() not in FORMATS:
        raise typer.BadParameter(f"{format!r} is not one of {', '.join(FORMATS)}.", param_hint="--format")

    def list_files(paths: list[Path]) -> list[File]:
        return [
            file
            for path in paths
            for file in walk(path, follow_symlinks=follow_symlinks, prune=discovery.is_closed)
        ]

    selection = Selection(
        format, projects=ProjectFilter(project or (), exclude_project or ()), is_local=True, actions=actions
    )
    named = "" if space is None else check_name(space, field="agent")
    space = named if server else name_history_space(COMMAND_LINE, named)
    new_destination, files = _destinations(server, named, write), list_files(paths)
    if watch:
        where = f"{space or 'your private space'} on {urlsplit(server).hostname}" if server else space
        taken = selection.projects.describe()
        note(f"Watching {', '.join(map(str, paths))} for {taken}, to save for {where}. Ctrl+C stops it.")
        return _watch(
            paths,
            lambda present: discovery.list_likely(list_files(present), format),
            lambda files: import_sessions(files, new_destination(), selection),
            as_json,
        )

    def load(on_session: OnSession | None) -> SessionReport:
        with progress_bar() as progress:
            return import_sessions(
                files, new_destination(), selection, progress=progress, on_session=on_session
            )

    if distill:
        return _import_and_distill(load, choose_model(model), retry, as_json)
    plan = None if write or server else ImportPlan.of(COMMAND_LINE, space, model, range(_SHOWN_REQUESTS))
    report = {**load(plan.add if plan else None), "distillation": plan and plan.out()}
    text = _describe(report) + (f"\n{describe_plan(plan.out())}" if plan else "")
    return emit_import(as_json, report, text, failed=_failed(report))


def _destinations(server: str | None, named: str, write: bool) -> Callable[[], Destination]:
    if not server:  # The default is asked for each time, since a second person may come during a watch.
        return lambda: Writer(actor=COMMAND_LINE, space=name_history_space(COMMAND_LINE, named), write=write)
    from alembic_client.remote import Remote  # The HTTP client is slow to import.
    from alembic_client.upload import Sender

    return partial(Sender, Remote(server), space=named, write=write)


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
                + _READERS.get(news["private"], ""),
            )


def _import_and_distill(
    load: Callable[[OnSession], SessionReport], model: str, retry: bool, as_json: bool
) -> None:
    check_provider(model)
    require_tariff(model)
    read: list[MaskedSession] = []
    report = load(read.append)
    transcripts = [read_turns(report["agent"], session) for session in read]
    result, error = distilling.distill(lambda: transcripts, model=model, write=report["written"], retry=retry)
    text = _describe(report) + (f"\n\n{describe_result(result)}" if result else "")
    emit_import(as_json, {**report, "distilled": result}, text, failed=_failed(report))
    if error:
        fail(error)


def _failed(report: Mapping[str, Any]) -> bool:
    return bool(report["errors"]) and not report["sessions"]


def _describe(report: Mapping[str, Any]) -> str:
    shown = sorted(report["listing"], key=lambda one: not one["new"])[:_SHOWN_SESSIONS]
    rows = [(one["at"][:10], one["source"], one["turns"], one["new"], one["title"]) for one in shown]
    more = f"\n… and {report['sessions'] - len(shown):,} more." if report["sessions"] > len(shown) else ""
    masks = ", ".join(f"{kind} ({count})" for kind, count in report["masks"].items())
    projects = ", ".join(report["left_out_projects"])
    left_out = f"\nLeft out by project: {counted(report['left_out'], 'session')}, in {projects}." * bool(
        projects
    )
    retracted = (
        f"\nThis import {'retracted' if report['written'] else 'will retract'} "
        f"{counted(report['retracted'], 'stored turn')} that a program wrote or copied."
    )
    return (
        f"{table(('Date', 'Source', 'Turns', 'New', 'Title'), rows)}{more}\n\n"
        f"Read {counted(report['turns'], 'turn')} in {counted(report['sessions'], 'session')}: "
        f"{report['new']:,} {'saved' if report['written'] else 'new'} for {report['agent']}, {report['known']:,} known."
        + _READERS.get(report["private"], "")
        + f"\n{'Saved' if report['written'] else 'Found'} {counted(report['new_actions'], 'new action')}."
        * bool(report["new_actions"])
        + retracted * bool(report["retracted"])
        + (f"\nMasked {counted(report['redacted'], 'secret')}: {masks}." if masks else "")
        + left_out
    )


def _import_skills(paths: list[Path], write: bool, follow_symlinks: bool, as_json: bool) -> None:
    files = [file for path in paths for file in list_folder(path, follow_symlinks=follow_symlinks)]
    report = import_skills(actor=COMMAND_LINE, files=files, write=write)
    rows = [(skill["change"], skill["name"], skill["description"]) for skill in report["skills"]]
    totals = f"Found {counted(len(rows), 'skill')}: {report['new']} new, {report['updated']} updated."
    text = f"{table(('Change', 'Name', 'Description'), rows)}\n\n{totals}" + "".join(
        f"\nThe new version of {skill['name']} lacks: {', '.join(skill['removed_files'])}."
        for skill in report["skills"]
        if skill["removed_files"]
    )
    emit_import(as_json, report, text, failed=bool(report["problems"]) and not rows)
