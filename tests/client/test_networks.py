"""A laptop behind a company's proxy and certificates, and one whose server is down for a while."""

import json
import socket
import socketserver
import ssl
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import mcp
import pytest

from tests.client.test_copy import RULE, connected, local  # noqa: F401
from tests.site.test_offline import write_certificate
from tests.support.installation import COMMAND

HOST = "alembic.corp.test"


class Gate(socketserver.ThreadingTCPServer):
    """Passes connections on to the server. As a proxy it is the only way to HOST, and signs for it itself."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, server_url, context=None, port=0):
        super().__init__(("127.0.0.1", port), Passing)
        self.target, self.context = urlsplit(server_url).port, context
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Passing(socketserver.BaseRequestHandler):
    def handle(self):
        near = self.request
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as far:
            if self.server.context:
                assert near.recv(4096).startswith(f"CONNECT {HOST}:443".encode())
                near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                near = self.server.context.wrap_socket(near, server_side=True)
            threading.Thread(target=copy, args=(far, near), daemon=True).start()
            copy(near, far)


def copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data.replace(f"Host: {HOST}".encode(), b"Host: 127.0.0.1"))
        target.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "all_proxy"])
def test_the_hook_goes_through_the_proxy_and_trusts_its_authority(connected, tmp_path, variable):  # noqa: F811
    write_certificate(certificate := tmp_path / "corp.pem", HOST)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    connected.flags = ["--server", f"https://{HOST}"]
    connected.env = {name: value for name, value in connected.env.items() if "proxy" not in name.lower()}

    with Gate(connected.server.url, context) as proxy:
        connected.env[variable] = f"http://127.0.0.1:{proxy.server_address[1]}"
        assert RULE not in connected.context("SessionStart", session="distrusting")
        connected.env["SSL_CERT_FILE"] = str(certificate)
        assert RULE in connected.context("SessionStart")

    connected.flags = ["--server", connected.server.url]
    del connected.env[variable]
    connected.run("connect", "codex", "--write", "--no-capture")
    settings = tomllib.loads(Path(connected.env["HOME"], ".codex", "config.toml").read_text())
    assert {variable, "SSL_CERT_FILE"} <= set(settings["mcp_servers"]["alembic"]["env_vars"])


def test_the_mcp_server_outlives_a_server_that_is_down_when_it_starts(connected):  # noqa: F811
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = ["mcp", "--server", f"http://127.0.0.1:{port}"]
    stdio = mcp.StdioServerParameters(
        command=COMMAND, args=arguments, env=connected.env, cwd=connected.folder
    )

    async def search(client):
        return json.dumps((await client.call_tool("memory_search", {"query": "squashed"})).content[0].text)

    async def use():
        async with mcp.Client(stdio) as client:
            with Gate(connected.server.url, port=port):
                assert RULE in await search(client)
        async with mcp.Client(stdio) as client:
            assert "memory_search" in [tool.name for tool in (await client.list_tools()).tools]
            assert "can't be reached" in await search(client)
            with Gate(connected.server.url, port=port):
                assert RULE in await search(client)

    with ThreadPoolExecutor(1) as pool:  # This thread may have a browser's event loop.
        pool.submit(anyio.run, use).result()
