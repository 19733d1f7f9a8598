from typing import Annotated

import typer

from alembic_client.cli.options import Agent, Json
from alembic_client.cli.output import emit
from alembic_client.text import shorten
from alembic_site.cli.memory import Ident
from alembic_site.cli.options import Group, Limit
from foundation.accounts.actors import COMMAND_LINE
from memory.anchors import services
from memory.queries import get_record
from memory.shapes import record_out

commands = Group("See what records rest on in the code, and settle those whose code has moved.")


@commands.command()
def moved(limit: Limit = 0, as_json: Json = False) -> None:
    """List the current records whose code has changed, is gone or was never merged."""
    records = list(services.list_moved(COMMAND_LINE)[: limit or None])
    entries = [
        f"{one.code_state}  {one.ident}  {one.space}\n  {shorten(one.text, 1000)}"
        f"\n  {one.grounding.reason} {one.grounding.cause[:10]}".rstrip()
        for one in records
    ]
    emit(as_json, list(map(record_out, records)), "\n\n".join(entries) or "No record's code has moved.")


@commands.command()
def show(ident: Ident, space: Agent, as_json: Json = False) -> None:
    """Print a record's anchors and their state."""
    shown = services.describe_anchors(get_record(space, ident, COMMAND_LINE))
    lines = [f"  {one['kind']}  {one['value']}  {one.get('file', '')}".rstrip() for one in shown["anchors"]]
    reason = shown["reason"] or "It has not been compared with the code. Run `alembic verify --write`."
    emit(as_json, shown, "\n".join([f"{shown['state']}  {reason}", *lines]))


@commands.command()
def holds(ident: Ident, space: Agent, as_json: Json = False) -> None:
    """Say that a record still holds although its code has moved, which anchors it afresh."""
    record = services.confirm(actor=COMMAND_LINE, space=space, ident=ident)
    emit(as_json, record_out(record), f"{ident} still holds. You will be asked again only if more changes.")


@commands.command("set")
def set_(
    ident: Ident,
    space: Agent,
    to: Annotated[list[str] | None, typer.Option(metavar="PATH|NAME", help="Give it once for each.")] = None,
    as_json: Json = False,
) -> None:
    """Choose the paths and names that a record rests on. Without --to, code finds them again."""
    record = services.choose_anchors(actor=COMMAND_LINE, space=space, ident=ident, anchors=to or None)
    emit(as_json, services.describe_anchors(record), "Saved. The next `alembic verify` compares them.")
