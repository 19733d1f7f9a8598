"""Speaking to one MCP server. Nothing leaves here unbounded, unmasked, or with the server's credentials in it."""

import asyncio
import json
import os
import re
import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from alembic_client.errors import Conflict
from alembic_client.masking import find_secrets, mask
from alembic_client.text import clean, shorten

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
        known = {self.url, url.password or ""}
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


def fetch_first_tools(address: Address) -> list[dict[str, Any]]:
    """List the tools for whoever registers them, who alone sees a complaint that may name the arguments."""
    with tempfile.TemporaryFile() as log:
        try:
            return fetch_tools(address, log.fileno())
        except Conflict as error:
            log.seek(max(log.seek(0, os.SEEK_END) - MAX_READ, 0))
            said = address.screen(log.read().decode(errors="replace")).strip().splitlines()
            raise Conflict(f"{error} It wrote: {shorten(said[-1], 300)}" if said else str(error)) from None


def fetch_tools(address: Address, log: int = subprocess.DEVNULL) -> list[dict[str, Any]]:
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

    return _converse(address, fetch, LIST_SECONDS, log)


def use_tool(address: Address, name: str, given: dict[str, Any]) -> str:
    try:
        result = _converse(address, lambda client: client.call_tool(name, given), CALL_SECONDS)
    except Conflict as error:
        raise Conflict(f"{error} The call may have had an effect.") from None
    parts = [
        getattr(one, "text", None) or getattr(getattr(one, "resource", None), "text", None) or _name_part(one)
        for one in result.content
    ]
    text = address.screen(
        "\n".join(parts) if parts else json.dumps(result.structured_content or "").strip('"')
    )
    if result.is_error:
        raise Conflict(shorten(text, 2000) or "The tool failed, and gave no reason.")
    return text


def _name_part(part: Any) -> str:
    return "" if part.type == "text" else f"[{part.type} left out: only text is shown]"


def _converse(
    address: Address, ask: Callable[["Client"], Awaitable[T]], seconds: float, log: int = subprocess.DEVNULL
) -> T:
    """Ask one question in a session of its own, so that nothing is held open between questions."""

    async def run() -> T:
        async with asyncio.timeout(seconds), _connect(address, log) as client:
            return await ask(client)

    try:
        with ThreadPoolExecutor(1) as thread:  # The caller's may have a running loop.
            return thread.submit(lambda: asyncio.run(run())).result()
    except Exception as failure:
        cause: BaseException = failure
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, Conflict):
            raise cause from None
        if isinstance(cause, TimeoutError):
            raise Conflict(f"The connector did not answer within {seconds} seconds.") from None
        reason = shorten(address.screen(str(cause)), 300).rstrip(".") or type(cause).__name__
        raise Conflict(f"The connector failed: {reason}.") from None


@asynccontextmanager
async def _connect(address: Address, log: int) -> AsyncIterator["Client"]:
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

    named = address.read_variables()
    if address.url:
        headers = {
            name: Template(value).safe_substitute(named) if named else value
            for name, value in address.headers.items()
        }
        async with (
            httpx2.AsyncClient(headers=headers, timeout=2 * CALL_SECONDS) as http,
            Client(streamable_http_client(address.url, http_client=http)) as client,
        ):
            yield client
    else:
        program, *arguments = address.command
        folder = address.folder if Path(address.folder).is_dir() else None
        # The library adds HOME, PATH and the like, and nothing else of ours.
        server = StdioServerParameters(command=program, args=arguments, env=address.env | named, cwd=folder)
        # It hands `errlog` to the subprocess, which takes a descriptor as well as a file.
        async with Client(stdio_client(server, errlog=log)) as client:  # type: ignore[arg-type]
            yield client
