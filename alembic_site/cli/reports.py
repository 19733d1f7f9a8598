from typing import Annotated

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit
from alembic_client.text import shorten
from alembic_site.cli.memory import emit_written
from alembic_site.cli.options import Group, Limit, Reason
from foundation.accounts.actors import COMMAND_LINE
from memory.reports import services
from memory.shapes import record_out

commands = Group("Settle agents' reports that a record is wrong, outdated or beside the point.")
Key = Annotated[int, typer.Argument(metavar="REPORT", min=0, max=2**62)]


@commands.command("list")
def list_(limit: Limit = 0, as_json: Json = False) -> None:
    """List the open reports, oldest first."""
    reports = list(services.list_open(COMMAND_LINE).select_related("record")[: limit or None])
    entries = [
        f"{one.pk}  {one.kind}  {one.record.ident}  {one.record.space}  {one.at:%Y-%m-%d}  {one.author}"
        f"\n  {shorten(one.record.text, 1000)}\n  In the model's words: {shorten(one.reason, 1000)}"
        for one in reports
    ]
    emit(
        as_json,
        services.describe_reports(reports, COMMAND_LINE),
        "\n\n".join(entries) or "No report is open.",
    )


@commands.command()
def dismiss(key: Key, as_json: Json = False) -> None:
    """Close a report, and leave its record as it is."""
    record = services.dismiss_report(actor=COMMAND_LINE, key=key)
    emit(as_json, record_out(record), f"Dismissed. {record.ident} stays as it is.")


@commands.command()
def retract(key: Key, reason: Reason = "", as_json: Json = False) -> None:
    """Retract the reported record."""
    record = services.retract_reported(actor=COMMAND_LINE, key=key, reason=reason)
    emit(as_json, record_out(record), f"Retracted {record.ident}.")


@commands.command()
def replace(key: Key, text: Annotated[str, typer.Option()], as_json: Json = False) -> None:
    """Write a record in the place of the reported one."""
    new = services.replace_reported(actor=COMMAND_LINE, key=key, text=text)
    emit_written(as_json, record_out(new), f"{new.ident} now stands in its place.", text)
