"""Registering connectors, asking them for their tools, and allowing those."""

import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from alembic_client.errors import Conflict, Forbidden, Invalid, NotFound
from alembic_client.text import clean, quoted, suggest
from employees.connectors.client import Address, fetch_tools, find_provider, revoke_tokens
from employees.connectors.failures import NOT_SIGNED_IN, SignInNeeded, Unauthorized
from employees.connectors.models import Grant, McpServer, fingerprint
from employees.connectors.tools import keep_usable, open_address
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.validation import check_url
from foundation.db import exclusive, save_changes
from foundation.vault import lock

MANAGE = "manage connectors"
_NAME = re.compile(r"(?!.*__)[a-z0-9](?:[a-z0-9_-]{0,28}[a-z0-9])?")
_OUR_VARIABLES = ("ALEMBIC_", "ANTHROPIC_", "OPENAI_", "AWS_", "GOOGLE_APPLICATION_")


def list_connectors() -> QuerySet[McpServer]:
    return McpServer.objects.select_related("grant").order_by("name")


def list_failing_connectors() -> QuerySet[McpServer]:
    """List the connectors that did not answer when they were last asked."""
    return list_connectors().exclude(error="")


def get_connector(name: str) -> McpServer:
    if server := list_connectors().filter(name=clean(name).lower()).first():
        return server
    raise NotFound(f"There is no connector {quoted(name)}. `alembic connector list` names them.")


def parse_headers(lines: Iterable[str]) -> dict[str, str]:
    pairs = [line.partition(":") for line in lines if line.strip()]
    return {name.strip(): value.strip() for name, _, value in pairs}


def add_connector(*, actor: Actor, name: str, address: Address, allow: Sequence[str] = ()) -> McpServer:
    """Register a connector, if it answers or offers a sign-in. It replaces any of its name, and all that that had."""
    actor.require(Role.ADMIN, MANAGE)
    if not _NAME.fullmatch(name := name.lower()):
        raise Invalid(
            "A connector's name has up to 30 letters and digits, with - or one _ between them.", field="name"
        )
    address = _check_address(actor, address)
    target = check_url(address.url) if address.url else Path(address.command[0]).name[:200]
    tools, needs_sign_in = [], False
    try:
        tools = keep_usable(name, fetch_tools(address, quote_stderr=True))
    except Unauthorized:
        if address.has_authorization or not find_provider(address):
            raise
        if allow:
            raise Invalid(
                "It lists its tools only after a sign-in. Allow them then.", field="allow"
            ) from None
        needs_sign_in = True
    fields = {
        "transport": "http" if address.url else "stdio",
        "target": target,
        "locked": lock(asdict(address)),
        "tools": tools,
        "allowed": {tool: fingerprint(_find_tool(tools, tool)) for tool in allow},
        "error": NOT_SIGNED_IN if needs_sign_in else "",
        "needs_sign_in": needs_sign_in,
        "checked_at": timezone.now(),
    }
    _revoke(name)
    with exclusive("connectors"):
        server = McpServer.objects.update_or_create(name=name, defaults=fields)[0]
        Grant.objects.filter(server=server).delete()
        audit.note(actor.name, "connector", "added", f"{name}, allowing {', '.join(allow) or 'no tool'}")
        if needs_sign_in:
            give_grant(server)
    return get_connector(name)


def give_grant(server: McpServer) -> Address:
    """Return a connector's address with a grant, which it gets if it has none."""
    with exclusive("connectors"):
        if get_connector(server.name).locked != server.locked:
            raise Conflict("The connector has changed meanwhile. Begin again.")
        if not (address := open_address(server)).grant:
            address = replace(address, grant=Grant.objects.create(server=server).pk)
            save_changes(server, locked=lock(asdict(address)))
        return address


def _revoke(name: str) -> None:
    for server in list_connectors().filter(name=name, grant__isnull=False):
        with suppress(Conflict):  # Such as one under another secret key.
            revoke_tokens(open_address(server))


def _check_address(actor: Actor, address: Address) -> Address:
    if (address.command or address.variables) and not actor.is_command_line:
        raise Forbidden(
            "A command runs on the server, so only the server's own command line can register one."
        )
    if bool(address.url) == bool(address.command):
        raise Invalid("Give either --url URL or, after --, a command.", field="url")
    if ours := [name for name in address.variables if name.upper().startswith(_OUR_VARIABLES)]:
        raise Invalid(f"{ours[0]} is one of Alembic's own secrets or settings, and no connector gets those.")
    for name, value in address.headers.items():
        if not (re.fullmatch(r"[\w-]{1,100}", name, re.ASCII) and re.fullmatch(r"[ -~]{1,8000}", value)):
            raise Invalid("Write each header as `Name: value`, in ASCII.", field="headers")
    has_stray_headers, has_stray_env = address.headers and address.command, address.env and address.url
    if has_stray_headers or has_stray_env:
        raise Invalid("--header goes with --url, and --env NAME=VALUE with a command.")
    if not address.command:
        return address
    if not (program := shutil.which(address.command[0])):  # A worker's PATH and folder may be others.
        raise NotFound(f"There is no program {quoted(address.command[0])}. Give its whole path.")
    return replace(
        address, command=[str(Path(program).absolute()), *address.command[1:]], folder=str(Path.cwd())
    )


def refresh(server: McpServer) -> McpServer:
    """Ask a connector for its tools as they are now. A failure is noted, and the last list stays."""
    found: dict[str, Any] = {"error": "", "needs_sign_in": False}
    try:
        found["tools"] = keep_usable(server.name, fetch_tools(open_address(server)))
    except Conflict as error:
        found = {"error": str(error), "needs_sign_in": isinstance(error, SignInNeeded)}
    McpServer.objects.filter(pk=server.pk, locked=server.locked).update(**found, checked_at=timezone.now())
    return get_connector(server.name)


def check_connector(*, actor: Actor, name: str) -> McpServer:
    actor.require(Role.ADMIN, MANAGE)
    return refresh(get_connector(name))


def set_allowed(*, actor: Actor, name: str, tool: str, allowed: bool, seen: str = "") -> McpServer:
    """Set whether a tool runs without asking. `seen` is its fingerprint as the admin was shown it."""
    actor.require(Role.ADMIN, MANAGE)
    with exclusive("connectors"):
        server = get_connector(name)
        now = fingerprint(_find_tool(server.tools, tool))
        if allowed and seen not in ("", now):
            raise Conflict(f"{quoted(tool)} has changed since you looked. Read it again.")
        server.allowed.pop(tool, None)
        server.allowed |= {tool: now} if allowed else {}
        server.save(update_fields=["allowed"])
        audit.note(actor.name, "connector", "allowed" if allowed else "disallowed", f"{server.name}: {tool}")
    return server


def remove_connector(*, actor: Actor, name: str) -> None:
    actor.require(Role.ADMIN, MANAGE)
    _revoke(get_connector(name).name)
    with exclusive("connectors"):
        (server := get_connector(name)).delete()
        audit.note(actor.name, "connector", "removed", server.name)


def _find_tool(tools: Sequence[Mapping[str, Any]], name: str) -> dict[str, Any]:
    named = {tool["name"]: tool for tool in tools}
    if name not in named:
        advice = suggest(name, named) or f" It has {', '.join(named) or 'none'}."
        raise NotFound(f"The connector has no tool {quoted(name)}.{advice}", field="allow")
    return dict(named[name])
