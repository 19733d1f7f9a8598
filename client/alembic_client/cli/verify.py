"""`alembic verify`."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from more_itertools import chunked

from alembic_client.anchors.repository import Clone
from alembic_client.anchors.shapes import MOVED, Result, Subject
from alembic_client.anchors.verifying import CANNOT_TELL, verify
from alembic_client.cli.options import Group, Json, Server, open_store
from alembic_client.cli.output import emit, is_ci
from alembic_client.errors import Invalid
from alembic_client.places import find_checkout, find_top
from alembic_client.store import Store, sync_mirror
from alembic_client.text import counted, shorten

commands = Group()


@commands.command("verify")
def verify_(
    context: typer.Context,
    write: Annotated[
        bool, typer.Option("--write", help="Store the states. Without this, they are only shown.")
    ] = False,
    folder: Annotated[Path, typer.Option(help="A folder of the clone.")] = Path(),
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Compare this repository's records with its remote's default branch. Only states, names and commits are sent."""
    here = str(folder.resolve())
    if (top := find_top(here)) is None:
        raise Invalid(f"{here} is in no git repository. Run this in a clone of the project.")
    store = open_store(context, server)
    mirror = sync_mirror(store)
    checkout = find_checkout(mirror, here, afresh=True)
    projects = mirror.copy.find_projects(checkout.name, checkout.root)
    subjects = store.list_subjects(projects) if projects else []
    with closing(Clone(top)) as clone:
        results = verify(clone, subjects)
    if write and subjects:
        _send(store, clone, subjects, results)
        sync_mirror(store)
    shown = [one for one in subjects if one.get("is_open") or not is_ci()]
    records = [{"id": one["id"], "agent": one["agent"], **_describe(results[one["key"]])} for one in shown]
    report = {"commit": clone.tip, "branch": clone.branch, "written": write, "records": records}
    emit(
        as_json,
        report,
        _summarise(clone, shown, results, write) if subjects else f"{checkout.name} has no records.",
    )


def _describe(result: Result) -> dict[str, object]:
    return {
        "state": result["state"],
        "reason": result["reason"],
        "cause": result["cause"],
        "anchors": result["anchors"],
    }


def _send(store: Store, clone: Clone, subjects: list[Subject], results: dict[int, Result]) -> None:
    """Send every result but those of which this clone can't tell, and those that the server has already."""
    rows = [
        {"key": one["key"], "revision": one["revision"], "seen": one.get("last_commit", ""), **result}
        for one in subjects
        if not (result := results[one["key"]])["reason"].startswith(CANNOT_TELL)
        and (result != one.get("last") or one["last_commit"] != clone.tip)
    ]
    for some in chunked(rows, 500):
        store.take_results({"commit": clone.tip, "commit_at": clone.line[-1].at, "results": some})


def _summarise(clone: Clone, subjects: list[Subject], results: dict[int, Result], write: bool) -> str:
    lines = []
    for subject in subjects:
        result = results[subject["key"]]
        if result["state"] in MOVED:
            lines.append(f"{result['state']}  {subject['id']}  {shorten(subject['text'], 120)}")
            lines.append(f"  {result['reason']} {result['cause'][:10]}".rstrip())
    untold = Counter(one["reason"] for one in results.values() if one["reason"].startswith(CANNOT_TELL))
    lines += [f"{counted(count, 'record')}: {reason}" for reason, count in untold.items()]
    states = Counter(one["state"] for one in results.values() if one["reason"] not in untold)
    counts = (
        ", ".join(f"{count:,} {state}" for state, count in states.most_common()) or "nothing was compared"
    )
    lines.append(f"At {clone.tip[:10]} of {clone.branch}: {counts}.")
    if not write:
        lines.append("Nothing was stored. Add --write to store these states.")
    return "\n".join(lines)
