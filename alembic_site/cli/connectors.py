import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, table
from alembic_site.cli.loopback import RedirectCatcher
from alembic_site.cli.options import Group
from employees.connectors import services, signin
from employees.connectors.client import Address
from employees.connectors.shapes import ConnectorOut, connector_out
from foundation.accounts.actors import COMMAND_LINE

commands = Group("Register MCP servers whose tools employees can use.")
Name = Annotated[str, typer.Argument(metavar="NAME")]
Tools = Annotated[list[str], typer.Argument(metavar="TOOL...")]


@commands.command()
def add(
    name: Name,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]")] = None,
    url: Annotated[str, typer.Option("--url", metavar="URL", help="A server on streamable HTTP.")] = "",
    allow: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Let it run without asking.")
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="It is kept encrypted.")
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=VALUE]", help="A value is kept encrypted. Without one it is read at each call."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Register a connector, or replace the one of that name."""
    pairs = [one.partition("=") for one in env or ()]
    address = Address(
        url,
        services.parse_headers(header or ()),
        command or [],
        env={key: value for key, is_given, value in pairs if is_given},
        variables=[key for key, is_given, _ in pairs if not is_given],
    )
    added = connector_out(
        services.add_connector(actor=COMMAND_LINE, name=name, address=address, allow=allow or ())
    )
    emit(as_json, added, _describe(added))


@commands.command("sign-in")
def sign_in(
    name: Name,
    paste: Annotated[
        bool, typer.Option("--paste", help="The browser is on another machine: ask where it was sent.")
    ] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Where the browser comes back to.")] = 8765,
    client_id: Annotated[
        str, typer.Option(metavar="ID", help="Of an app that you registered with the provider.")
    ] = "",
    client_secret: Annotated[
        str, typer.Option(metavar="SECRET", envvar="ALEMBIC_CONNECTOR_SECRET", help="It is kept encrypted.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Sign in to a connector by OAuth. Everyone who uses it then acts as that account."""
    with nullcontext() if paste else RedirectCatcher(port) as catcher:
        begun = signin.begin_sign_in(
            actor=COMMAND_LINE,
            name=name,
            callback=f"http://127.0.0.1:{port}{signin.CALLBACK_PATH}",
            client_id=client_id,
            client_secret=client_secret,
        )
        then = (
            "Waiting for the browser. If it is on another machine, stop this and add --paste."
            if catcher
            else "The browser ends on a page of 127.0.0.1 that doesn't load. Paste that page's address:"
        )
        typer.echo(
            "Everyone who uses an employee with this connector will act as the account that you choose. "
            f"Open this address:\n\n{begun.url}\n\n{then}",
            err=True,
        )
        redirected_to = catcher.wait_for(begun.state) if catcher else sys.stdin.readline()
    shown = connector_out(signin.finish_sign_in(actor=COMMAND_LINE, redirected_to=redirected_to))
    emit(as_json, shown, _describe(shown))


@commands.command("list")
def list_(as_json: Json = False) -> None:
    """Ask each connector for its tools, and list them."""
    found = [connector_out(services.refresh(one)) for one in services.list_connectors()]
    emit(as_json, found, "\n\n".join(map(_describe, found)) or "No connectors. Try `alembic connector add`.")


@commands.command("allow")
def allow_(name: Name, tools: Tools, as_json: Json = False) -> None:
    """Let these tools run without asking, as they were last listed."""
    _set_allowed(name, tools, True, as_json)


@commands.command()
def disallow(name: Name, tools: Tools, as_json: Json = False) -> None:
    """Make each call to these tools wait for a person."""
    _set_allowed(name, tools, False, as_json)


@commands.command()
def remove(name: Name, as_json: Json = False) -> None:
    """Forget a connector and its credentials."""
    services.remove_connector(actor=COMMAND_LINE, name=name)
    emit(as_json, {"removed": name}, "Removed.")


def _set_allowed(name: str, tools: list[str], allowed: bool, as_json: bool) -> None:
    for tool in tools:
        services.set_allowed(actor=COMMAND_LINE, name=name, tool=tool, allowed=allowed)
    emit(as_json, shown := connector_out(services.get_connector(name)), _describe(shown))


def _describe_permission(*, is_allowed: bool, has_changed: bool) -> str:
    if is_allowed:
        return "runs freely"
    return "changed: waits" if has_changed else "waits"


def _describe(connector: ConnectorOut) -> str:
    rows = [
        (
            tool["name"],
            _describe_permission(is_allowed=tool["allowed"], has_changed=tool["changed"]),
            "read-only" if tool["read_only_hint"] else "-",
            tool["description"],
        )
        for tool in connector["tools"]
    ]
    users = ", ".join(connector["employees"]) or "nobody yet"
    heading = (
        f"{connector['name']} ({connector['target']}), used by {users}. {connector['error'] or 'It answers.'}"
    )
    if connector["needs_sign_in"]:
        return f"{heading} Run `alembic connector sign-in {connector['name']}`."
    return f"{heading}\n{table(('Tool', 'A call', 'Claims', 'Description'), rows, 'It has no tools.')}"
