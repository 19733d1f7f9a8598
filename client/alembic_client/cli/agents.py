"""The commands that bring memory back to a coding agent."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from alembic_client.agents_md import put_block
from alembic_client.cli.options import Employee, Group, Json, Project, Server, open_store
from alembic_client.cli.output import emit
from alembic_client.errors import Conflict
from alembic_client.files.exports import Output, write_folder
from alembic_client.places import find_checkout, find_place
from alembic_client.projects import UNKNOWN_PROJECT
from alembic_client.store import Store, sync_mirror
from alembic_client.sync import Mirror
from alembic_client.text import counted

commands = Group()
employee_commands = Group("Write an employee's memory into a file.")
To = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Such as AGENTS.md. Only the block is replaced.")
]
_SECONDS_FOR_A_SERVER = 8
"""Less than a coding agent waits for its list of tools."""
Private = Annotated[bool, typer.Option("--private", help="Also private spaces. Don't commit such a file.")]


@commands.command()
def mcp(
    context: typer.Context,
    employee: Employee = "",
    server: Server = None,
    project: Annotated[
        str, typer.Option(metavar="P", help="Default: that of the working folder. * is for all.")
    ] = "",
) -> None:
    """Serve the team's memory and skills to a coding agent over stdio."""
    from alembic_client.distilling import tools
    from alembic_client.mcp import serve_stdio  # Slow to import.

    store, here = open_store(context, server), str(Path.cwd())
    name = store.name_project(project.strip("*")) if project else store.name_folder(here)
    is_secret = bool(store.address and name and not project)

    def run(tool: str, given: object) -> Any:
        if tool in tools.NAMES:
            return tools.run_tool(store, tool, given)
        asked_in = _find_known_name(store, employee, here) if is_secret else name
        return store.run_tool(employee, tool, given, project=asked_in)

    listed = _ask_for_tools(store, employee)

    def list_tools() -> list[dict[str, Any]]:
        deadline = time.monotonic() + _SECONDS_FOR_A_SERVER
        while not listed:
            if time.monotonic() > deadline:
                raise Conflict("The team's server can't be reached. Try again later.")
            time.sleep(0.5)
            listed[:] = _ask_for_tools(store, employee)
        return [*listed, *([] if employee else tools.TOOLS)]

    serve_stdio(list_tools, run)


def _ask_for_tools(store: Store, employee: str) -> list[dict[str, Any]]:
    """Return a store's tools. For a server that is down, return those that it had last, if it was ever asked."""
    if not store.address:
        return store.list_tools(employee)
    from alembic_client.remote import Unreachable

    copy = Mirror(store.address, employee).copy
    with suppress(Unreachable):
        copy.write_meta(tools=store.list_tools(employee))
    return list(copy.read_meta("tools", []))


def _find_known_name(store: Store, employee: str, folder: str) -> str:
    """Return the server's own name for a folder's project, so that it learns of no other repository."""
    mirror = sync_mirror(store, employee)
    keys = find_place(mirror, find_checkout(mirror, folder), folder).projects
    names = {one["key"]: one["name"] for one in mirror.copy.read_meta("projects", [])}
    return next((names[key] for key in keys if key in names), UNKNOWN_PROJECT)


@commands.command()
def sync(
    context: typer.Context, employee: Employee = "", server: Server = None, as_json: Json = False
) -> None:
    """Bring this machine's copy of the records up to date, and report how they were used. Hooks do this too."""
    records = sync_mirror(open_store(context, server), employee, counts=True).copy.count()
    emit(as_json, {"records": records}, f"This machine's copy holds {counted(records, 'record')}.")


@employee_commands.command()
def memory(
    context: typer.Context,
    slug: Annotated[str, typer.Argument(metavar="ID")],
    to: To = None,
    project: Project = "",
    private: Private = False,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Print an employee's approved memory as a marked block, or write it into a file."""
    agents_md(context, to, project, slug, private, server, as_json)


@commands.command("agents-md")
def agents_md(
    context: typer.Context,
    to: To = None,
    project: Project = "",
    employee: Employee = "",
    private: Private = False,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Print the team's approved memory as a marked block for AGENTS.md, or write it into a file."""
    store = open_store(context, server)
    block = store.render_block(employee, store.name_project(project), private)
    if to:
        target = to.expanduser().resolve()  # CLAUDE.md is often a link to AGENTS.md, and should stay one.
        write_folder(
            [Output(target.name, [put_block(target.read_bytes() if target.exists() else b"", block)])],
            target.parent,
        )
    emit(as_json, {"block": block}, f"Wrote the block in {to}." if to else block)
