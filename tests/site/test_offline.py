"""Nothing leaves the machine unasked, and what is sent to Redis over TLS goes only to the right server."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import network_guard
from tests.support.factories import MODEL, claude_lines, write_files
from tests.support.installation import wait_for


@pytest.fixture
def network_log(installation, tmp_path):
    """What the installation's processes tried. They start as a user's do, with no telemetry turned off."""
    (folder := tmp_path / "guard").mkdir()
    shutil.copy(network_guard.__file__, folder / "sitecustomize.py")
    (log := tmp_path / "network.log").touch()
    for name in list(installation.env):
        if "TELEMETRY" in name or name.upper().endswith("_PROXY"):
            del installation.env[name]
    path = os.pathsep.join(filter(None, [str(folder), installation.env.get("PYTHONPATH")]))
    installation.env |= {"PYTHONPATH": path, "NETWORK_LOG": str(log)}
    return log


def test_the_guard_stops_a_connection_and_a_library_that_would_report(installation, network_log):
    # These only raise the events, so nothing is attempted even if the guard is broken.
    for event in ("'socket.connect', None, ('outside.invalid', 443)", "'import', 'onnxruntime'"):
        script = f"import sys; sys.audit({event})"
        subprocess.run([sys.executable, "-c", script], env=installation.env, capture_output=True, check=False)

    assert network_log.read_text().splitlines() == [
        "stopped connection to outside.invalid",
        "stopped telemetry of onnxruntime",
    ]


def test_a_whole_offline_run_opens_no_outside_connection(
    installation, network_log, embedding_model, provider, tmp_path
):
    installation.env["ALEMBIC_EMBEDDING_MODEL"] = embedding_model
    said = "We left Redis because it lost jobs."
    history = write_files(tmp_path / "history", {"a.jsonl": claude_lines(said, "Noted.", cwd="/srv/shop")})
    server = installation.serve("--demo")

    installation("import", history, "--space", "team", "--write")
    installation("session", "distill", "--space", "team", "--model", MODEL)
    handout = installation("distill", "next", "--space", "team")
    reply = json.dumps({"records": [{"kind": "decision", "text": said, "quote": said}]})
    installation("distill", "submit", handout["id"], "--space", "team", "--model", MODEL, stdin=reply)
    claim = installation("review", "list", "--space", "team")[0]
    installation("review", "approve", claim["id"], "--space", "team")
    api = server.api()
    wait_for(lambda: api.get("/ready").status_code == 200)
    installation("index")
    found = api.get("/memory/search", params={"agent": "team", "q": "why not Redis?"}).json()
    installation("employee", "run", "example-release-manager", "--goal", "Plan")
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": "/srv/shop"}
    brief = installation("hook", stdin=json.dumps(event))
    installation("doctor")
    installation("backup", tmp_path / "backup")

    assert said in str(found)
    assert said in str(brief)
    assert set(network_log.read_text().splitlines()) == {"imported onnxruntime"}
    assert provider.requests == []


def test_the_model_is_fetched_without_telemetry(installation, network_log, provider):
    installation.env |= {"ALEMBIC_EMBEDDING_MODEL": "nobody/nothing", "HF_ENDPOINT": provider.url}

    assert "could not be fetched" in installation.run("index").stderr
    assert set(network_log.read_text().splitlines()) == {"imported huggingface_hub"}


def write_certificate(path, host):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret)


def listen(listener, context, heard):
    """Keep the first words of each client that accepts the certificate, until the listener is shut."""
    with suppress(OSError):
        while True:
            client = listener.accept()[0]
            with suppress(OSError), context.wrap_socket(client, server_side=True) as secure:
                heard.append(secure.recv(1000))


@pytest.mark.parametrize(
    ("host", "trust", "is_told"),
    [
        ("localhost", "none", False),
        ("localhost", "machine", True),
        ("localhost", "address", True),
        ("other.invalid", "machine", False),
        ("other.invalid", "address", False),
    ],
)
def test_redis_gets_its_password_only_with_a_trusted_certificate(
    installation, tmp_path, host, trust, is_told
):
    write_certificate(certificate := tmp_path / "redis.pem", host)
    context, heard = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(certificate)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=listen, args=[listener, context, heard], daemon=True).start()
        address = f"rediss://:hunter2@localhost:{listener.getsockname()[1]}/0"
        if trust == "address":
            address += f"?ssl_ca_certs={certificate}"
        if trust == "machine":
            installation.env["SSL_CERT_FILE"] = str(certificate)
        installation.env["ALEMBIC_REDIS_URL"] = address

        report = json.loads(installation.run("doctor", "--json").stdout)
        listener.shutdown(socket.SHUT_RDWR)

    assert "broker" in [one["name"] for one in report["checks"]]
    assert (b"hunter2" in b"".join(heard)) == is_told
