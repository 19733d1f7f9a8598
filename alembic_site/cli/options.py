"""What the server's own commands share: a ready database, and a few more options."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from alembic_client.cli import options as client_options
from alembic_client.cli.output import emit, note
from alembic_client.files.exports import Output, write_folder
from alembic_client.text import counted
from alembic_site.config import create_home
from memory.models import Remnant, Rewrite
from memory.search.repair import repair_index
from operations.database import migrate_if_needed

Limit = Annotated[int, typer.Option(min=0, max=2**31, help="How many at most. 0 means all.")]
Reason = Annotated[str, typer.Option(help="Why, for the record's history.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write to.")]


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
        prepare()
        return super().invoke(ctx)


class Group(client_options.Group):
    """Commands that work on the data folder, which is made ready before each."""

    def command(self, name: str | None = None, **options: Any) -> Callable[[Any], Any]:
        return super().command(name, cls=_Command, **options)


def export(outputs: Iterable[Output], folder: Path, as_json: bool) -> None:
    written = write_folder(outputs, folder)
    emit(
        as_json,
        {"folder": str(folder), "files": written},
        f"Wrote {counted(len(written), 'file')} to {folder}.",
    )
