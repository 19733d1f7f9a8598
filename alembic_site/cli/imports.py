from pathlib import Path
from typing import Annotated

import typer

from alembic_site.cli.options import Agent, Group, Json, Write
from alembic_site.cli.output import emit_import, progress_bar, table
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.files import walk
from foundation.core.text import counted
from sessions.core import sources
from sessions.core.readers import FORMATS
from sessions.importing import DEFAULT_AGENT, import_sessions
from sessions.report import SessionReport
from skills.core.discovery import list_folder
from skills.transfer import import_skills

commands = Group()
HERMES_SKILLS = Path("~/.hermes/skills")
_SHOWN_SESSIONS = 20


@commands.command("import")
def import_(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Files, folders or zips.")
    ] = None,
    skills: Annotated[
        bool, typer.Option("--skills", help=f"Import skills, by default from {HERMES_SKILLS}.")
    ] = False,
    format: Annotated[str | None, typer.Option(help=f"Accept only one of: {', '.join(FORMATS)}.")] = None,
    agent: Agent = DEFAULT_AGENT,
    write: Write = False,
    follow_symlinks: Annotated[
        bool, typer.Option("--follow-symlinks", help="Follow symbolic links.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Import session histories, or skills."""
    if skills:
        return _import_skills(paths or [HERMES_SKILLS], write, follow_symlinks, as_json)
    if not paths:
        raise typer.BadParameter("Name a file or a folder of history to import.", param_hint="PATH")
    if format and format.lower() not in FORMATS:
        raise typer.BadParameter(f"{format!r} is not one of {', '.join(FORMATS)}.", param_hint="--format")
    files = [
        file
        for path in paths
        for file in walk(path, follow_symlinks=follow_symlinks, prune=sources.is_closed)
    ]
    with progress_bar() as progress:
        report = import_sessions(
            actor=COMMAND_LINE, files=files, write=write, agent=agent, format=format, progress=progress
        )
    return emit_import(
        as_json, report, _describe(report), failed=bool(report["errors"]) and not report["sessions"]
    )


def _describe(report: SessionReport) -> str:
    shown = sorted(report["listing"], key=lambda one: not one["new"])[:_SHOWN_SESSIONS]
    rows = [(one["at"][:10], one["source"], one["turns"], one["new"], one["title"]) for one in shown]
    more = f"\n… and {report['sessions'] - len(shown):,} more." if report["sessions"] > len(shown) else ""
    masks = ", ".join(f"{kind} ({count})" for kind, count in report["masks"].items())
    return (
        f"{table(('Date', 'Source', 'Turns', 'New', 'Title'), rows)}{more}\n\n"
        f"Read {counted(report['turns'], 'turn')} in {counted(report['sessions'], 'session')}: "
        f"{report['new']:,} {'saved' if report['written'] else 'new'} for {report['agent']}, {report['known']:,} known."
        + (f"\nMasked {counted(report['redacted'], 'secret')}: {masks}." if masks else "")
    )


def _import_skills(paths: list[Path], write: bool, follow_symlinks: bool, as_json: bool) -> None:
    files = [file for path in paths for file in list_folder(path, follow_symlinks=follow_symlinks)]
    report = import_skills(actor=COMMAND_LINE, files=files, write=write)
    rows = [(skill["change"], skill["name"], skill["description"]) for skill in report["skills"]]
    totals = f"Found {counted(len(rows), 'skill')}: {report['new']} new, {report['updated']} updated."
    text = f"{table(('Change', 'Name', 'Description'), rows)}\n\n{totals}"
    emit_import(as_json, report, text, failed=bool(report["problems"]) and not rows)
