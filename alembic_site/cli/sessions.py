from typing import Annotated

import typer

from alembic_site.cli.options import Agent, Group, Json, Limit
from alembic_site.cli.output import emit, table
from memory.shapes import record_out
from sessions import services
from sessions.shapes import session_out

commands = Group("List and read imported sessions.")
Ident = Annotated[str, typer.Argument(metavar="ID")]


@commands.command("list")
def list_(
    agent: Agent = "",
    search: Annotated[str, typer.Option(help="Words of a title, a project folder or a turn.")] = "",
    source: Annotated[str, typer.Option(help="The format that they came from.")] = "",
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List sessions, newest first."""
    sessions = services.list_sessions(q=search, agent=agent, source=source)[: limit or None]
    rows = [
        (one.ident, one.agent, f"{one.ended_at:%Y-%m-%d}", one.source, one.turns, one.title)
        for one in sessions
    ]
    text = table(("Id", "Agent", "Date", "Source", "Turns", "Title"), rows, "No sessions.")
    emit(as_json, [session_out(session) for session in sessions], text)


@commands.command()
def show(ident: Ident, agent: Agent, as_json: Json = False) -> None:
    """Print a session's transcript."""
    session = services.get_session(agent, ident)
    turns = [record_out(record) for record in session.records]
    text = "\n\n".join(
        [session.title, *(f"--- {t['role']}, {t['at']}, {t['id']}\n{t['text']}" for t in turns)]
    )
    emit(as_json, {**session_out(session), "transcript": turns}, text)
