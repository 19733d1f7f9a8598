"""The commands that bring memory back to a coding agent."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from alembic_client.agents_md import put_block
from alembic_client.cli.options import Employee, Group, Json, Project, Server, open_store
from alembic_client.cli.output import emit
from alembic_client.files.exports import Output, write_folder
from alembic_client.histories.repositories import read_repository
from alembic_client.store import sync_mirror
from alembic_client.text import counted

commands = Group()
employee_commands = Group("Write an employee's memory into a file.")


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
    from alembic_client.mcp import serve_stdio  # Slow to import.

    store, here = open_store(context, server), str(Path.cwd())
    if project:
        name, folder = store.name_project(project.strip("*")), ""
    else:
        repository = read_repository(here)
        name, folder = store.name_folder(here), repository.root if repository else ""
    serve_stdio(store.list_tools(employee), partial(store.run_tool, employee, project=name, folder=folder))


@commands.command()
def sync(
    context: typer.Context, employee: Employee = "", server: Server = None, as_json: Json = False
) -> None:
    """Bring this machine's copy of the records up to date, and report how they were used. Hooks do this too."""
    records = sync_mirror(open_store(context, server), employee).copy.count()
    emit(as_json, {"records": records}, f"This machine's copy holds {counted(records, 'record')}.")


@employee_commands.command()
def memory(
    context: typer.Context,
    slug: Annotated[str, typer.Argument(metavar="ID")],
    to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Such as AGENTS.md. Only the block is replaced.")
    ] = None,
    project: Project = "",
    private: Annotated[
        bool, typer.Option("--private", help="Also private spaces. Don't commit such a file.")
    ] = False,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Print an employee's approved memory as a marked block, or write it into a file."""
    store = open_store(context, server)
    block = store.render_block(slug, store.name_project(project), private)
    if to:
        target = to.expanduser().resolve()  # CLAUDE.md is often a link to AGENTS.md, and should stay one.
        write_folder(
            [Output(target.name, [put_block(target.read_bytes() if target.exists() else b"", block)])],
            target.parent,
        )
    emit(as_json, {"block": block}, f"Wrote the block in {to}." if to else block)
