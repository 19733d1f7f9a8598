"""`alembic why`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from alembic_client import lines
from alembic_client.cli.options import Group, Json, Server, open_store
from alembic_client.cli.output import emit
from alembic_client.errors import Invalid
from alembic_client.git import Git
from alembic_client.places import find_checkout, find_namesake, find_top, make_relative
from alembic_client.store import sync_mirror
from alembic_client.text import clean, counted, quoted, shorten

commands = Group()


@commands.command("why")
def why(
    context: typer.Context,
    place: Annotated[
        str,
        typer.Argument(metavar="FILE[:LINE]", help="A file of this repository, and perhaps a line of it."),
    ],
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Show the records that are anchored at a file, and the sessions that changed it. No code is sent."""
    if (top := find_top(here := str(Path.cwd()))) is None:
        raise Invalid(f"{here} is in no git repository. Run this in a clone of the project.")
    question = _pose(top, place)
    store = open_store(context, server)
    mirror = sync_mirror(store)
    checkout = find_checkout(mirror, here, afresh=True)
    if projects := mirror.copy.find_projects(checkout.name, checkout.root):
        answer = store.explain(projects, question)
        emit(as_json, question | answer, _summarise(question, answer))
    else:
        nothing = {"records": [], "sessions": [], "more_records": 0, "more_sessions": 0}
        said = f"{checkout.name} has no records or sessions that you may read."
        if namesake := find_namesake(mirror, checkout):
            said += f" If the project {quoted(namesake)} is this repository, rename it on its page."
        emit(as_json, question | nothing, said)


def _pose(top: str, place: str) -> dict[str, Any]:
    """All that leaves the laptop: the file's paths, and the names and the commit of the line."""
    given, number = (place, None) if os.path.lexists(place) else lines.split_place(place)
    file = Path(given).parent.resolve() / Path(given).name
    if os.path.lexists(file) and file.is_dir():
        raise Invalid(f"{quoted(given)} is a folder. Name one file.")
    if not (path := make_relative(str(file), top)):
        raise Invalid(f"{quoted(given)} is outside this repository. Run this in the file's own.")
    git = Git(top)
    if not os.path.lexists(file) and (number is not None or not lines.has_history(git, path)):
        raise Invalid(f"There is no file {quoted(given)}. Give its path from the current folder.")
    former = list(map(clean, lines.list_former_paths(git, path)))
    question = {"path": clean(path), "former": former, "names": [], "commit": ""}
    if number is None:
        return question
    try:
        text = file.read_bytes().decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n")
    except OSError as error:
        raise Invalid(f"{quoted(given)} can't be read ({error.strerror}). Leave the line out.") from None
    if not 1 <= number <= len(text):
        raise Invalid(f"{quoted(given)} has {counted(len(text), 'line')}. Give a line from 1 to {len(text)}.")
    return question | {
        "names": lines.list_enclosing(path, text, number),
        "commit": lines.blame(git, path, number),
    }


def _summarise(question: dict[str, Any], answer: dict[str, Any]) -> str:
    head = question["path"] + "".join(f", in {name}" for name in question["names"])
    said = [head + (f", last changed by {question['commit'][:10]}" if question["commit"] else ""), ""]
    said.append("Records anchored here:" if answer["records"] else "No current record is anchored here.")
    for record in answer["records"]:
        text = record.get("decision") or record.get("fact") or record["procedure"]
        said.append(f"  {record['at'][:10]}  {record['id']}  {shorten(text, 300)}")
        if record.get("rationale"):
            said.append(f"    Why: {shorten(record['rationale'], 300)}")
        said.append(f"    {record['remark']} {record.get('code', {}).get('reason', '')}".rstrip())
    if answer["more_records"]:
        said.append(f"  And {answer['more_records']:,} more.")
    said += [
        "",
        "Sessions that changed it:" if answer["sessions"] else "No session that you may read edited it.",
    ]
    for session in answer["sessions"]:
        said.append(f"  {session['ended_at'][:10]}  {session['id']}  {shorten(session['title'], 80)}")
        if session["commits"]:
            remark = " It made this line." if session["made_line"] else ""
            said.append(f"    It committed {', '.join(session['commits'])}.{remark}")
    if answer["more_sessions"]:
        said.append(f"  And {answer['more_sessions']:,} more.")
    return "\n".join(said)
