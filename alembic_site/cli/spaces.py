from typing import Annotated

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, table
from alembic_client.times import format_time
from alembic_site.cli.options import Group
from foundation.accounts.actors import COMMAND_LINE
from memory.spaces import services
from memory.spaces.shapes import space_out

commands = Group("Create spaces, and say who may read them.")
Name = Annotated[str, typer.Argument(metavar="NAME")]
Person = Annotated[str, typer.Argument(metavar="USER")]
Members = Annotated[list[str] | None, typer.Option(metavar="USER", help="Give it once for each.")]


def _emit_space(as_json: bool, space: services.SpaceView) -> None:
    emit(as_json, space_out(space), f"{space.name} can be read by {space.readers}.")


@commands.command()
def create(
    name: Name,
    private: Annotated[bool, typer.Option("--private", help="Only its members can read it.")] = False,
    member: Members = None,
    as_json: Json = False,
) -> None:
    """Create a space."""
    _emit_space(
        as_json, services.create_space(actor=COMMAND_LINE, name=name, private=private, members=member or ())
    )


@commands.command("list")
def list_(as_json: Json = False) -> None:
    """List spaces."""
    spaces = services.list_spaces(COMMAND_LINE)
    rows = [
        (one.name, "private" if one.is_private else "open", one.records, ", ".join(one.members))
        for one in spaces
    ]
    emit(
        as_json,
        [space_out(one) for one in spaces],
        table(("Name", "Access", "Records", "Members"), rows, "No spaces."),
    )


@commands.command()
def show(name: Name, as_json: Json = False) -> None:
    """Show who joined and left a space."""
    space = services.get_space(name, COMMAND_LINE)
    changes = [
        {"at": format_time(at), "text": text} for at, text in services.list_changes(name, COMMAND_LINE)
    ]
    lines = [f"{name} can be read by {space.readers}.", *(f"{one['at']}  {one['text']}" for one in changes)]
    emit(as_json, {**space_out(space), "changes": changes}, "\n".join(lines))


@commands.command()
def add(name: Name, user: Person, as_json: Json = False) -> None:
    """Add a member."""
    _emit_space(as_json, services.add_member(actor=COMMAND_LINE, name=name, user=user))


@commands.command()
def remove(name: Name, user: Person, as_json: Json = False) -> None:
    """Remove a member, at once."""
    _emit_space(as_json, services.remove_member(actor=COMMAND_LINE, name=name, user=user))


@commands.command()
def close(name: Name, member: Members = None, as_json: Json = False) -> None:
    """Make an open space private, for good."""
    _emit_space(as_json, services.close_space(actor=COMMAND_LINE, name=name, members=member or ()))


@commands.command()
def retention(
    name: str,
    days: Annotated[
        int | None, typer.Option(help="Erase each session this long after its last turn.")
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Keep transcripts for ever.")] = False,
    write: Annotated[bool, typer.Option("--write", help="Without it, only count what would go.")] = False,
    as_json: Json = False,
) -> None:
    """Choose for how long a space keeps transcripts. Reviewed records stay, with their quotes."""
    from foundation.jobs.runner import carry_out
    from operations.retention.services import choose_retention, describe_due, drop_due  # Slow to import.

    if (days is None) != off:
        raise typer.BadParameter("Give either --days or --off.")
    due = choose_retention(actor=COMMAND_LINE, name=name, days=days, write=write or off)
    while write and (job := drop_due(name, inline=True)):
        carry_out(job.pk)
    emit(
        as_json,
        due,
        describe_due(due) + ("" if due["written"] else " This was a preview. Add --write to choose it."),
    )
