"""What every command shares: a ready database, and the same few options."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from alembic_client.files.exports import Output, write_folder
from alembic_client.text import counted
from alembic_site.cli.output import emit, note
from alembic_site.config import create_home
from memory.models import Remnant, Rewrite
from memory.search.repair import repair_index
from operations.database import migrate_if_needed

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Write = Annotated[bool, typer.Option("--write", help="Save. Without this, only a preview is shown.")]
Agent = Annotated[str, typer.Option("--agent", "--space", metavar="SPACE", help="Which space.")]
Project = Annotated[
    str, typer.Option(metavar="P", help="A project's name, or a folder of it on this machine.")
]
Limit = Annotated[int, typer.Option(min=0, max=2**31, help="How many at most. 0 means all.")]
Reason = Annotated[str, typer.Option(help="Why, for the record's history.")]
Server = Annotated[str | None, typer.Option(metavar="URL", help="A team's server. Needs ALEMBIC_TOKEN.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write to.")]


def read_input(file: str, limit: int) -> bytes:
    """A file, or standard input for `-`. One byte over the limit is enough to refuse it."""
    if file == "-":
        return sys.stdin.buffer.read(limit + 1)
    with Path(file).open("rb") as stream:
        return stream.read(limit + 1)


def prepare() -> None:
    create_home()
    migrate_if_needed()
    repair_index()
    if not (Remnant.objects.exists() or Rewrite.objects.exists()):
        return
    from operations.erasure.services import finish_abandoned_erasures  # It loads most of the product.

    if warning := finish_abandoned_erasures():
        note(f"Warning: {warning}")


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        # A laptop needs no database of its own, and the doctor reports on one that fails.
        if (
            not ctx.params.get("server")
            and ctx.info_name not in ("doctor", "hook")
            and not ctx.params.get("remove")
        ):
            prepare()
        return super().invoke(ctx)


class Group(typer.Typer):
    def __init__(self, help: str | None = None) -> None:
        super().__init__(
            help=help,
            no_args_is_help=True,
            add_completion=False,
            rich_markup_mode=None,
            pretty_exceptions_enable=False,
        )

    def command(self, name: str | None = None, **options: Any) -> Callable[[Any], Any]:
        return super().command(name, cls=_Command, **options)


def export(outputs: Iterable[Output], folder: Path, as_json: bool) -> None:
    written = write_folder(outputs, folder)
    emit(
        as_json,
        {"folder": str(folder), "files": written},
        f"Wrote {counted(len(written), 'file')} to {folder}.",
    )
