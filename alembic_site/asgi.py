import asyncio
import os
import warnings
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import orjson
from django.conf import settings
from django.core.asgi import get_asgi_application

from operations.database import pool_connections

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "alembic_site.settings")
# WhiteNoise serves our few small files with a plain iterator.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
UPLOAD_PATHS = ("/import/", "/api/v1/imports/")

_django: Callable[[dict[str, Any], Receive, Send], Awaitable[None]] = get_asgi_application()  # type: ignore[assignment]
pool_connections()


async def application(scope: dict[str, Any], receive: Receive, send: Send) -> None:
    """Django, behind a limit on the body, all of which it would save to disk before any view could refuse."""
    if scope["path"] in ("/mcp", "/mcp/"):
        from coding_agents.mcp_server import serve_http

        return await serve_http(scope, receive, send)
    is_upload = scope["path"].startswith(UPLOAD_PATHS)
    limit = settings.MAX_UPLOAD_BYTES + 2**20 if is_upload else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    declared = int(dict(scope["headers"]).get(b"content-length", 0))
    received, is_whole = 0, False

    async def receive_within_limit() -> Mapping[str, Any]:
        nonlocal received, is_whole
        if is_whole and scope["method"] != "GET":
            # Told of a hang-up, Django would abandon the request after its view had acted, and forget the answer.
            await asyncio.Event().wait()
        if declared <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            is_whole = message["type"] == "http.request" and not message.get("more_body")
            if received <= limit:
                return message
        stated = settings.MAX_UPLOAD_BYTES if is_upload else limit
        body = orjson.dumps({"detail": f"The request is larger than {stated / 2**20:,g} MB. Send less."})
        await send(
            {
                "type": "http.response.start",
                "status": 413,
                "headers": [(b"content-type", b"application/json")],
            }
        )
        await send({"type": "http.response.body", "body": body})
        return {"type": "http.disconnect"}

    return await _django(scope, receive_within_limit, send)
