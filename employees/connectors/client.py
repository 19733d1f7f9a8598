"""Speaking to one MCP server. Nothing leaves here unbounded, unmasked, or with the server's credentials in it."""

import json
import os
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from string import Template
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from alembic_client.errors import Conflict
from alembic_client.masking import find_secrets, mask
from alembic_client.text import clean, shorten
from employees.connectors.failures import SignInNeeded, explain, list_missing_scopes
from employees.connectors.grants import GrantStore
from employees.connectors.results import render_result
from employees.connectors.waiting import query, wait_for
from foundation.db import release_connection

if TYPE_CHECKING:
    from mcp import Client

T = TypeVar("T")
LIST_SECONDS, CALL_SECONDS = 20, 60
MAX_TOOLS, MAX_PAGES, MAX_DESCRIPTION, MAX_SCHEMA, MAX_READ = 200, 50, 4000, 20_000, 60_000
_SHORTEST_CREDENTIAL = 6
_SECRET_NAME = re.compile("key|token|secret|pass|pwd|auth|cred", re.IGNORECASE)
_HARMLESS = re.compile(r"[A-Za-z_-]{1,11}|(?:/[\w.-]+)+/?|[a-z]+/[a-z+-]+")
"""A plain word, a path or a media type. Hiding those would spoil every result and schema that holds them."""


@dataclass(frozen=True, repr=False)
class Address:
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    command: list[str] = field(default_factory=list)
    folder: str = ""
    env: dict[str, str] = field(default_factory=dict)
    variables: list[str] = field(default_factory=list)
    """Those of our own environment that it gets: as they are, or as `$NAME` in a header."""
    grant: int = 0
    """The key of its `Grant`, if it signs in by OAuth. Tokens are kept there, so new ones don't change this."""
    secrets: list[str] = field(default_factory=list)
    """The grant's tokens and client secret, as one session comes to know them. They are never stored here."""

    @property
    def has_authorization(self) -> bool:
        return "authorization" in map(str.lower, self.headers) or bool(urlsplit(self.url).username)

    def read_variables(self) -> dict[str, str]:
        if missing := [name for name in self.variables if name not in os.environ]:
            raise Conflict(f"It needs {missing[0]}, which is not set where Alembic runs.")
        return {name: os.environ[name] for name in self.variables}

    def hide(self, text: str) -> str:
        url = urlsplit(self.url)
        named = [
            *self.env.items(),
            *((name, os.environ.get(name, "")) for name in self.variables),
            *self.headers.items(),
            *((name, value.rpartition(" ")[2]) for name, value in self.headers.items()),
            *parse_qsl(url.query),
        ]
        words = [part for word in self.command for part in word.split("=", 1)]
        known = {self.url, url.password or "", *self.secrets}
        known |= {
            value for name, value in named if _SECRET_NAME.search(name) or not _HARMLESS.fullmatch(value)
        }
        known |= {value for flag, value in pairwise(words) if flag[:1] == "-" and _SECRET_NAME.search(flag)}
        known |= {part for part in url.path.split("/") if not _HARMLESS.fullmatch(part)}
        known |= {secret for _, secret in find_secrets(" ".join(self.command))}
        for secret in sorted(known, key=len, reverse=True):
            if len(secret) >= _SHORTEST_CREDENTIAL:
                for form in (secret, json.dumps(secret)[1:-1]):
                    text = text.replace(form, "[redacted credential]")
        return text

    def screen(self, text: str) -> str:
        return mask(clean(self.hide(text)[:MAX_READ]))[0]


