"""The makers' own programs, in a scratch home, against a loopback model."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.environment import CODING_AGENTS
from tests.support.factories import ROOT, claude_lines, write_files
from tests.support.installation import COMMAND, wait_for

pytestmark = pytest.mark.agents
SAID, CLAIM = "We keep refunds in the ledger service.", "Refunds are kept in the ledger service."
PROMPT, REPLY = "Move the refunds out of the ledger service", "The team decided against that."
TEXT = {"type": "text", "text": REPLY}
USAGE = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant"}
STREAMS = {
    "/v1/messages": [
        {
            "type": "message_start",
            "message": MESSAGE | {"model": "claude-sonnet-5-5", "content": [], "usage": USAGE},
        },
        {"type": "content_block_start", "index": 0, "content_block": TEXT | {"text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": TEXT | {"type": "text_delta"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": USAGE},
        {"type": "message_stop"},
    ],
    "/v1/responses": [
        {"type": "response.created", "response": {"id": "r"}},
        {
            "type": "response.output_item.done",
            "item": MESSAGE | {"content": [TEXT | {"type": "output_text"}]},
        },
        {"type": "response.completed", "response": {"id": "r", "usage": USAGE}},
    ],
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        events = STREAMS.get(self.path.partition("?")[0], [])
        self.send_response(200 if events else 404)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(
            "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events).encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("way", ["claude", "codex", "plugin"])
def test_an_approved_record_reaches_the_request_and_the_session_comes_back(
    installation, model, tmp_path, way
):
    repository = write_files(tmp_path / "shop", {"README.md": "A shop."})
    for arguments in (["init", "-q"], ["remote", "add", "origin", "git@git.example:acme/shop.git"]):
        subprocess.run(["git", *arguments], cwd=repository, check=True)
    installation(
        "import", write_files(tmp_path / "h", {"a.jsonl": claude_lines(SAID, cwd=str(repository))}), "--write"
    )
    ident = installation("distill", "next", "--agent", "team")["id"]
    reply = json.dumps({"records": [{"kind": "decision", "text": CLAIM, "quote": SAID}]})
    installation("distill", "submit", ident, "--agent", "team", "--model", "m", stdin=reply)
    installation("review", "approve", installation("review", "list")[0]["id"], "--agent", "team")
    server = installation.serve("--no-worker")
    installation("user", "add", "bo", "--role", "member")
    token = installation("token", "create", "bo", "--scope", "laptop")["token"]
    provider = (
        f'[model_providers.local]\nname = "local"\nbase_url = "{model.url}/v1"\nwire_api = "responses"\n'
    )
    quiet = "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[features]\nplugins = false\n"
    home = write_files(
        tmp_path / "laptop", {".codex/config.toml": f'model_provider = "local"\n{quiet}{provider}'}
    )
    environment = {
        "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}",
        "HOME": str(home),
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": model.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def run(*command, **variables):
        done = subprocess.run(
            command,
            cwd=repository,
            env=environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    if way == "plugin":
        options = {"server": server.url, "token": token, "projects": "shop", "space": "team"}
        run(CODING_AGENTS, "plugin", "marketplace", "add", ROOT)
        run(
            CODING_AGENTS,
            "plugin",
            "install",
            "alembic@alembic",
            *(f"--config={k}={v}" for k, v in options.items()),
        )
    else:
        run(
            COMMAND,
            "connect",
            way,
            "--server",
            server.url,
            "--capture",
            ".",
            "--space",
            "team",
            "--write",
            ALEMBIC_TOKEN=token,
        )
    if way == "codex":  # A person would trust the hooks once, under /hooks.
        run(Path(CODING_AGENTS).with_name("codex"), "exec", "--dangerously-bypass-hook-trust", PROMPT)
    else:
        run(CODING_AGENTS, "-p", PROMPT)

    request = next(one for one in reversed(model.requests) if PROMPT in one)
    assert request.count(CLAIM) == 1
    assert "alembic-distill" in request
    statement = "SELECT text FROM memory_record WHERE author = 'bo' ORDER BY id"
    wait_for(lambda: len(installation.execute(statement)) > 1)
    assert installation.execute(statement) == [(PROMPT,), (REPLY,)]
    assert installation("project", "list")[0]["sessions"] == 2
