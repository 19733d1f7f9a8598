"""The MCP server: an employee's tools over streamable HTTP. Slow to import, so loaded on use."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import anyio
from django.conf import settings
from django.db import connection
from django.http.request import split_domain_port, validate_host
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import JSONResponse

from alembic_client.errors import AlembicError, Forbidden
from alembic_client.mcp import make_server
from coding_agents import tools
from foundation.db import OUTAGES, as_refusal
from foundation.web.middleware import admit_token

T = TypeVar("T")


def call_and_close(function: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """Call a function that uses the database from a worker thread, whose connection nobody else closes."""
    try:
        return function(*arguments, **options)
    except OUTAGES as error:
        raise as_refusal(error) from None
    finally:
        connection.close()


def _admit(request: Request) -> Server[Any]:
    """Return the server for a request's token. Of pages, which a browser names, only our own may send one."""
    if (origin := request.headers.get("origin")) is not None:
        host = request.headers.get("host", "")
        is_ours = origin.partition("://")[2] == host and validate_host(
            split_domain_port(host)[0], settings.ALLOWED_HOSTS
        )
        if not (is_ours or origin in settings.CSRF_TRUSTED_ORIGINS):
            raise Forbidden("This address takes no request from another site's page.")
    actor = admit_token(request.headers, "/mcp")
    employee = tools.choose_employee(actor, request.query_params.get("employee", ""))
    slug, project = employee.slug if employee else "", request.query_params.get("project", "")
    run = partial(call_and_close, tools.run_tool, actor, slug, project=project)
    listed = tools.list_tools(actor, slug)
    return make_server(lambda: listed, run)


async def serve_http(scope: Any, receive: Any, send: Any) -> None:
    """Answer one request, keeping no state. Django's middleware never sees it, so the token is checked here."""
    request = Request(scope)
    try:
        server = await anyio.to_thread.run_sync(call_and_close, _admit, request)
    except AlembicError as error:
        return await JSONResponse({"detail": str(error)}, error.status, error.headers)(scope, receive, send)
    if request.method != "POST":
        return await JSONResponse({"detail": "This address takes POST."}, 405, {"Allow": "POST"})(
            scope, receive, send
        )
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        return await manager.handle_request(scope, receive, send)
