"""The commands that bring memory back to a coding agent."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from alembic_site.cli import employees
from alembic_site.cli.options import Group, Json, Server
from alembic_site.cli.output import emit
from coding_agents.block import put_block
from coding_agents.serving import memory_block
from foundation.accounts.actors import COMMAND_LINE
from foundation.files.exports import Output, write_folder

commands = Group()


@commands.command()
def mcp(
    employee: Annotated[str, typer.Option(metavar="ID", help="Whose binding applies.")], server: Server = None
) -> None:
    """Serve an employee's tools to a coding agent over stdio."""
    from coding_agents import mcp_server
    from coding_agents.remote import Remote

    mcp_server.serve_stdio(
        mcp_server.remote(Remote(server), employee) if server else mcp_server.local(COMMAND_LINE, employee)
    )


@employees.commands.command()
def memory(
    slug: employees.Slug,
    to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Such as AGENTS.md. Only the block is replaced.")
    ] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Print an employee's approved memory as a marked block, or write it into a file."""
    if server:
        from coding_agents.remote import Remote

        block = Remote(server).call("GET", f"/employees/{quote(slug, safe='')}/memory-block")["block"]
    else:
        block = memory_block(COMMAND_LINE, slug)
    if to:
        target = to.expanduser().resolve()  # CLAUDE.md is often a link to AGENTS.md, and should stay one.
        write_folder(
            [Output(target.name, [put_block(target.read_bytes() if target.exists() else b"", block)])],
            target.parent,
        )
    emit(as_json, {"block": block}, f"Wrote the block in {to}." if to else block)
