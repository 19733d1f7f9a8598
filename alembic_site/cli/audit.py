import sys
from datetime import datetime
from typing import Annotated

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, table
from alembic_site.cli.options import Group, Limit
from foundation.accounts import audit
from foundation.accounts.actors import COMMAND_LINE

commands = Group()
Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DAY")]


@commands.command("audit")
def list_entries(
    by: Annotated[str, typer.Option(metavar="NAME", help="Who did it.")] = "",
    action: Annotated[
        str, typer.Option(help="An area, such as token, or an action, such as token.created.")
    ] = "",
    about: Annotated[str, typer.Option(metavar="TEXT", help="Part of the subject.")] = "",
    since: Day = None,
    until: Day = None,
    limit: Limit = 50,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print all that match, as CSV.")] = False,
    as_json: Json = False,
) -> None:
    """List who did what to people, access, money and settings, newest first."""
    entries = audit.list_entries(
        COMMAND_LINE,
        by=by,
        action=action,
        about=about,
        since=since and since.date(),
        until=until and until.date(),
    )
    if as_csv and not as_json:
        sys.stdout.write(audit.write_csv(entries))
        return
    found = list(map(audit.entry_out, entries[: limit or None]))
    rows = [(one["at"][:19], one["actor"], one["action"], one["subject"]) for one in found]
    emit(as_json, found, table(("When", "Who", "Action", "Subject"), rows, "No entry matches."))
