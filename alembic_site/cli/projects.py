import os
import shlex
from typing import Annotated

import typer

from alembic_client.cli.options import Agent, Json
from alembic_client.cli.output import emit, note, table
from alembic_client.histories import repositories
from alembic_client.histories.repositories import read_repository
from alembic_client.projects import check_project
from alembic_client.text import quoted
from alembic_site.cli.options import Group
from coding_agents.trials import Kind, try_moment
from foundation.accounts.actors import COMMAND_LINE
from memory.projects import placements, services
from memory.projects.guide import export_guide
from memory.projects.models import Project
from memory.shapes import record_out
from sessions.services import get_session
from sessions.shapes import session_out

commands = Group("List, rename and merge projects, and set a session's or a record's.")
Name = Annotated[str, typer.Argument(metavar="NAME")]
Tried = Annotated[str | None, typer.Option(metavar="TEXT")]
Everywhere = Annotated[bool, typer.Option("--everywhere", help="No project: it is true in all of them.")]


def name_project(given: str) -> str:
    """Return the project that a name or a folder stands for. A stored name comes before a folder's."""
    if given and not repositories.is_path(given) and placements.find_project(given):
        return check_project(given)
    return repositories.name_project(given, name_folder)


def name_folder(folder: str) -> str:
    """Return a folder's project, or "" if it is in no repository and no session ran there."""
    found = read_repository(folder := os.path.normpath(folder))
    if not (found and placements.find_project(found.name)):  # Its sessions may have a guessed name.
        earlier = placements.load_known(None).find(found.root if found else folder)
        if earlier and placements.find_project(earlier.name):
            is_same_repository = not found or earlier.root == found.root
            if is_same_repository:
                found = earlier
    return found.name if found else ""


def name_question(given: str) -> str:
    """`name_project`, with a word of warning, since a mistyped name would only give fewer results."""
    if (name := name_project(given)) and not placements.find_project(name):
        note(f"Nothing is stored for the project {quoted(name)}, so only what is true everywhere is used.")
    return name


def name_choice(project: str, everywhere: bool) -> str | None:
    """Return the chosen project's name, "" for everywhere, or None if neither was given."""
    if project and everywhere:
        raise typer.BadParameter("Give either a project or --everywhere.")
    return "" if everywhere else name_project(project) or None


def _emit_project(as_json: bool, project: Project, text: str) -> None:
    emit(as_json, services.describe_projects([project], COMMAND_LINE)[0], text)


@commands.command("list")
def list_(as_json: Json = False) -> None:
    """List projects, with their sessions' folders."""
    found = services.describe_projects(list(services.list_projects(COMMAND_LINE)), COMMAND_LINE)
    rows = [(one["name"], one["sessions"], ", ".join(one["folders"])) for one in found]
    emit(as_json, found, table(("Name", "Sessions", "Folders"), rows, "No projects. Import some sessions."))
    offer_merges()


def offer_merges() -> None:
    for older, newer, reason in services.find_twins(COMMAND_LINE)[:5]:
        command = shlex.join(["alembic", "project", "merge", older.name, "--into", newer.name])
        note(f"{older.name} and {newer.name} may be one repository, since {reason}. If so: {command}")


@commands.command()
def show(name: Name, as_json: Json = False) -> None:
    """Print a project's decisions, conventions and procedures as Markdown, from the open spaces."""
    text = export_guide(services.get_project(name_project(name), COMMAND_LINE))
    emit(as_json, {"markdown": text}, text.rstrip())


@commands.command("try")
def try_(
    name: Name,
    prompt: Tried = None,
    command: Tried = None,
    edit: Annotated[str | None, typer.Option(metavar="TEXT", help="What the file --path gains.")] = None,
    path: Annotated[str, typer.Option(metavar="FILE", help="Its path in the repository.")] = "",
    error: Tried = None,
    as_json: Json = False,
) -> None:
    """Print a project's brief, or what a prompt, a command, an edit or an error would bring, from the open spaces."""
    texts: dict[Kind, str | None] = {"prompt": prompt, "command": command, "edit": edit, "error": error}
    given = [(kind, text) for kind, text in texts.items() if text is not None]
    if len(given) > 1 or bool(path) != (edit is not None):
        raise typer.BadParameter("Give at most one of --prompt, --command, --error, and --edit with --path.")
    kind: Kind = given[0][0] if given else "brief"
    project = services.get_project(name_project(name), COMMAND_LINE)
    answer = try_moment(COMMAND_LINE, project.name, kind, texts.get(kind) or "", path)
    shown = {"context": answer.context}
    shown |= {key: text for key, text in (("stop", answer.stop), ("message", answer.message)) if text}
    emit(as_json, shown, answer.stop or answer.context or "Nothing would be stopped or given.")


@commands.command()
def rename(name: Name, to: Annotated[str, typer.Option(metavar="NAME")], as_json: Json = False) -> None:
    """Give a project another name. Imports and bindings still find it by the old one."""
    project = services.rename_project(actor=COMMAND_LINE, name=name_project(name), to=to)
    _emit_project(as_json, project, f"It is now {project.name}.")


@commands.command()
def merge(name: Name, into: Annotated[str, typer.Option(metavar="NAME")], as_json: Json = False) -> None:
    """Make one project part of another, for good."""
    name, into = name_project(name), name_project(into)
    project = services.merge_projects(actor=COMMAND_LINE, name=name, into=into)
    _emit_project(as_json, project, services.describe_merge(name, into, project))


@commands.command("keep-apart")
def keep_apart(
    name: Name, other: Annotated[str, typer.Argument(metavar="OTHER")], as_json: Json = False
) -> None:
    """Say that two projects are two repositories, so that their merge is no longer offered."""
    project = services.keep_apart(actor=COMMAND_LINE, name=name_project(name), other=name_project(other))
    _emit_project(as_json, project, "They stay apart.")


@commands.command("set")
def set_(
    space: Agent,
    project: Annotated[str, typer.Argument(metavar="[P]", help="A project's name, or a folder of it.")] = "",
    everywhere: Everywhere = False,
    session: Annotated[str, typer.Option(metavar="ID")] = "",
    record: Annotated[str, typer.Option(metavar="ID")] = "",
    as_json: Json = False,
) -> None:
    """Set the project of a session, which its claims follow, or of one record."""
    if (name := name_choice(project, everywhere)) is None or bool(session) == bool(record):
        raise typer.BadParameter("Give a project or --everywhere, and --session or --record.")
    text = f"Its project is now {name}." if name else "It now has no project, so it reaches every one."
    if record:
        return emit(
            as_json,
            record_out(
                services.set_record_project(actor=COMMAND_LINE, space=space, ident=record, project=name)
            ),
            text,
        )
    chosen = get_session(space, session, COMMAND_LINE)
    services.set_session_project(actor=COMMAND_LINE, session=chosen, project=name)
    return emit(as_json, session_out(chosen), text)
