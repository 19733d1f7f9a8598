from typing import Annotated

import typer

from alembic_client.cli.options import Agent, Json, Project
from alembic_client.cli.output import emit, table
from alembic_client.text import shorten
from alembic_site.cli.options import Group
from alembic_site.cli.projects import name_project
from foundation.accounts.actors import COMMAND_LINE
from memory.projects.services import get_project
from memory.queries import get_record
from memory.shapes import record_out
from operations.progress import clutter, services
from operations.progress.shapes import clutter_out

commands = Group()
clutter_commands = Group("Find and mend records that are overridden, repeated or never given.")


@commands.command()
def progress(project: Project = "", as_json: Json = False) -> None:
    """Count what memory did for coding agents in each of the last twelve weeks, and what waits."""
    chosen = get_project(name_project(project), COMMAND_LINE) if project else None
    found = services.measure_progress(COMMAND_LINE, chosen)
    waiting = [(one["agent"], one["sessions"], one["claims"], one["oldest"][:10]) for one in found["waiting"]]
    parts = [
        table(
            ("Week", "Stopped", "Dropped", "Fixes", "Reported", "Moved"),
            [tuple(one.values()) for one in found["weeks"]],
        ),
        table(("Space", "Sessions to distil", "Claims to review", "Since"), waiting, "Nothing waits."),
        *(f"A laptop of {one['person']}: {' '.join(one['remarks'])}" for one in found["laptops"]),
    ]
    emit(as_json, found, "\n\n".join(parts))


@clutter_commands.command("list")
def list_(project: Project = "", as_json: Json = False) -> None:
    """List the records that make memory larger and may not help."""
    found = clutter.list_clutter(COMMAND_LINE, name_project(project))
    entries = [
        f"{one.record.ident}  {one.record.space}  {one.kind}\n  {shorten(one.record.text, 300)}\n  {one.reason}"
        + (f" {shorten(one.kept.text, 300)}" if one.kept else "")
        for one in found
    ]
    emit(as_json, list(map(clutter_out, found)), "\n\n".join(entries) or "Nothing to tidy.")


@clutter_commands.command()
def mend(
    ident: Annotated[str, typer.Argument(metavar="ID")],
    kind: Annotated[clutter.Kind, typer.Argument(metavar="overridden|same|unused")],
    space: Agent,
    as_json: Json = False,
) -> None:
    """Take away its cues that stop calls, let its twin replace it, or retract it."""
    done = clutter.mend(actor=COMMAND_LINE, record=get_record(space, ident, COMMAND_LINE), kind=kind)
    emit(as_json, record_out(get_record(space, ident, COMMAND_LINE)), done)
