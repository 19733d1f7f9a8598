"""The commands that bring memory back to a coding agent."""

from pathlib import Path
from typing import Annotated

import typer

from alembic_client.histories.repositories import read_repository
from alembic_site.cli.options import Group, Server
from alembic_site.cli.projects import name_folder, name_project
from foundation.accounts.actors import COMMAND_LINE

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
    from alembic_client.remote import Remote
    from coding_agents import mcp_server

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
