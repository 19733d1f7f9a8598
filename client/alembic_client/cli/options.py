"""What every command shares: the same few options, and the store that it works on."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from alembic_client.laptop import find_connected_server
from alembic_client.store import DataFolder, ServerStore, Store

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Write = Annotated[bool, typer.Option("--write", help="Save. Without this, only a preview is shown.")]
Agent = Annotated[str, typer.Option("--space", "--agent", metavar="SPACE", help="Which space.")]
Project = Annotated[
    str, typer.Option(metavar="P", help="A project's name, or a folder of it on this machine.")
]
Server = Annotated[str | None, typer.Option(metavar="URL", help="A team's server. Needs ALEMBIC_TOKEN.")]
Employee = Annotated[str, typer.Option(metavar="ID", help="Read only what this employee binds.")]
Model = Annotated[str | None, typer.Option(help="The distilling model. Default: ALEMBIC_FALLBACK_MODEL.")]
Online = Annotated[bool, typer.Option("--online", help="Send the requests, and pay for them.")]
Retry = Annotated[bool, typer.Option("--retry", help="Pay again where an earlier reply was of no use.")]


class Group(typer.Typer):
    def __init__(self, help: str | None = None) -> None:
        super().__init__(
            help=help,
            no_args_is_help=True,
            add_completion=False,
            rich_markup_mode=None,
            pretty_exceptions_enable=False,
        )


def find_data_folder(context: typer.Context) -> DataFolder | None:
    """Return the data folder, which only the server's command line gives, as a factory in `context.obj`."""
    return context.obj() if context.obj else None


def open_store(context: typer.Context, server: str | None) -> Store:
    """Return the server that is named, or else the data folder, or else the server that is connected."""
    if not server and (folder := find_data_folder(context)):
        folder.prepare()
        return folder
    return ServerStore(server or find_connected_server())


def read_input(file: str, limit: int) -> bytes:
    """Read a file, or standard input for `-`. One byte over the limit is enough to refuse it."""
    if file == "-":
        return sys.stdin.buffer.read(limit + 1)
    with Path(file).open("rb") as stream:
        return stream.read(limit + 1)
