from pathlib import Path
from typing import Annotated

import typer

from alembic_client.cli.options import Json, read_input
from alembic_client.cli.output import emit
from alembic_site.cli.options import Group

commands = Group()


@commands.command()
def triage(
    file: Annotated[str, typer.Argument(metavar="FILE|-", help="Text, Markdown, CSV, JSON or JSON Lines.")],
    rules: Annotated[Path | None, typer.Option(metavar="FILE", help="More rules, in YAML.")] = None,
    as_json: Json = False,
) -> None:
    """Give an issue's type, priority and labels, and what it lacks. Calls no model."""
    # Imported here so that other commands don't wait for the patterns to compile.
    from extractors.triage import services
    from extractors.triage.core.issues import MAX_BYTES, read_issues
    from extractors.triage.core.report import render_markdown

    result = services.triage(read_issues(read_input(file, MAX_BYTES), file), rules_file=rules)
    emit(
        as_json, result, "" if as_json else render_markdown(result if isinstance(result, list) else [result])
    )
