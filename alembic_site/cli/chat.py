import json
import sys
from functools import partial
from typing import Annotated

import typer
from more_itertools import map_reduce

from alembic_client.cli.options import Json, Project
from alembic_client.cli.output import emit, note, say, table
from alembic_client.errors import AlembicError, Conflict
from alembic_client.text import exact_json, shorten
from alembic_site.cli.employees import Slug
from alembic_site.cli.options import Group, Limit
from alembic_site.cli.projects import name_question
from conversations import approvals, services
from conversations.builder import find_drift
from conversations.models import Conversation, Permit, Turn
from conversations.shapes import (
    TurnOut,
    approval_out,
    compaction_out,
    conversation_out,
    preview_out,
    status_out,
    turn_out,
)
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.money import describe_ceiling, show_usd
from foundation.gateway.shapes import describe_charges
from foundation.jobs.runner import carry_out

chat_command = Group()
commands = Group("List and read conversations. `alembic chat` holds one.")
approval_commands = Group("Allow or deny the calls to connectors that wait for a person.")
ApprovalId = Annotated[int, typer.Argument(metavar="ID")]
Ident = Annotated[str, typer.Argument(metavar="CONVERSATION")]


@chat_command.command()
def chat(
    slug: Slug,
    resume: Annotated[str | None, typer.Option(metavar="CONVERSATION", help="Go on with this one.")] = None,
    message: Annotated[
        str | None, typer.Option(help="Send one message, or /compress [TOPIC], and exit.")
    ] = None,
    online: Annotated[
        bool, typer.Option("--online", help="Send, and pay. Without it, show the request.")
    ] = False,
    project: Project = "",
    as_json: Json = False,
) -> None:
    """Chat with an employee, which has tools here."""
    conversation = services.open_conversation(slug, resume, COMMAND_LINE, project := name_question(project))
    if message is not None:
        return _exchange(conversation, message, online, as_json)
    note(
        "/compress [TOPIC] compacts. Ctrl+C stops a reply, and Ctrl+D leaves."
        + ("" if online else " This is a dry run.")
    )
    while line := _read_line():
        if line.strip() in ("/quit", "/exit"):
            break
        conversation = services.open_conversation(slug, resume, COMMAND_LINE, project)
        try:
            if line.strip():
                _exchange(conversation, line, online, as_json)
        except AlembicError as error:
            note(str(error))
        except KeyboardInterrupt:
            note("Stopped.")
        resume = conversation.ident if conversation.pk else None
    return None


