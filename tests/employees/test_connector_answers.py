"""What becomes of a connector's answer: its errors, its parts, and its size."""

import json
import os
import socket
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from alembic_client.errors import Conflict
from employees.connectors.client import Address, use_tool
from tests.support import unruly
from tests.support.installation import is_alive

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
import django; django.setup()
from alembic_client.errors import Conflict
from employees.connectors.client import Address, fetch_tools
for address in json.load(sys.stdin):
    try:
        fetch_tools(Address(**address))
    except Conflict as error:
        print(error)
"""


@pytest.fixture(scope="module")
def server():
    with unruly.Unruly() as running:
        yield running


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("status/401", "needs a sign-in, or a valid header"),
        ("status/403", "forbids this"),
        ("status/404", "nothing at that address"),
        ("status/405", "takes no POST"),
        ("status/429", "too many requests"),
        ("status/500", "fault of its own (HTTP 500)"),
        ("status/503", "unavailable for now"),
        ("page", "not an MCP server on streamable HTTP: it answered with a web page"),
        ("api", "no JSON-RPC message"),
    ],
)
def test_an_error_names_its_cause(cli, server, path, cause):
    assert cause in cli.refusal("connector", "add", "x", "--url", f"{server.url}/{path}")


def test_a_connection_that_fails_names_its_cause(cli, server, tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=127.0.0.1")
    now, pem = datetime.now(UTC), serialization.Encoding.PEM
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "pem").write_bytes(private + signed.sign(key, hashes.SHA256()).public_bytes(pem))
    context, secure = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), unruly.Unruly()
    context.load_cert_chain(tmp_path / "pem")
    secure.socket = context.wrap_socket(secure.socket, server_side=True)

    with secure, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for port, cause in (
            (deaf.getsockname()[1], "connection was refused"),
            (secure.server_port, "certificate is not trusted: self"),
            (server.server_port, "No TLS connection"),
        ):
            assert cause in cli.refusal("connector", "add", "x", "--url", f"https://127.0.0.1:{port}/mcp")


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("parts", "structured", "shown"),
    [
        ([text("Filed.")], {"id": 7, "by": "Zoë"}, 'Filed.\n{"id": 7, "by": "Zoë"}'),
        ([text('{\n "by": "Al", "id": 7}')], {"id": 7, "by": "Al"}, '{\n "by": "Al", "id": 7}'),
        ([text("Hello")], {"result": "Hello"}, "Hello"),
        ([text("1"), text("2")], {"result": [1, 2]}, "1\n2"),
        ([], {"rows": []}, '{"rows": []}'),
        (
            [{"type": "resource_link", "uri": "https://x.test/t/7", "name": "Bug", "description": "Open."}],
            None,
            "Link: Bug <https://x.test/t/7> Open.",
        ),
        (
            [{"type": "image", "data": "QUJD", "mimeType": "image/png"}],
            {"data": "QUJD", "width": 3},
            '[image left out: only text is shown]\n{"data": "[left out]", "width": 3}',
        ),
    ],
)
def test_links_and_structured_content_are_kept_once(server, parts, structured, shown):
    result = {"content": parts, "structuredContent": structured}

    assert use_tool(Address(f"{server.url}/result"), "echo", result) == shown


def test_a_malformed_result_is_not_quoted(server):
    with pytest.raises(Conflict, match=r"^Its answer is not a valid CallToolResult of MCP\. The call may"):
        use_tool(Address(f"{server.url}/result"), "echo", {"content": [{"token": "walnut"}]})


def test_marks_inside_a_text_are_not_counted_as_values(server):
    table = '"a\\",{[,' * 400_000

    assert use_tool(Address(f"{server.url}/result"), "echo", {"content": [text(table)]})[:80] == table[:80]


def test_floods_are_cut_off_under_a_cap_on_memory_and_time(server, tmp_path):
    limits = {"line": "bytes", "newlines": "lines", "notes": "lines", "dense": "values", "quoted": "values"}
    command = [sys.executable, "-I", unruly.__file__]
    cases = [({"command": [*command, flood, "1", str(tmp_path)]}, limit) for flood, limit in limits.items()]
    cases += [({"command": [*command, "line", "2", str(tmp_path)]}, "on stderr")]
    cases += [
        ({"url": f"{server.url}/{path}"}, limit)
        for path, limit in {
            "json/plain/line": "bytes",
            "json/gzip/line": "bytes",
            "json/gzip/dense": "values",
            "json/gzip,gzip/line": "more than once",
            "sse/plain/line": "bytes",
            "sse/gzip/newlines": "lines",
            "sse/plain/notes": "lines",
            "sse/gzip/dense": "values",
        }.items()
    ]

    ended = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input=json.dumps([address for address, _ in cases]),
        env=os.environ | {"DJANGO_SETTINGS_MODULE": "alembic_site.settings"},
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
    )

    assert (ended.returncode, ended.stderr) == (0, "")
    for refusal, (address, limit) in zip(ended.stdout.splitlines(), cases, strict=True):
        assert refusal.startswith("The connector was cut off"), address
        assert limit in refusal, address
    assert [is_alive(int(one.stem)) for one in tmp_path.glob("*.pid")] == [False] * 6
