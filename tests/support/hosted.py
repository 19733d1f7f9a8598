"""A hosted MCP server: the official library's own, with its OAuth endpoints, as a process on loopback.

Refresh tokens rotate, and one that is sent twice ends every sign-in. `POST /state` reads and changes `STATE`.
"""

import asyncio
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlencode

import httpx2

APP = {"client_id": "our-app", "client_secret": "walnut-and-quince"}
STATE = {"seconds": 3600, "delay": 0, "scope": "", "access": {}, "refresh": {}, "issued": [], "refreshes": 0}


class Hosted:
    def __init__(self, origin):
        self.origin, self.url = origin, f"{origin}/mcp"

    def state(self, **changes):
        return httpx2.post(f"{self.origin}/state", json=changes, timeout=60).json()

    def agree(self, url):
        """Do what a person does at the provider, and return where it sends the browser."""
        return httpx2.get(url).headers["location"]


@contextmanager
def run_hosted():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        descriptor, port = listener.fileno(), listener.getsockname()[1]
        process = subprocess.Popen([sys.executable, "-I", __file__, str(descriptor)], pass_fds=[descriptor])
    try:
        yield Hosted(f"http://127.0.0.1:{port}")
    finally:
        process.kill()
        process.wait()


def serve(listener):
    import uvicorn
    from mcp.server import MCPServer
    from mcp.server.auth import provider as kinds
    from mcp.server.auth.middleware.auth_context import get_access_token
    from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
    from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
    from starlette.responses import JSONResponse, Response

    origin, clients, codes = f"http://127.0.0.1:{listener.getsockname()[1]}", {}, {}

    def issue(client, scopes):
        access, refresh = secrets.token_hex(8), secrets.token_hex(8)
        about = {"client_id": client.client_id, "scopes": scopes}
        STATE["access"][access], STATE["refresh"][refresh] = about, about
        STATE["issued"] += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=STATE["seconds"])

    class Provider:
        async def get_client(self, client_id):
            if client_id != APP["client_id"]:
                return clients.get(client_id)
            return OAuthClientInformationFull(
                **APP, redirect_uris=[STATE["redirect"]], token_endpoint_auth_method="client_secret_post"
            )

        async def register_client(self, client_info):
            clients[client_info.client_id] = client_info.model_copy(update={"scope": "write"})
            STATE["issued"] += filter(None, [client_info.client_secret])

        async def authorize(self, client, params):
            assert params.resource == f"{origin}/mcp"
            code = secrets.token_hex(8)
            given = params.model_dump(exclude={"state"}) | {"scopes": params.scopes or []}
            codes[code] = kinds.AuthorizationCode(
                code=code, client_id=client.client_id, expires_at=time.time() + 60, **given
            )
            return f"{params.redirect_uri}?{urlencode({'code': code, 'state': params.state, 'iss': STATE['iss']})}"

        async def load_authorization_code(self, client, authorization_code):
            return codes.pop(authorization_code, None)

        async def exchange_authorization_code(self, client, authorization_code):
            return issue(client, authorization_code.scopes)

        async def load_refresh_token(self, client, refresh_token):
            if about := STATE["refresh"].pop(refresh_token, None):
                return kinds.RefreshToken(token=refresh_token, **about)
            return STATE.update(access={}, refresh={})

        async def exchange_refresh_token(self, client, refresh_token, scopes):
            STATE["refreshes"] += 1
            await asyncio.sleep(STATE["delay"])
            return issue(client, scopes)

        async def load_access_token(self, token):
            about = STATE["access"].get(token)
            return about and kinds.AccessToken(token=token, resource=f"{origin}/mcp", **about)

        async def revoke_token(self, token):
            STATE.update(access={}, refresh={})

    settings = AuthSettings(
        issuer_url=origin,
        resource_server_url=f"{origin}/mcp",
        validate_token_resource=True,
        client_registration_options=ClientRegistrationOptions(enabled=True),
        revocation_options=RevocationOptions(enabled=True),
    )
    STATE["iss"] = str(settings.issuer_url)
    server = MCPServer("hosted", auth_server_provider=Provider(), auth=settings, log_level="CRITICAL")

    @server.tool()
    def whoami() -> str:
        """Say whose token this is."""
        return f"You came with {get_access_token().token}"

    @server.tool()
    def file_ticket() -> dict[str, int]:
        """File a ticket."""
        return {"ticket": 7}

    @server.custom_route("/state", ["POST"])
    async def state(request):
        STATE.update(await request.json())
        return JSONResponse(STATE)

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        token = STATE["access"].get(headers.get(b"authorization", b"").decode().removeprefix("Bearer "))
        answer = inner
        if scope.get("path") == "/register" and STATE.get("redirect"):
            answer = Response(status_code=403)
        elif b"mcp-name" in headers and STATE["scope"] not in ("", *(token or {}).get("scopes", ())):
            challenge = f'Bearer error="insufficient_scope", scope="{STATE["scope"]}"'
            answer = Response(status_code=403, headers={"WWW-Authenticate": challenge})
        await answer(scope, receive, send)

    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
