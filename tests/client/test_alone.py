"""The client in a virtualenv of its own, against a real server."""

import json
import subprocess
import tomllib
from pathlib import Path

import mcp
import pytest
import typer

from alembic_client.cli import app as client_app
from alembic_site.cli import app as server_app
from tests.coding_agents.test_connect import talk
from tests.environment import CLIENT
from tests.support.factories import ROOT, claude_lines, employee_file, write_files
from tests.support.installation import Installation, wait_for

DECISION = "We decided to keep refunds in the ledger service."
FACT = "Invoices close on the fifth."


@pytest.fixture
def laptop(tmp_path):
    with Installation(tmp_path / "laptop" / "data", command=CLIENT, database_url="") as made:
        made.env["HOME"] = str(made.home.parent)
        made.env.pop("PYTHONPATH", None)
        yield made


@pytest.mark.client
def test_it_is_small_and_has_none_of_the_servers_libraries():
    folder = Path(CLIENT).parent.parent
    installed = {path.name for path in folder.glob("lib/*/site-packages/*")}

    assert "alembic_client" in installed
    assert not installed & {"alembic_site", "django", "numpy", "onnxruntime", "faiss"}
    assert sum(path.lstat().st_size for path in folder.glob("lib/**/*")) < 100_000_000


@pytest.mark.client
def test_once_connected_every_command_reaches_the_server_without_naming_it(installation, laptop, tmp_path):
    server = installation.serve("--no-worker")
    api = server.api("member")
    api.post("/memory/semantic", json={"agent": "team", "record": {"fact": FACT}})
    api.put("/employees/ana", json=employee_file(stores=["semantic"], agents=["team"]))
    name = api.get("/me").json()["name"]
    laptop.env["ALEMBIC_TOKEN"] = installation("token", "create", name, "--scope", "laptop")["token"]
    laptop("connect", "claude", "--server", server.url, "--capture", "garden", "--space", "team", "--write")
    del laptop.env["ALEMBIC_TOKEN"]
    files = {"a.jsonl": claude_lines(DECISION, "Noted."), "b.jsonl": claude_lines("Captured", session="s2")}
    history = write_files(tmp_path / "history", files)

    assert laptop("import", history / "a.jsonl", "--space", "team", "--write")["new"] == 2
    request = laptop("distill", "next", "--space", "team")
    reply = json.dumps({"records": [{"kind": "decision", "text": "Refunds stay there.", "quote": DECISION}]})
    submitted = laptop("distill", "submit", request["id"], "--space", "team", "--model", "m", stdin=reply)
    assert submitted["kept"] == 1
    assert FACT in laptop("employee", "memory", "ana")["block"]
    stdio = mcp.StdioServerParameters(command=CLIENT, args=["mcp"], env=laptop.env, cwd=tmp_path)
    _, [(_, found)] = talk(lambda: stdio, ("memory_search", {"query": "invoices"}))
    assert FACT in found

    checks = laptop("doctor")["checks"]
    assert [one["name"] for one in checks] == ["hook", "server", "token", "versions", "claude hooks", "copy"]
    start = {"hook_event_name": "SessionStart", "session_id": "s", "source": "compact", "cwd": "/srv/garden"}
    assert FACT in wait_for(lambda: laptop.run("hook", stdin=json.dumps(start)).stdout)
    settings = laptop.home.parent / ".claude/settings.json"
    line = json.loads(settings.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    stop = {"hook_event_name": "Stop", "session_id": "s2", "transcript_path": str(history / "b.jsonl")}
    subprocess.run(
        line, shell=True, input=json.dumps(stop), text=True, env={"HOME": str(tmp_path)}, check=True
    )
    wait_for(lambda: installation.execute("SELECT 1 FROM memory_record WHERE text = 'Captured'"))
    assert not list(laptop.home.glob("*.sqlite3"))

    settings.unlink()
    laptop.env["ALEMBIC_TOKEN"] = "alb_wrong"
    assert "token, claude hooks, copy." in laptop.run("doctor").stderr


@pytest.mark.client
@pytest.mark.parametrize(
    "words", ["serve", "distill auto --off", "import --skills", "distill next --space a"]
)
def test_what_needs_the_server_says_what_to_install(laptop, words):
    done = laptop.run(*words.split())

    assert done.returncode == 1
    assert "install alembic-hermes in place of" in done.stderr


def test_each_of_the_servers_commands_is_in_the_client_or_is_refused_by_it():
    client, server = (typer.main.get_command(app.assemble()).commands for app in (client_app, server_app))
    lacking = server.keys() - client.keys()
    for name in ("distill", "employee"):
        lacking |= {f"{name} {word}" for word in server[name].commands.keys() - client[name].commands.keys()}

    assert lacking == client_app.SERVER_COMMANDS


def test_the_server_depends_on_all_that_the_client_does():
    client, server = (
        set(tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"])
        for folder in (ROOT / "client", ROOT)
    )

    assert client <= server


def test_the_connect_page_shows_the_line_that_installs_it(member, monkeypatch):
    monkeypatch.setenv("ALEMBIC_GIT_URL", "https://git.example/alembic")

    assert "git+https://git.example/alembic#subdirectory=client" in member.get("/connect/").text
