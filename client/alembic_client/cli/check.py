"""The command that runs the records' cues over a diff."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from alembic_client.cli.options import Group, Json, Server, open_store, read_input
from alembic_client.cli.output import emit, fail, is_ci, note
from alembic_client.errors import Conflict, TooLarge
from alembic_client.places import find_checkout, find_place, find_top
from alembic_client.store import Store, sync_mirror
from alembic_client.sync import Mirror
from alembic_client.text import counted, printable, quoted, shorten

if TYPE_CHECKING:
    from alembic_client.diffs import Change
    from alembic_client.findings import Finding

MAX_DIFF_BYTES = 100 * 2**20

commands = Group()
Base = Annotated[
    str | None, typer.Option(metavar="REF", help="Check all that has changed since the branch left this one.")
]
Diff = Annotated[str | None, typer.Option(metavar="FILE|-", help="Check this unified diff.")]


@commands.command()
def check(
    context: typer.Context, base: Base = None, diff: Diff = None, server: Server = None, as_json: Json = False
) -> None:
    """Find the changes that go against a record: in what is staged, or else in the working tree."""
    from alembic_client.findings import list_findings  # Other commands have no use for the diff reader.

    if base is not None and diff is not None:
        raise typer.BadParameter("Give either --base or --diff.")
    folder = str(Path.cwd())
    changes = _read_changes(folder, base, diff)
    mirror = _open_mirror(open_store(context, server))
    checkout = find_checkout(mirror, folder, afresh=True)
    projects = find_place(mirror, checkout, folder).projects
    if not any(projects):
        note(f"No project {quoted(checkout.name)} is known, so only what is true everywhere was checked.")
    findings = [one for change in changes for one in list_findings(mirror.copy, projects, change)]
    _print_findings(findings, mirror.copy.read_meta("address"), as_json)
    if findings:
        fail(f"{counted(len(findings), 'finding')}. Follow each record, or correct it if it no longer holds.")


def _read_changes(folder: str, base: str | None, diff: str | None) -> "list[Change]":
    from alembic_client.diffs import list_changes, read_diff

    if diff is not None:
        data = read_input(diff, MAX_DIFF_BYTES)
        if len(data) > MAX_DIFF_BYTES:
            raise TooLarge(f"The diff is over {MAX_DIFF_BYTES // 2**20} MB. Check it in parts.")
        return read_diff(data)
    top = find_top(folder)
    if top is None:
        raise Conflict("This folder is in no git repository. Run the command in one, or give --diff.")
    return list_changes(top, base)


def _open_mirror(store: Store) -> Mirror:
    """Return the copy, brought up to date if the server answers. A refused token has emptied it."""
    try:
        return sync_mirror(store)
    except Conflict as error:
        mirror = Mirror(store.address)
        if not mirror.copy.is_fresh:
            raise
        note(f"Going on with this machine's copy of the records. {error}")
        return mirror


def _print_findings(findings: "list[Finding]", address: str, as_json: bool) -> None:
    is_on_github = os.environ.get("GITHUB_ACTIONS") == "true"
    shown, lines = [], []
    for entry, path, line in findings:
        url = f"{address}/memory/{entry['key']}/"
        shown.append({"id": entry["id"], "path": path, "line": line, "agent": entry["agent"], "url": url})
        title, text = f"Goes against {entry['id']}", f"{shorten(entry['text'], 600)} {url}"
        if is_ci() and not entry.get("is_open"):
            shown[-1] |= {"id": "", "agent": ""}
            title, text = "Goes against a private record", url
        if is_on_github:
            place = f"file={_escape_property(path)},line={line},title={_escape_property(title)}"
            lines.append(f"::error {place}::{_escape(text)}")
        else:
            lines.append(f"{path}:{line}: {title}: {text}")
    if as_json and is_on_github and lines:
        print(printable("\n".join(lines)), file=sys.stderr)  # GitHub reads both streams.
    emit(as_json, {"findings": shown}, "\n".join(lines) or "No change goes against a record.")


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    return _escape(text).replace(":", "%3A").replace(",", "%2C")
