"""`alembic distill`, with a coding agent's own model."""

import shlex
from typing import Annotated, Literal

import typer

from alembic_client.cli.options import Agent, Group, Json, Server, open_store, read_input
from alembic_client.cli.output import emit, fail, note
from alembic_client.files.decoding import decode
from alembic_client.names import MAX_REPLY
from alembic_client.text import counted

commands = Group("Distil with your own coding agent.")


@commands.command()
def run(
    context: typer.Context,
    program: Annotated[
        Literal["claude", "codex"], typer.Option("--with", help="Your own installed, signed-in agent.")
    ],
    space: Annotated[
        str,
        typer.Option("--space", "--agent", metavar="SPACE", help="Default: where `import` puts sessions."),
    ] = "",
    limit: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="The most requests. 0 only says what would be sent."),
    ] = None,
    skipped: Annotated[bool, typer.Option("--skipped", help="Also the sessions that are skipped.")] = False,
    model: Annotated[str, typer.Option(metavar="NAME", help="Default: the agent's own.")] = "",
    timeout: Annotated[int, typer.Option(min=1, max=1500, help="Seconds to wait for one reply.")] = 600,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Distil all that waits through your own Claude Code or Codex, on your own plan. Run it again to resume."""
    from alembic_client.distilling.programs import PROGRAMS
    from alembic_client.distilling.running import Run

    store, agent = open_store(context, server), PROGRAMS[program](model, timeout)
    work = Run(store, space or store.find_history_space("")[0], agent, note, skipped=skipped)
    obstacle = work.carry_out(limit)
    emit(as_json, work.counts, work.describe_result())
    if obstacle:
        fail(obstacle)


@commands.command("next")
def next_(context: typer.Context, space: Agent, server: Server = None, as_json: Json = False) -> None:
    """Hand out one request, for a model of your own to answer. It needs no key and costs nothing here."""
    given = open_store(context, server).hand_out(space)
    if given["id"] is None:
        return emit(as_json, given, f"Nothing is left to distil in {space}.")
    where = shlex.join(["--space", space, *(["--server", server] if server else [])])
    text = (
        f"{given['instructions']}\n\n{given['transcript']}\n\n"
        f"Send the reply on standard input to: alembic distill submit {given['id']} {where} --model YOUR_MODEL\n"
        f"Then ask for the next request. There are {given['left']:,} more."
    )
    return emit(as_json, given, text)


@commands.command()
def submit(
    context: typer.Context,
    ident: Annotated[str, typer.Argument(metavar="ID")],
    space: Agent,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="The model that replied. It is shown as your word.")
    ],
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Check the reply on standard input, and put the claims that pass up for review."""
    reply = decode(read_input("-", 4 * MAX_REPLY))
    result = open_store(context, server).submit(space, ident, model, reply)
    kept = f"Kept {counted(result['kept'], 'claim')} ({result['new']} new for review) and dropped {result['dropped']}."
    if "cued" in result:
        kept = (
            f"Stored cues for {counted(result['cued'], 'record')}. Those that stop a call wait under Review."
        )
    repeat = "That request had its reply already, so this one was not read."
    emit(as_json, result, repeat if result["is_repeat"] else "\n".join([kept, *result["reasons"]]))
