from django.template.defaultfilters import filesizeformat

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, table
from alembic_site.cli.options import Group
from foundation.accounts.actors import COMMAND_LINE
from sessions.local.services import find_histories

commands = Group()


@commands.command()
def histories(as_json: Json = False) -> None:
    """List the coding agents' histories on this machine. It imports nothing."""
    found = find_histories(actor=COMMAND_LINE)
    rows = [
        (
            one["label"],
            one["files"],
            filesizeformat(one["bytes"]),
            one["changed_at"][:10],
            ", ".join(one["paths"]),
        )
        for one in found
    ]
    text = "No history is in its usual place. Give a path to `alembic import`."
    if found:
        text = table(("Agent", "Files", "Size", "Changed", "Place"), rows)
        text += "\n\nNothing was imported. These show a preview:"
        text += "".join(f"\n  {one['command']}" for one in found)
    emit(as_json, found, text)
