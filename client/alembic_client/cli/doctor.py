"""`alembic doctor`: the checks of a connected laptop, or of a data folder."""

import shlex
import time
from typing import Annotated, Any

import typer

from alembic_client import __version__
from alembic_client.checks import Check, check, check_hook_log
from alembic_client.cli.options import Group, Json, Server, find_data_folder
from alembic_client.cli.output import emit, fail
from alembic_client.errors import AlembicError
from alembic_client.laptop import read_connections
from alembic_client.settings import Setup, find_hook_problem, read_setup
from alembic_client.sync import Mirror
from alembic_client.text import counted
from alembic_client.wiring import AGENTS

commands = Group()


@commands.command()
def doctor(
    context: typer.Context,
    online: Annotated[
        bool, typer.Option("--online", help="Also try a real provider, for a few cents.")
    ] = False,
    model: Annotated[str | None, typer.Option(help="The model to try. Default: one that is in use.")] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Check the installation, and say how to mend what is wrong."""
    servers = [server.rstrip("/")] if server else [address for address in read_connections() if address]
    folder = None if server else find_data_folder(context)
    report: dict[str, Any] = {}
    if folder and (folder.exists() or not servers):
        checks, report, ending = folder.examine(online, model)
    elif online:
        fail("--online tries the server's provider, so run `alembic doctor --online` on the server.")
    else:
        checks, ending = [check_hook_log()], ""
        if not servers:
            checks.append(
                check("server", "None is connected. Run the line on your server's Connect page.", "")
            )
    if folder:
        checks += _check_agents("")
    for address in servers:
        checks += _check_server(address) + _check_agents(address)
    lines = [f"{'ok' if one['ok'] else 'MEND':<5} {one['name']:<15} {one['detail']}" for one in checks]
    emit(as_json, {**report, "checks": checks}, "\n".join([*lines, "", ending]).strip())
    if failed := [one["name"] for one in checks if not one["ok"]]:
        fail(f"To mend: {', '.join(failed)}. Each check says how.")


def _check_server(address: str) -> list[Check]:
    from alembic_client.remote import Refused, Remote  # The HTTP client is slow to import.

    answers = check("server", "", f"{address} answers.")
    try:
        me = Remote(address).call("GET", "/me")
    except Refused as error:
        return [answers, check("token", f"{error} Connect again, with a token from its Connect page.", "")]
    except AlembicError as error:
        return [check("server", str(error), "")]
    mismatch = ""
    if me["version"] != __version__:
        mismatch = (
            f"This is version {__version__}, and the server's is {me['version']}. "
            "Install the client again, with the line on its Connect page."
        )
    return [
        answers,
        check("token", "", f"The server knows it as {me['name']}'s."),
        check("versions", mismatch, f"Both sides have version {__version__}."),
    ]


def _check_agents(address: str) -> list[Check]:
    agents = read_connections().get(address, {}).get("agents", {})
    checks = [
        check(f"{agent} hooks", find_hook_problem(agent), f"{AGENTS[agent]} has all of them.")
        for agent in agents
    ]
    employees = {read_setup(agent).employee for agent in agents}
    return checks + [_check_copy(Setup("", address, employee)) for employee in sorted(employees)]


def _check_copy(setup: Setup) -> Check:
    copy = Mirror(setup.server, setup.employee).copy
    advice = f"Run `{shlex.join(['alembic', 'sync', *setup.options])}`."
    if not (synced_at := copy.read_meta("synced_at", 0)):
        return check("copy", f"This machine has no copy of the records. {advice}", "")
    age = f"was brought up to date {_describe_age(time.time() - synced_at)} ago"
    problem = "" if copy.is_fresh else f"It {age}, so it is not used. {advice}"
    return check("copy", problem, f"It holds {counted(copy.count(), 'record')}, and {age}.")


def _describe_age(seconds: float) -> str:
    minutes = max(int(seconds // 60), 0)
    if minutes < 120:
        return counted(minutes, "minute")
    return counted(minutes // 60, "hour") if minutes < 48 * 60 else counted(minutes // (24 * 60), "day")
