"""Importing documents from the command line, for `alembic import --docs` and `alembic connect --docs`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from alembic_client.cli.output import progress_bar, table
from alembic_client.documents.finding import is_closed, is_personal
from alembic_client.documents.kinds import ADR
from alembic_client.files.inputs import walk
from alembic_client.histories.pipeline import Selection, import_sessions
from alembic_client.store import Store
from alembic_client.text import counted

READERS: dict[bool | None, str] = {
    True: " That space is private.",
    False: " Everyone who is signed in can read that space.",
}


def import_documents(
    paths: Iterable[Path], store: Store, space: str, write: bool, *, follow_symlinks: bool = False
) -> dict[str, Any]:
    """Import the documents at these paths. A personal one goes to an open space only if it is named by itself."""
    destination = store.open_destination(space, write)
    files = [file for path in paths for file in walk(path, follow_symlinks=follow_symlinks, prune=is_closed)]
    if not store.find_history_space(space)[1]:
        files = [file for file in files if not is_personal(file)]
    with progress_bar() as progress:
        report = import_sessions(
            files, destination, Selection(is_local=True, documents=True), progress=progress
        )
    documents = [
        {"path": one["path"], "kind": one["format"], "passages": one["turns"], "new": one["new"]}
        for one in report["files"]
        if one["turns"]
    ]
    kept = ("written", "agent", "private", "new", "known", "redacted", "errors", "problems")
    return {key: value for key, value in report.items() if key in kept} | {"documents": documents}


def describe_documents(report: Mapping[str, Any]) -> str:
    documents, written = report["documents"], report["written"]
    rows = [(one["kind"], one["passages"], one["new"], one["path"]) for one in documents]
    lines = [
        table(("Kind", "Passages", "New", "Path"), rows),
        f"\nRead {counted(len(rows), 'document')}: {counted(report['new'], 'passage')} "
        f"{'saved' if written else 'new'} for {report['agent']}, {report['known']:,} known."
        + READERS.get(report["private"], ""),
    ]
    if report["redacted"]:
        lines.append(f"Masked {counted(report['redacted'], 'secret')}.")
    are_adrs = {one["kind"] == ADR.name for one in documents if one["new"] and written}
    if True in are_adrs:
        lines.append("The ADRs' decisions await review.")
    if False in are_adrs:
        lines.append("To turn the passages into claims, distil them as you would sessions.")
    return "\n".join(lines)