def fetch_tools(address: Address, *, quote_stderr: bool = False) -> list[dict[str, Any]]:
    """List the tools. Only whoever registers them may see a complaint on stderr, which may name the arguments."""
    address = replace(address, secrets=[])

    async def fetch(client: "Client") -> list[dict[str, Any]]:
        found: list[Any] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            found += page.tools
            if len(found) > MAX_TOOLS or not (cursor := page.next_cursor):
                break
        if cursor or len(found) > MAX_TOOLS:
            raise Conflict(f"It lists more than {MAX_TOOLS} tools, or more than {MAX_PAGES} pages of them.")
        return [
            {
                "name": clean(tool.name)[:200],
                "description": address.screen(tool.description or "")[:MAX_DESCRIPTION],
                "input_schema": json.loads(address.hide(schema)),
                "read_only": bool(tool.annotations and tool.annotations.read_only_hint),
            }
            for tool in {tool.name: tool for tool in found}.values()
            if len(schema := json.dumps(tool.input_schema)) <= MAX_SCHEMA and "\\u0000" not in schema
        ]

    return _converse(address, fetch, LIST_SECONDS, quote_stderr=quote_stderr)


def use_tool(address: Address, name: str, given: dict[str, Any]) -> str:
    address, was_sent = replace(address, secrets=[]), False

    def call(client: "Client") -> Awaitable[Any]:
        nonlocal was_sent
        was_sent = True
        return client.call_tool(name, given)

    try:
        result = _converse(address, call, CALL_SECONDS)
    except Conflict as error:
        raise Conflict(f"{error} The call may have had an effect." if was_sent else str(error)) from None
    text = address.screen(render_result(result, MAX_READ))
    if result.is_error:
        raise Conflict(shorten(text, 2000) or "The tool failed, and gave no reason.")
    return text


def find_provider(address: Address) -> str:
    """Return the issuer that signs people in to a connector, or nothing if it publishes none."""
    from mcp.client.oauth import OAuthError, OAuthSteps, StepContext

    release_connection()
    try:
        found = wait_for(lambda: OAuthSteps().discover(StepContext(server_url=address.url)))
    except OAuthError as error:
        if error.reason in ("metadata_not_found", "insecure_server_url"):
            return ""
        raise Conflict(shorten(address.screen(str(explain(error))), 400)) from None
    # Where nothing is published, the library guesses endpoints, and leaves out all that it has no field for.
    return found.authorization_server.issuer if found.authorization_server.model_extra else ""


def revoke_tokens(address: Address) -> None:
    """Ask the provider to end a connector's sign-in. Not every provider can, and it may be down."""
    from mcp.client.oauth import OAuthError

    store = GrantStore(address.grant, [])
    with suppress(OAuthError):
        wait_for(store.open_auth(address.url, store.read_client()).delete_tokens)


def _converse(
    address: Address, ask: Callable[["Client"], Awaitable[T]], seconds: float, *, quote_stderr: bool = False
) -> T:
    """Ask one question in a session of its own, so that nothing is held open between questions."""
    from mcp import Client

    from employees.connectors.transports import Watch, over_http, over_stdio

    named, store = address.read_variables(), GrantStore(address.grant, address.secrets)
    headers = {
        name: Template(value).safe_substitute(named) if named else value
        for name, value in address.headers.items()
    }
    auth = store.open_auth(address.url, store.read_client()) if address.grant else None

    async def run() -> T:
        watch, answers = Watch(seconds), []
        failure: Exception = Conflict(f"The connector did not answer within {seconds} seconds.")
        transport = (
            over_http(address.url, headers, auth, watch)
            if address.url
            else over_stdio(address.command, address.folder, address.env | named, watch)
        )
        try:
            with watch.scope:
                async with Client(transport) as client:
                    answers.append(await ask(client))
        except Exception as error:
            failure = error
        if answers:  # However the session ended.
            return answers[0]
        refusal = Conflict(watch.refusal) if watch.refusal else explain(failure, watch.response)
        reason = shorten(address.screen(str(refusal)), 400)
        if quote_stderr and (said := address.screen(watch.stderr.decode(errors="replace")).strip()):
            reason += f" It wrote: {shorten(said.splitlines()[-1], 300)}"
        if isinstance(refusal, SignInNeeded):
            await query(lambda: store.note_refusal(reason, list_missing_scopes(failure)))
        raise type(refusal)(reason)

    release_connection()
    return wait_for(run)
