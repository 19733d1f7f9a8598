from functools import partial
from typing import Annotated

import typer

from alembic_client.cli.options import Agent, Json, Model, Online, Project, Retry, Write
from alembic_client.cli.output import emit, fail, table
from alembic_client.text import counted, shorten
from alembic_client.times import format_time
from alembic_site.cli import distilling
from alembic_site.cli.erasure import KeepShared, WithShared, choose_shared, finish_erasure
from alembic_site.cli.options import Group, Limit, Reason
from alembic_site.cli.projects import name_project
from distillation.plan import choose_model, make_plan
from distillation.shapes import plan_out
from distillation.surveys import choose_sessions
from distillation.turns import load_sessions
from foundation.accounts.actors import COMMAND_LINE
from foundation.paging import read_offset
from memory.actions import read_actions
from memory.queries import list_turns
from memory.shapes import action_out, record_out
from memory.spaces.services import get_space
from operations.erasure.services import erase_session
from operations.moving.services import move_sessions
from sessions import services
from sessions.shapes import session_out

commands = Group("Read, distil, move and erase imported sessions.")
Ident = Annotated[str, typer.Argument(metavar="ID")]


@commands.command("list")
def list_(
    space: Agent = "",
    search: Annotated[
        str, typer.Option(help="Words of a title, a folder or a turn, or a branch or person.")
    ] = "",
    source: Annotated[str, typer.Option(help="The format that they came from.")] = "",
    project: Project = "",
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List sessions, newest first."""
    found = services.list_sessions(
        actor=COMMAND_LINE, q=search, space=space, source=source, project=name_project(project)
    )
    sessions = list(found[: limit or None])
    services.add_snippets(sessions, search, COMMAND_LINE)
    rows = [
        (
            *(one.ident, one.space, f"{one.ended_at:%Y-%m-%d}", one.source, one.turns, one.author),
            " ".join(filter(None, [one.project_name.rpartition("/")[2], one.branch])),
            one.distilled,
            f"{shorten(one.title, 40)}: {one.snippet}" if one.snippet else one.title,
        )
        for one in sessions
    ]
    columns = ("Id", "Space", "Date", "Source", "Turns", "Person", "Project", "Distilled", "Title")
    text = table(columns, rows, "No sessions.")
    emit(as_json, [session_out(session) for session in sessions], text)


@commands.command()
def show(ident: Ident, space: Agent, as_json: Json = False) -> None:
    """Print a session's transcript, with what the assistant did."""
    session = services.get_session(space, ident, COMMAND_LINE)
    turns = list(list_turns(session))
    actions_by_turn = read_actions(turn.pk for turn in turns if not turn.is_erased)
    lines, actions = [session.title], []
    for turn in turns:
        remark = f", {turn.status}" if turn.is_withdrawn else ""
        lines.append(f"\n--- {turn.data['role']}, {format_time(turn.at)}, {turn.ident}{remark}\n{turn.text}")
        lines += [f"  > {action.line}" for action in actions_by_turn.get(turn.pk, ())]
        actions += [action_out(turn.ident, action, session) for action in actions_by_turn.get(turn.pk, ())]
    shown = {**session_out(session), "transcript": list(map(record_out, turns)), "actions": actions}
    emit(as_json, shown, "\n".join(lines))


@commands.command()
def distill(
    space: Agent,
    idents: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID...]", help="Default: all of the space's but the skipped."),
    ] = None,
    model: Model = None,
    online: Online = False,
    write: Write = False,
    retry: Retry = False,
    limit: Annotated[int, typer.Option(min=0, help="How many requests a dry run shows. 0 means all.")] = 0,
    cursor: Annotated[
        str | None, typer.Option(help="The `next` of a dry run, to see its later requests.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the exact requests and their cost, or with --online send them."""
    transcripts = partial(load_sessions, choose_sessions(space, idents or (), COMMAND_LINE), COMMAND_LINE)
    if not online:
        made = make_plan(
            transcripts(),
            choose_model(model),
            retry=retry,
            with_skipped=bool(idents),
            first=read_offset(cursor),
            limit=limit or 2**31,
        )
        plan = plan_out(made.planner, made.parts, made.later)
        more = f" --cursor {made.later} shows later requests." if made.later else ""
        return emit(
            as_json, plan, f"{distilling.describe_plan(plan, whole=not as_json)} Add --online to do so.{more}"
        )
    result, error = distilling.distill(
        transcripts, model=choose_model(model), write=write, retry=retry, with_skipped=bool(idents)
    )
    if result:
        emit(
            as_json,
            result,
            distilling.describe_result(result) + ("" if write else " Adding --write is free."),
        )
    return fail(error) if error else None


@commands.command()
def move(
    idents: Annotated[list[str], typer.Argument(metavar="ID...")],
    space: Agent,
    to: Annotated[str, typer.Option(metavar="SPACE", help="Whoever can read it can then read them whole.")],
    as_json: Json = False,
) -> None:
    """Move sessions to another space, with their claims. Their later turns follow them."""
    moved = move_sessions(actor=COMMAND_LINE, space=space, idents=idents, to=to)
    readers = get_space(to, COMMAND_LINE).readers
    text = f"Moved {counted(len(moved), 'session')} to {to}, which can be read by {readers}."
    emit(as_json, [session_out(one) for one in moved], text)


@commands.command()
def erase(
    ident: Ident,
    space: Agent,
    reason: Reason,
    keep_shared: KeepShared = False,
    with_shared: WithShared = False,
    as_json: Json = False,
) -> None:
    """Remove a session's text for good, wherever it was copied."""
    shared = choose_shared(keep_shared, with_shared)
    job = erase_session(
        actor=COMMAND_LINE, space=space, ident=ident, reason=reason, shared=shared, inline=True
    )
    finish_erasure(job, as_json)
