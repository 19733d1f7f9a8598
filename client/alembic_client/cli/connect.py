"""`alembic connect`: set a coding agent up in one step, and test that."""

import json
import subprocess
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from alembic_client.answers import Answering
from alembic_client.checks import Check, check
from alembic_client.cli.documents import describe_documents, import_documents
from alembic_client.cli.options import Employee, Group, Json, Server, find_data_folder
from alembic_client.cli.output import describe_problem, emit, fail
from alembic_client.cues.moments import Kind, Moment
from alembic_client.histories.repositories import is_path, read_repository
from alembic_client.laptop import (
    find_connected_server,
    find_connection,
    find_home,
    read_connections,
    read_failures,
)
from alembic_client.names import check_name
from alembic_client.places import find_checkout, find_place, find_top
from alembic_client.settings import Setup, find_hook_problem, plan_changes, read_setup
from alembic_client.store import DataFolder, ServerStore, Store, sync_mirror
from alembic_client.sync import name_copy
from alembic_client.text import counted
from alembic_client.wiring import AGENTS

commands = Group()


class CodingAgent(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    GEMINI = "gemini"
    COPILOT = "copilot"


@commands.command("hook")
def hook_(
    employee: Employee = "",
    server: Server = None,
    home: Annotated[str, typer.Option(metavar="DIR", help="In place of ALEMBIC_HOME.")] = "",
    notes: Annotated[
        bool, typer.Option("--notes", help="Stop no call, and give its record afterwards.")
    ] = False,
    agent: Annotated[
        str, typer.Option("--for", metavar="gemini|copilot", help="Answer in this agent's form.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Answer a coding agent's hook event on standard input. It always exits with 0."""
    # For a script that calls this in its own process. The command itself never gets as far as this.
    command = [
        *Setup("", server or "", employee).command("hook"),
        f"--home={home or find_home()}",
        f"--for={agent}",
    ]
    done = subprocess.run(
        [*command, "--notes"] if notes else command,
        input=sys.stdin.buffer.read(),
        stdout=subprocess.PIPE,
        check=False,
    )
    print(done.stdout.decode(), end="")


@commands.command()
def connect(
    context: typer.Context,
    agent: Annotated[
        CodingAgent, typer.Argument(metavar="claude|codex|gemini|copilot", case_sensitive=False)
    ],
    server: Server = None,
    employee: Employee = "",
    capture: Annotated[
        list[str] | None,
        typer.Option(
            "--capture", "--project", metavar="P", help="Import this project's sessions as they stop."
        ),
    ] = None,
    no_capture: Annotated[bool, typer.Option("--no-capture", help="Import none, and don't ask.")] = False,
    space: Annotated[
        str,
        typer.Option(
            "--space",
            "--agent",
            metavar="SPACE",
            help="Where they go. The default is that of `alembic import`.",
        ),
    ] = "",
    notes: Annotated[
        bool | None,
        typer.Option(
            "--notes/--stops",
            help="Turn stops into notes, or back into stops.",
        ),
    ] = None,
    docs: Annotated[
        bool, typer.Option("--docs", help="Also import this repository's CLAUDE.md, rule files and ADRs.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Undo all of it.")] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Change the files. Without this, only show how.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Set up a coding agent's hooks, MCP server and distilling skill."""
    folder = None if server or remove else find_data_folder(context)
    if folder:
        folder.prepare()
    elif not (server or remove):
        server = find_connected_server(agent)
    if agent == CodingAgent.GEMINI and capture:
        fail(
            "Gemini CLI's sessions can't be captured. Bring them in with `alembic import ~/.gemini/tmp --watch`."
        )
    former, connection = read_setup(agent), None
    setup = Setup(agent, (server or "").rstrip("/"), employee, former.notes if notes is None else notes)
    checks: list[Check] = []
    if not remove:
        may_ask = write and sys.stdin.isatty() and not as_json
        captures_none = no_capture or agent == CodingAgent.GEMINI
        connection = _choose(setup, folder, [] if captures_none else capture, space, may_ask=may_ask)
    changes = plan_changes(setup, connection)
    projects = connection["projects"] if connection else []
    destination = connection["space"] if connection and projects else ""
    if projects and folder:
        destination = folder.find_history_space(destination)[0]
    if write and connection is not None:
        # A wrong address or token stops here, before anything is changed.
        store = folder or ServerStore(setup.server, connection["token"])
        checks, destination = _test(store, employee, projects, destination)
    documents = None
    if docs and connection is not None:
        store = folder or ServerStore(setup.server, connection["token"])
        top = find_top(str(Path.cwd())) or fail("--docs reads the repository that you are in. Run it in one.")
        documents = import_documents([Path(top)], store, connection["space"], write)
    for change in changes if write else ():
        change.write()
    if write:
        _delete_unused_copy(former)
    if checks:
        checks.append(try_hook(setup))
    report = {
        "written": write,
        "changes": [{"path": str(change.path), "change": change.summary} for change in changes],
        "projects": projects,
        "space": destination or None,
        "checks": checks,
        **({"docs": documents} if documents else {}),
    }
    lines = [f"{change.path}\n  {change.summary}" for change in changes] or ["Nothing needs changing."]
    lines += [f"{'ok' if one['ok'] else 'FAILED':6} {one['name']}: {one['detail']}" for one in checks]
    if documents:
        lines += [describe_documents(documents), *map(describe_problem, documents["problems"])]
    if projects and not write:
        where = f"the space {destination}" if destination else "your own private space"
        lines.append(f"Sessions of {', '.join(projects)} would go to {where}.")
    if changes and not write:
        lines.append("This was a preview. Add --write to make these changes.")
    if write and not remove:
        lines.append(f"Start a new session of {AGENTS[agent]}.")
        if agent == CodingAgent.CODEX:
            lines[-1] += " It runs new hooks only once you have trusted them, under /hooks."
    emit(as_json, report, "\n".join(lines))
    if failed := [one for one in checks if not one["ok"]]:
        fail(failed[0]["detail"])


def _delete_unused_copy(former: Setup) -> None:
    """Delete the copy and the diary that an agent had, unless a connected agent still answers from them."""
    setups = [read_setup(agent) for known in read_connections().values() for agent in known["agents"]]
    name = name_copy(former.server, former.employee)
    if name not in [name_copy(one.server, one.employee) for one in setups]:
        for path in find_home().glob(f"copies/{name}.*"):
            path.unlink(missing_ok=True)


def _choose(
    setup: Setup, folder: DataFolder | None, capture: list[str] | None, space: str, *, may_ask: bool
) -> dict[str, Any]:
    """Return the token, projects and space. What isn't given is asked for, or else stays as it was."""
    known = find_connection(setup.server, setup.agent)
    token = known["token"] if setup.server else ""
    if setup.server and may_ask and not token:
        token = typer.prompt("Your token, from the server's Connect page", hide_input=True).strip()
    if capture is None and may_ask:
        if here := read_repository(str(Path.cwd())):
            typer.echo(f"This folder's project is {here.name}.")
        question = (
            "Which projects' sessions should be captured? Give names or folders with commas between, or none"
        )
        answer = typer.prompt(question, default=", ".join(known["projects"]) or "none")
        capture = [name.strip() for name in answer.split(",") if name.strip() not in ("", "none")]
    projects = known["projects"] if capture is None else [_as_pattern(name) for name in capture]
    needs_space = projects and folder and folder.has_several_people()
    if needs_space and may_ask and not space:
        space = typer.prompt("Into which space?", default=known["space"] or None)
    return {
        "token": token,
        "projects": projects,
        "space": check_name(space, field="space") if space else known["space"],
    }


def _as_pattern(given: str) -> str:
    """Return what to capture. A folder stands for its repository, or else for all that is under it."""
    folder = Path(given).expanduser()
    if not ((is_path(given) or given.startswith(".")) and folder.is_dir()):
        return given
    found = read_repository(str(folder.resolve()))
    return found.name if found else str(folder.resolve())


def _test(store: Store, employee: str, projects: list[str], space: str) -> tuple[list[Check], str]:
    """Fill the copy, and return the checks of a connection and the space that its sessions will go to."""
    tools, is_private = len(store.list_tools(employee)), False
    if projects:
        space, is_private = store.find_history_space(space)
    mirror, here = sync_mirror(store, employee), str(Path.cwd())
    place = find_place(mirror, find_checkout(mirror, here, afresh=True), here)
    brief = Answering(mirror.copy, place, {}).answer(Moment(Kind.START)).context
    readers = "which is private" if is_private else "which everyone who is signed in can read"
    captured = f"Sessions of {', '.join(projects)} go to {space}, {readers}."
    records = counted(brief.count("\n- ["), "record")
    checks = [
        check("memory", "", f"A session in this folder would start with {records}."),
        check("tools", "", f"{counted(tools, 'tool')} can be reached."),
        check(
            "capture", "", captured if projects else "No session is captured. Choose projects with --capture."
        ),
    ]
    return checks, space


def try_hook(setup: Setup) -> Check:
    """Run the very line that the agent will run."""
    before = read_failures(60)
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "trial", "prompt": ""}
    done = subprocess.run(
        setup.hook_line, shell=True, input=json.dumps(event), capture_output=True, text=True, check=False
    )
    problem = done.stderr.strip() or " ".join(read_failures(60)[len(before) :])
    problem = find_hook_problem(setup.agent) or problem
    return check("hook", problem and f"The hook failed: {problem}", "It runs, and answers in time.")
