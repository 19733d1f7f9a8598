"""The ways to a connector, on stdio and on HTTP. Both count what it sends before anything parses it."""

import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from anyio.abc import Process
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from alembic_client.errors import Conflict

MAX_BYTES, MAX_LINES, MAX_VALUES = 16_000_000, 20_000, 500_000
_KEPT_OF_STDERR = 60_000
_SECONDS_TO_EXIT = 2


class Watch:
    """What one session has received. It ends the session as soon as that passes a limit."""

    def __init__(self, seconds: float) -> None:
        self.scope = anyio.move_on_after(seconds)
        self.refusal = ""
        self.stderr = b""
        self.response: httpx2.Response | None = None
        """To the last message that was posted."""
        self._totals: dict[str, int] = {}

    def count(self, amount: int, limit: int, what: str) -> None:
        self._totals[what] = self._totals.get(what, 0) + amount
        if self._totals[what] > limit:
            self.refuse(f"more than {limit:,} {what}")

    def refuse(self, what: str) -> None:
        self.refusal = self.refusal or f"The connector was cut off, because it sent {what}."
        self.scope.cancel()  # The library would swallow an error, and connect again.
        raise Conflict(self.refusal)


class _JsonMeter:
    """Counts one stream's bytes, lines and JSON values. A parsed value takes some 100 bytes, however short it was."""

    def __init__(self, watch: Watch, *, has_messages: bool) -> None:
        self._watch, self._has_messages = watch, has_messages
        self._unfinished = b""
        """What the next chunk must start with to be read rightly: an open string's quote, and half an escape."""

    def feed(self, chunk: bytes) -> None:
        self._watch.count(len(chunk), MAX_BYTES, "bytes")
        if self._has_messages:
            self._watch.count(max(chunk.count(b"\n"), chunk.count(b"\r")), MAX_LINES, "lines")
        text = (self._unfinished + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        # A stray quote in one message must not hide the values of the next.
        for line in text.replace(b"\r", b"\n").split(b"\n") if self._has_messages else [text]:
            pieces = line.split(b'"')
            self._watch.count(sum(map(b"".join(pieces[::2]).count, b",[{")), MAX_VALUES, "JSON values")
        is_in_string = len(pieces) % 2 == 0
        self._unfinished = b'"' * is_in_string + b"\\" * text.endswith(b"\\")


class _Metered(httpx2.AsyncByteStream):
    def __init__(self, chunks: Any, source: Any, feed: Callable[[bytes], None]) -> None:
        self._chunks, self._source, self._feed = chunks, source, feed

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async with aclosing(aiter(self._chunks)) as chunks:
            async for chunk in chunks:
                self._feed(chunk)
                yield chunk

    async def aclose(self) -> None:
        await self._source.aclose()


@asynccontextmanager
async def over_http(
    url: str, headers: dict[str, str], auth: httpx2.Auth | None, watch: Watch
) -> AsyncIterator[Any]:
    async def meter(response: httpx2.Response) -> None:
        """Count the body as it arrives, and again as it is unpacked."""
        if response.request.method == "POST":
            watch.response = response
        if "," in (encoding := response.headers.pop("content-encoding", "identity")):
            watch.refuse("an answer that is compressed more than once")
        raw = _Metered(
            response.stream, response.stream, lambda chunk: watch.count(len(chunk), MAX_BYTES, "bytes in all")
        )
        packed = httpx2.Response(200, headers={"content-encoding": encoding}, stream=raw)
        is_events = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        response.encoding = "utf-8"
        response.stream = _Metered(packed.aiter_bytes(), raw, _JsonMeter(watch, has_messages=is_events).feed)

    async with (
        httpx2.AsyncClient(
            headers=headers, auth=auth, timeout=120, event_hooks={"response": [meter]}
        ) as http,
        streamable_http_client(url, http_client=http, max_sse_event_size=None) as streams,
    ):
        yield streams


@asynccontextmanager
async def over_stdio(
    command: list[str], folder: str, env: dict[str, str], watch: Watch
) -> AsyncIterator[Any]:
    """Run a server as a child. The library's own transport reads a line of any length, and has no hook to count it."""
    to_session, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_session = anyio.create_memory_object_stream[SessionMessage]()
    child: Any = await anyio.open_process(
        command,
        env=get_default_environment() | env,  # HOME, PATH and the like, and nothing else of ours.
        cwd=folder if folder and Path(folder).is_dir() else None,
        start_new_session=True,
    )
    closed = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError, Conflict)

    async def read() -> None:
        meter, line = _JsonMeter(watch, has_messages=True), bytearray()
        with to_session, suppress(*closed):
            async for chunk in child.stdout:
                meter.feed(chunk)
                for piece in chunk.splitlines(keepends=True):
                    line += piece
                    if piece.endswith(b"\n"):
                        text, line = line.decode(errors="replace"), bytearray()
                        with suppress(ValueError, *closed):  # Many servers also print a banner or a log.
                            message = jsonrpc_message_adapter.validate_json(text, by_name=False)
                            await to_session.send(SessionMessage(message))

    async def read_stderr() -> None:
        with anyio.CancelScope(shield=True), suppress(*closed):  # Its last words say why it ended.
            async for chunk in child.stderr:
                watch.count(len(chunk), MAX_BYTES, "bytes on stderr")
                watch.stderr = (watch.stderr + chunk)[-_KEPT_OF_STDERR:]

    async def write() -> None:
        with to_session, suppress(*closed):
            async for one in from_session:
                text = one.message.model_dump_json(by_alias=True, exclude_unset=True)
                await child.stdin.send(f"{text}\n".encode())

    with to_session, incoming, outgoing, from_session:
        async with anyio.create_task_group() as tasks:
            for task in (read, read_stderr, write):
                tasks.start_soon(task)
            try:
                yield incoming, outgoing
            finally:
                incoming.close()
                with anyio.CancelScope(shield=True):
                    await _end(child, watch)
                tasks.cancel_scope.cancel()


async def _end(child: Process, watch: Watch) -> None:
    """End a child and all that it started: by closing its input, then by SIGTERM, then by SIGKILL."""
    with anyio.move_on_after(_SECONDS_TO_EXIT), suppress(anyio.BrokenResourceError, OSError):
        await child.stdin.aclose()  # type: ignore[union-attr]
    for harsher in (signal.SIGTERM, signal.SIGKILL):
        with anyio.move_on_after(_SECONDS_TO_EXIT):
            while child.returncode is None and not watch.refusal:
                await anyio.sleep(0.01)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, harsher)
    with anyio.move_on_after(_SECONDS_TO_EXIT):
        await child.aclose()
