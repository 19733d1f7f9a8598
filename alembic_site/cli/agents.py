"""The commands that bring memory back to a coding agent."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlencode

import typer

from alembic_site.cli import employees
from alembic_site.cli.options import Group, Json, Project, Server
from alembic_site.cli.output import emit
from alembic_site.cli.projects import name_folder, name_project
from coding_agents.block import put_block
from coding_agents.serving import memory_block
from foundation.accounts.actors import COMMAND_LINE
from foundation.files.exports import Output, write_folder
from sessions.core.repositories import read_repository

commands = Group()


@commands.command()
def mcp(
    employee: Annotated[str, typer.Option(metavar="ID", help="Read only what this employee binds.")] = "",
    server: Server = None,
    project: Annotated[
        str, typer.Option(metavar="P", help="Default: that of the working folder. * is for all.")
    ] = "",
) -> None:
    """Serve the team's memory and skills to a coding agent over stdio."""
    from coding_agents import mcp_server
    from coding_agents.remote import Remote

    has_store, here = not server, read_repository(str(Path.cwd()))
    name = (
        name_project(project.strip("*"), has_store=has_store)
        if project
        else name_folder(str(Path.cwd()), has_store=has_store)
    )
    mcp_server.serve_stdio(
        mcp_server.remote(Remote(server), employee, name, here.root if here and not project else "")
        if server
        else mcp_server.local(COMMAND_LINE, employee, name)
    )


@employees.commands.command()
def memory(
    slug: employees.Slug,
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
    name = name_project(project, has_store=not server)
    if server:
        from coding_agents.remote import Remote

        query = urlencode({"project": name, "private": private})
        block = Remote(server).call("GET", f"/employees/{quote(slug, safe='')}/memory-block?{query}")["block"]
    else:
        block = memory_block(COMMAND_LINE, slug, name, private)
    if to:
        target = to.expanduser().resolve()  # CLAUDE.md is often a link to AGENTS.md, and should stay one.
        write_folder(
            [Output(target.name, [put_block(target.read_bytes() if target.exists() else b"", block)])],
            target.parent,
        )
    emit(as_json, {"block": block}, f"Wrote the block in {to}." if to else block)
