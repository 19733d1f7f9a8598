from typing import Annotated

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, table
from alembic_site.cli.options import Group
from employees.connectors import services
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
    return f"{heading}\n{table(('Tool', 'A call', 'Claims', 'Description'), rows, 'It has no tools.')}"
