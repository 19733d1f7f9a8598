"""`alembic connect`: set a coding agent up in one step, and test that."""

import json
import subprocess
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from alembic_client import hook
from alembic_client.histories.repositories import read_repository
from alembic_client.laptop import find_connection, read_failures
from alembic_client.names import check_name
from alembic_client.settings import AGENTS, Setup, are_hooks_off, plan_changes
from alembic_client.text import counted
from alembic_site.cli.options import Group, Json, Server
from alembic_site.cli.output import emit, fail
from coding_agents.context import HookEvent, deliver
from coding_agents.tools import list_tools
from foundation.accounts.actors import COMMAND_LINE
from foundation.accounts.people import has_several_people
from memory.access import private_spaces
from memory.spaces.services import name_history_space
from operations.doctor.checks import Check, check

commands = Group()
Employee = Annotated[str, typer.Option(metavar="ID", help="Read only what this employee binds.")]


class CodingAgent(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"


@commands.command("hook")
def hook_(employee: Employee = "", server: Server = None, as_json: Json = False) -> None:
    """Answer a coding agent's hook event on standard input. It always exits with 0."""
    # For a script that calls this in its own process. The command itself never gets as far as this.
    done = subprocess.run(
        Setup("", server or "", employee).command("hook"),
        input=sys.stdin.buffer.read(),
        stdout=subprocess.PIPE,
        check=False,
    )
    print(done.stdout.decode(), end="")


@commands.command()
def connect(
    agent: Annotated[CodingAgent, typer.Argument(metavar="claude|codex", case_sensitive=False)],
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
    remove: Annotated[bool, typer.Option("--remove", help="Undo all of it.")] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Change the files. Without this, only show how.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Set up a coding agent's hooks, MCP server and distilling skill."""
    setup, connection = Setup(agent, (server or "").rstrip("/"), employee), None
    checks: list[Check] = []
    if not remove:
        may_ask = write and sys.stdin.isatty() and not as_json
        connection = _choose(setup, [] if no_capture else capture, space, may_ask=may_ask)
    changes = plan_changes(setup, connection)
    projects = connection["projects"] if connection else []
    destination = connection["space"] if connection and projects else ""
    if projects and not setup.server:
        destination = name_history_space(COMMAND_LINE, destination)
    if write and connection is not None:
        # A wrong address or token stops here, before anything is changed.
        checks, destination = _test(setup, connection, destination)
    for change in changes if write else ():
        change.write()
    if checks:
        checks.append(_test_hook(setup))
    report = {
        "written": write,
        "changes": [{"path": str(change.path), "change": change.summary} for change in changes],
        "projects": projects,
        "space": destination or None,
        "checks": checks,
    }
    lines = [f"{change.path}\n  {change.summary}" for change in changes] or ["Nothing needs changing."]
    lines += [f"{'ok' if one['ok'] else 'FAILED':6} {one['name']}: {one['detail']}" for one in checks]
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


def _choose(setup: Setup, capture: list[str] | None, space: str, *, may_ask: bool) -> dict[str, Any]:
    """What isn't given is asked for, or else stays as it was. At first, nothing is captured."""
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
    needs_space = projects and not setup.server and has_several_people()
    if needs_space and may_ask and not space:
        space = typer.prompt("Into which space?", default=known["space"] or None)
    return {
        "token": token,
        "projects": projects,
        "space": check_name(space, field="space") if space else known["space"],
    }


def _as_pattern(given: str) -> str:
    """A folder stands for its repository, or else for all that is under it."""
    folder = Path(given).expanduser()
    if not (given.startswith((".", "~", "/")) and folder.is_dir()):
        return given
    found = read_repository(str(folder.resolve()))
    return found.name if found else str(folder.resolve())


def _test(setup: Setup, connection: dict[str, Any], space: str) -> tuple[list[Check], str]:
    """The checks of a connection, and the space that its sessions will go to."""
    event = hook.describe({"hook_event_name": "SessionStart", "session_id": "trial"})
    event |= {"employee": setup.employee, "is_trial": True}
    projects, is_private = connection["projects"], False
    if setup.server:
        from alembic_client.remote import Remote
        from alembic_client.upload import ask_for_space

        remote = Remote(setup.server, connection["token"])
        brief, tools = (
            remote.call("POST", "/hooks", event)["context"],
            len(remote.call("GET", "/tools")["items"]),
        )
        if projects:
            space, is_private = ask_for_space(remote, space)
    else:
        brief, tools = (
            deliver(COMMAND_LINE, HookEvent(**event)),
            len(list_tools(COMMAND_LINE, setup.employee)),
        )
        is_private = space in private_spaces()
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


def _test_hook(setup: Setup) -> Check:
    """The very line that the agent will run."""
    before, event = (
        read_failures(60),
        {"hook_event_name": "UserPromptSubmit", "session_id": "trial", "prompt": ""},
    )
    done = subprocess.run(
        setup.hook_line, shell=True, input=json.dumps(event), capture_output=True, text=True, check=False
    )
    problem = done.stderr.strip() or " ".join(read_failures(60)[len(before) :])
    if are_hooks_off(setup.agent):
        problem = "disableAllHooks is set in settings.json, so Claude Code will never run it."
    return check("hook", problem and f"The hook failed: {problem}", "It runs, and answers in time.")
