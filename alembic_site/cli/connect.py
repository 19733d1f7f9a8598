"""`alembic connect`: set a coding agent up in one step, and test that."""

import json
import subprocess
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from alembic_site.cli.options import Group, Json, Server
from alembic_site.cli.output import emit, fail
from coding_agents import hook
from coding_agents.connecting import AGENTS, Setup, are_hooks_off, plan_changes
from coding_agents.delivering import HookEvent, deliver
from coding_agents.serving import list_tools
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.text import counted
from foundation.core.validation import check_name
from foundation.laptop import find_connection, read_failures
from memory.access import private_spaces, require_writable
from memory.core.records import DEFAULT_AGENT
from operations.doctor.checks import Check, check
from sessions.core.repositories import read_repository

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
    space: Annotated[str, typer.Option("--space", "--agent", metavar="SPACE", help="Where they go.")] = "",
    remove: Annotated[bool, typer.Option("--remove", help="Undo all of it.")] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Change the files. Without this, only show how.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Set up a coding agent's hooks, MCP server and distilling skill."""
    setup, connection, checks = Setup(agent, (server or "").rstrip("/"), employee), None, []
    if not remove:
        may_ask = write and sys.stdin.isatty() and not as_json
        connection = _choose(setup, [] if no_capture else capture, space, may_ask=may_ask)
    changes = plan_changes(setup, connection)
    if write and connection is not None:
        checks = _test(setup, connection)  # A wrong address or token stops here, before anything is changed.
    for change in changes if write else ():
        change.write()
    if checks:
        checks.append(_test_hook(setup))
    projects = connection["projects"] if connection else []
    report = {
        "written": write,
        "changes": [{"path": str(change.path), "change": change.summary} for change in changes],
        "projects": projects,
        "space": connection["space"] if connection and projects else None,
        "checks": checks,
    }
    lines = [f"{change.path}\n  {change.summary}" for change in changes] or ["Nothing needs changing."]
    lines += [f"{'ok' if one['ok'] else 'FAILED':6} {one['name']}: {one['detail']}" for one in checks]
    if projects and not write:
        lines.append(f"Sessions of {', '.join(projects)} would go to the space {report['space']}.")
    if not write:
        lines.append("This was a preview. Add --write to make these changes." * bool(changes))
    elif not remove:
        trust = " It runs new hooks only once you have trusted them, under /hooks." * (agent == "codex")
        lines.append(f"Start a new session of {AGENTS[agent]}.{trust}")
    emit(as_json, report, "\n".join(filter(None, lines)))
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
    if projects and not space:
        usual = known["space"] or ("" if setup.server else DEFAULT_AGENT)
        space = typer.prompt("Into which space?", default=usual or None) if may_ask else usual
        if not space:
            fail("Say with --space where the sessions go. Everyone who is signed in can read an open one.")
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


def _test(setup: Setup, connection: dict[str, Any]) -> list[Check]:
    event = hook.describe({"hook_event_name": "SessionStart", "session_id": "trial"})
    event |= {"employee": setup.employee, "is_trial": True}
    space, projects = connection["space"], connection["projects"]
    if setup.server:
        from coding_agents.remote import Remote

        remote = Remote(setup.server, connection["token"])
        brief, tools = (
            remote.call("POST", "/hooks", event)["context"],
            len(remote.call("GET", "/tools")["items"]),
        )
        question = {"agent": space, "sessions": []}
        is_private = projects and remote.call("POST", "/capture/missing?details=true", question)["private"]
    else:
        brief, tools = (
            deliver(COMMAND_LINE, HookEvent(**event)),
            len(list_tools(COMMAND_LINE, setup.employee)),
        )
        is_private = projects and require_writable(COMMAND_LINE, space) in private_spaces()
    readers = "which is private" if is_private else "which everyone who is signed in can read"
    captured = f"Sessions of {', '.join(projects)} go to {space}, {readers}."
    records = counted(brief.count("\n- ["), "record")
    return [
        check("memory", "", f"A session in this folder would start with {records}."),
        check("tools", "", f"{counted(tools, 'tool')} can be reached."),
        check(
            "capture", "", captured if projects else "No session is captured. Choose projects with --capture."
        ),
    ]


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
