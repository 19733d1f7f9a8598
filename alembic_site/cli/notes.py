from typing import Annotated

import typer

from alembic_client.cli.options import Agent, Json, read_input
from alembic_client.cli.output import emit, note
from alembic_client.errors import Invalid
from alembic_client.meetings.source import MAX_BYTES, MAX_MEGABYTES
from alembic_client.names import DEFAULT_SPACE
from alembic_client.text import counted, quoted
from alembic_site.cli.options import Group
from foundation.accounts.actors import COMMAND_LINE

commands = Group()


@commands.command()
def notes(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE|-", help=f"A transcript or typed minutes, up to {MAX_MEGABYTES} MB."),
    ],
    save: Annotated[
        str | None, typer.Option(metavar="1,3|all", help="Save these decisions, by number or id, to memory.")
    ] = None,
    space: Agent = DEFAULT_SPACE,
    as_json: Json = False,
) -> None:
    """Find a meeting's participants, decisions, actions and open questions. Offline and free."""
    # Imported here, so that other commands start without the rules.
    from extractors.notes import services
    from extractors.notes.core.markdown import render_markdown

    data = read_input(file, MAX_BYTES)
    found = services.take_notes(data)
    report: dict[str, object] = dict(found)
    remarks = [f"Warning: {warning}" for warning in found["warnings"]]
    if save is not None:
        chosen = _choose(save, [decision["id"] for decision in found["decisions"]])
        report["saved"] = saved = services.save_decisions(
            actor=COMMAND_LINE, source=data, space=space, chosen=chosen
        )
        masked = f" Masked {counted(saved['redacted'], 'secret')}." if saved["redacted"] else ""
        remarks.append(f"Saved {counted(saved['new'], 'new decision')} to {space}'s memory.{masked}")
        remarks += [
            f"The decision at line {one['line']} was saved before as {one['id']} and then {one['status']}, "
            "so it stays out."
            for one in saved["left_out"]
        ]
    emit(as_json, report, render_markdown(found))
    for remark in remarks:
        note(remark)


def _choose(choice: str, ids: list[str]) -> list[str]:
    if not ids:
        raise Invalid("No decision was found, so there is nothing to save. Leave out --save.")
    if choice == "all":
        return ids
    known = {str(number): ident for number, ident in enumerate(ids, 1)} | {ident: ident for ident in ids}
    parts = choice.replace(",", " ").split()
    for part in parts:
        if part not in known:
            raise Invalid(f"There is no decision {quoted(part)}. Give numbers from 1 to {len(ids)}, or all.")
    return [known[part] for part in parts]
