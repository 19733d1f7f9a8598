from typing import Annotated

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, table
from alembic_site.cli.options import Folder, Group, export
from foundation.accounts.actors import COMMAND_LINE
from skills import services, transfer
from skills.shapes import skill_out, whole_skill_out

commands = Group("List, show, remove and export skills. `alembic import --skills` imports them.")


@commands.command("list")
def list_(as_json: Json = False) -> None:
    """List names and descriptions."""
    skills = services.list_skills()
    rows = [(skill.name, skill.category, skill.version, skill.description) for skill in skills]
    text = table(
        ("Name", "Category", "Version", "Description"), rows, "No skills. Try `alembic import --skills PATH`."
    )
    emit(as_json, [skill_out(skill) for skill in skills], text)


@commands.command()
def show(
    name: str,
    version: Annotated[int | None, typer.Option(help="An earlier version's number.")] = None,
    as_json: Json = False,
) -> None:
    """Show a skill's SKILL.md and its support files."""
    shown = services.get_version(services.get_skill(name), version)
    skill = whole_skill_out(shown)
    files = table(("Bytes", "Support file"), [(file["size"], file["path"]) for file in skill["files"]])
    emit(as_json, skill, f"{shown.source.strip()}\n\n{files}".strip())


@commands.command()
def remove(name: str, as_json: Json = False) -> None:
    """Delete a skill that no employee uses, with all its versions."""
    services.remove_skill(actor=COMMAND_LINE, name=name)
    emit(as_json, {"name": name}, f"Removed {name}.")


@commands.command("export")
def export_(folder: Folder, as_json: Json = False) -> None:
    """Write each skill's latest version as a folder."""
    export(transfer.export_skills(), folder, as_json)