def _read_line() -> str:
    if sys.stdin.isatty():
        print("> ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()


def _exchange(conversation: Conversation, text: str, online: bool, as_json: bool) -> None:
    if not online:
        shown = services.preview(conversation, text, COMMAND_LINE)
        first = f"A compaction comes first. {shown.compaction.label}.\n" if shown.compaction else ""
        cost = describe_ceiling(shown.max_cost_usd, shown.likely_cost_usd)
        request = (
            json.dumps(shown.request, indent=2, ensure_ascii=False)
            if shown.request
            else "No request is needed."
        )
        data = preview_out(shown)
        ending = data["too_large"] or f"Nothing was sent. Add --online to send it, for {cost}."
        tools = f"Its tools take about {sum(data['tool_tokens'].values()):,} tokens of each step."
        for reason, names in map_reduce(data["tools_left_out"], data["tools_left_out"].get).items():
            tools += f"\nLeft out: {', '.join(names)}. {reason}"
        emit(as_json, data, f"{request}\n{tools}\n{first}{ending}")
    else:
        sent = services.send(actor=COMMAND_LINE, conversation=conversation, text=text, inline=True)
        carry_on(sent.job_id, as_json)
    if conversation.pk and (drift := find_drift(conversation, COMMAND_LINE)):
        note("The live builder would now give a different prompt or tools. /compress brings it up to date.")
        for line in [] if as_json else [line for line in drift.prompt + drift.tools if line[0] in "+-"][:20]:
            note(shorten(line, 200))


def carry_on(job_id: int, as_json: bool) -> None:
    """Run a chat's turn until it ends, or one of its calls waits for a person."""
    carry_out(job_id, None if as_json else partial(say, end=""))
    report_turn(job_id, as_json, "")


def report_turn(job_id: int, as_json: bool, text: str) -> None:
    stored = Turn.objects.visible_to(COMMAND_LINE).with_steps().get(job=job_id)
    turn = turn_out(stored)
    if turn["error"]:
        raise Conflict(f"{turn['error']} (Conversation {turn['conversation']}.)")
    emit(as_json, turn, text)
    if not as_json:
        _note_receipts(turn)
        for permit in stored.waiting:
            say(_describe_permit(permit))
        if stored.job.is_open and not stored.waiting:
            note("A worker carries the turn on.")


def _describe_permit(permit: Permit) -> str:
    return (
        f"{permit.turn.conversation.employee.slug} asks to call {permit.call.name} "
        f"with {exact_json(permit.call.input)}\n"
        f"{permit.reason} Answer with `alembic approval allow {permit.pk}`, or `deny`."
    )


def _note_receipts(turn: TurnOut) -> None:
    for call in turn["tools"]:
        result = f": {shorten(call['result'], 120)}" if call["result"] else ""
        note(f"[{call['name']} {json.dumps(call['input'], ensure_ascii=False)}{result}]")
    for number in turn["compactions"]:
        note(f"[Compacted. `alembic conversation receipt {turn['conversation']} {number}` has the receipt.]")
    warning = f"{turn['warning']} " if turn["warning"] else ""
    note(f"[{warning}{describe_charges(turn)}, conversation {turn['conversation']}]")


@commands.command("list")
def list_(limit: Limit = 20, as_json: Json = False) -> None:
    """List conversations, latest first."""
    found = services.list_conversations(actor=COMMAND_LINE)[: limit or None]
    rows = [(one.ident, one.employee.slug, f"{one.updated_at:%Y-%m-%d %H:%M}", one.title) for one in found]
    emit(
        as_json,
        [conversation_out(one) for one in found],
        table(("Id", "Employee", "Last", "Title"), rows, "No conversations."),
    )


@commands.command()
def show(ident: Ident, as_json: Json = False) -> None:
    """Print every turn, archived or not, with the context's size and the cost so far."""
    conversation = services.get_conversation(ident, actor=COMMAND_LINE)
    status = status_out(conversation, COMMAND_LINE)
    said = [turn_out(turn) for turn in services.list_turns(conversation).reverse()]
    lines = [
        f"--- {turn['author']}, {turn['at']}\n{turn['message']}\n\n{turn['response']}".strip()
        for turn in said
    ]
    totals = (
        f"Context: {status['context_tokens']:,} of {status['compact_at_tokens']:,} tokens. "
        f"Cost: {describe_charges(status)}. Read from cache: {status['cache_share'] or 0:.0%}."
    )
    emit(as_json, {**status, "turns": said}, "\n\n".join([*lines, totals]))


@commands.command()
def receipt(ident: Ident, number: int, as_json: Json = False) -> None:
    """Show a compaction: why it ran, its summary, and how the prompt changed."""
    segment = services.get_compaction(services.get_conversation(ident, actor=COMMAND_LINE), number)
    shown = compaction_out(segment)
    sizes = f"{shown['tokens_before']:,} tokens became {shown['tokens_after']:,}, for {show_usd(shown['cost_usd'])}."
    changes = shown["difference"]["prompt"] + shown["difference"]["tools"]
    emit(
        as_json,
        shown,
        "\n".join([f"{segment.get_reason_display()}. {sizes}", *shown["notes"], segment.recap, *changes]),
    )


@approval_commands.command("list")
def list_approvals(as_json: Json = False) -> None:
    """List the calls that wait, with their exact arguments."""
    waiting = list(approvals.list_waiting(COMMAND_LINE))
    emit(
        as_json,
        list(map(approval_out, waiting)),
        "\n\n".join(map(_describe_permit, waiting)) or "No call waits.",
    )


@approval_commands.command()
def allow(ident: ApprovalId, as_json: Json = False) -> None:
    """Make the call. The turn goes on, and pays for its next steps."""
    carry_on(approvals.decide(actor=COMMAND_LINE, ident=ident, allow=True, inline=True).turn.job_id, as_json)


@approval_commands.command()
def deny(ident: ApprovalId, as_json: Json = False) -> None:
    """Refuse the call. The turn goes on without it."""
    carry_on(approvals.decide(actor=COMMAND_LINE, ident=ident, allow=False, inline=True).turn.job_id, as_json)
