"""The hook, `connect` and capture, through the installed command."""

import json
import os
import shutil
import socket
import sys
import tomllib
from functools import partial

import pytest

from alembic_client.settings import Setup, plan_changes
from tests.support.factories import claude_lines, write_files
from tests.support.installation import Installation, wait_for

QUEUE = "The order queue runs on Postgres, and not on Redis."
AGAINST = "Move the order queue to Redis"
TEAM = ("--agent", "team")


@pytest.fixture
def laptop(tmp_path):
    with Installation(tmp_path / "laptop" / "data", database_url="") as made:
        made.env["HOME"] = str(made.home.parent)
        yield made


def event(name="UserPromptSubmit", **more):
    return json.dumps(
        {"hook_event_name": name, "session_id": "s", "cwd": "/srv/shop", "prompt": AGAINST, **more}
    )


def test_the_command_answers_from_the_data_folder_and_from_a_server_without_django(installation, laptop):
    installation("memory", "decision", "add", *TEAM, "--record", {"decision": QUEUE, "project": "shop"})
    server = installation.serve("--no-worker")
    laptop.env["ALEMBIC_TOKEN"] = server.api().headers["Authorization"].split()[1]
    laptop.command = [
        sys.executable,
        "-c",
        "import sys; sys.modules['django'] = None; import alembic_site.__main__",
    ]

    def run(machine, *flags):
        return machine.run("hook", *flags, stdin=event(session_id=os.urandom(4).hex())).stdout

    for way in (partial(run, installation), partial(run, laptop, "--server", server.url)):
        # On a busy machine it may give up, as it should.
        output = wait_for(way)
        answer = json.loads(output)["hookSpecificOutput"]
        assert answer["hookEventName"] == "UserPromptSubmit"
        assert QUEUE in answer["additionalContext"]


def test_any_failure_tells_the_agent_nothing_and_the_doctor_tells_of_it(laptop):
    laptop.env["ALEMBIC_TOKEN"] = "alb_x"
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        key = "ghp_" + "a1B2" * 9
        runs = [
            laptop.run("hook", "--nonsense", stdin=event()),
            laptop.run("hook", stdin="not JSON"),
            laptop.run("hook", "--server", "ftp://x", stdin=event()),
            laptop.run("hook", "--server", address, stdin=event(prompt=f"Use {key}")),
        ]
        with deaf.accept()[0] as connection:
            sent = b"".join(iter(lambda: connection.recv(9999), b"")).decode()

    assert {(run.returncode, run.stderr) for run in runs} == {(0, "")}
    assert {key for run in runs for key in json.loads(run.stdout or "{}")} == {"systemMessage"}
    assert "POST /api/v1/sync" in sent
    assert key not in sent
    [told] = [
        one for one in json.loads(laptop.run("doctor", "--json").stdout)["checks"] if one["name"] == "hook"
    ]
    assert told["ok"] is False
    assert "4 times" in told["detail"]
    assert "no answer within" in told["detail"]


OWN = {
    ".claude/settings.json": {
        "model": "opus",
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
    },
    ".claude.json": {"mcpServers": {"other": {"command": "x", "env": {"KEY": "their-secret"}}}},
    ".gemini/settings.json": {"mcpServers": {"other": {"command": "x", "env": {"KEY": "their-secret"}}}},
    ".copilot/mcp-config.json": {"mcpServers": {"other": {"command": "x", "env": {"KEY": "their-secret"}}}},
    ".codex/config.toml": '# Mine\nmodel = "gpt"\n\n[mcp_servers.other]\ncommand = "x"\n',
}


def files_of(laptop):
    return {
        str(path.relative_to(laptop.home.parent)): path.read_text(errors="replace")
        for path in laptop.home.parent.rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "copilot"])
def test_connecting_merges_keeps_the_token_apart_and_can_be_undone(installation, laptop, agent):
    server = installation.serve("--no-worker")
    token = laptop.env["ALEMBIC_TOKEN"] = server.api().headers["Authorization"].split()[1]
    write_files(laptop.home.parent, OWN)
    before, command = files_of(laptop), ("connect", agent, "--server", server.url)

    preview = laptop.run(*command).stdout
    assert files_of(laptop) == before
    assert token not in preview
    assert "their-secret" not in preview
    report = laptop(*command, "--write")
    del laptop.env["ALEMBIC_TOKEN"]

    after = files_of(laptop)
    assert report["projects"] == []
    assert any(name.endswith(".records") for name in after)
    assert all(one["ok"] for one in report["checks"]) is True
    assert [name for name, text in after.items() if token in text] == ["data/connections.json"]
    assert (laptop.home / "connections.json").stat().st_mode & 0o077 == 0
    assert laptop(*command, "--write")["changes"] == []
    laptop("connect", agent, "--remove", "--write")
    assert any(
        "their-secret" in text or "# Mine" in text for name, text in after.items() if "before-connect" in name
    )
    shutil.rmtree(laptop.home / "before-connect")
    read = {name: (tomllib.loads if name.endswith("toml") else json.loads) for name in OWN}
    assert {name: read[name](text) for name, text in files_of(laptop).items()} == {
        n: read[n](t) for n, t in before.items()
    }
    assert "# Mine" in files_of(laptop)[".codex/config.toml"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.a.command = "x"\nmcp_servers.a.args = []\nmodel = "gpt"\n[features]\nplugins = false\n',
        'mcp_servers = {a = {command = "x"}}\nmodel = "gpt"\n',
        'model = "gpt"\n[mcp_servers.a]\ncommand = "x"\n[features]\nb = 1\n[mcp_servers.b]\ncommand = "y"\n',
    ],
)
def test_connecting_keeps_any_layout_of_toml_and_its_line_ends(cli, tmp_path, monkeypatch, text, end):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    path = write_files(tmp_path, {"config.toml": text.replace("\n", end)}) / "config.toml"

    def apply(connection):
        changes = [one for one in plan_changes(Setup("codex"), connection) if one.path == path]
        for change in changes:
            change.write()
        saved = path.read_bytes().decode()
        assert saved.count(end) == saved.count("\n")
        return len(changes), tomllib.loads(saved)

    connection = {"token": "", "projects": [], "space": ""}
    (_, connected), (again, _), (_, removed) = apply(connection), apply(connection), apply(None)

    assert connected["mcp_servers"].pop("alembic")["args"][-1] == "mcp"
    assert connected == tomllib.loads(text)
    assert again == 0
    assert removed == tomllib.loads(text)


def test_settings_that_cannot_be_read_are_left_alone(laptop):
    write_files(laptop.home.parent, {".claude.json": "{broken"})

    done = laptop.run("connect", "claude", "--write")

    assert done.returncode == 1
    assert "nothing was changed" in done.stderr
    assert not (laptop.home.parent / ".claude").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('\n{\n  // for the night shift\n  "theme": "dark"\n}', "line 3: JSON allows no comments"),
        ('{\n  "theme": "dark",\n}', "line 2: JSON allows no comma after the last item"),
        ('{\n  "a": 1\n  "b": 2\n}', "line 3: Expecting ',' delimiter"),
        ('{"hooks": []}', '"hooks" must be an object'),
    ],
)
def test_a_refused_settings_file_is_named_with_its_line_and_cause(cli, monkeypatch, tmp_path, text, words):
    monkeypatch.setenv("HOME", str(write_files(tmp_path, {".claude/settings.json": text})))

    assert words in cli.refusal("connect", "claude", "--write", "--no-capture")
    assert (tmp_path / ".claude/settings.json").read_text() == text


def test_only_chosen_projects_are_captured_and_what_missed_the_server_goes_later(
    installation, laptop, tmp_path
):
    server = installation.serve("--no-worker")
    laptop.env["ALEMBIC_TOKEN"] = server.api().headers["Authorization"].split()[1]
    space = laptop("connect", "claude", "--server", server.url, "--capture", "garden", "--write")["space"]
    files = {
        "a": claude_lines("First", session="a"),
        "b": claude_lines("Mine", session="b", cwd="/srv/diary"),
    }
    folder = write_files(tmp_path / "h", {f"{name}.jsonl": lines for name, lines in files.items()})

    def stop(name):
        return laptop.run(
            "hook", "--server", server.url, stdin=event("Stop", transcript_path=str(folder / f"{name}.jsonl"))
        )

    token, laptop.env["ALEMBIC_TOKEN"] = laptop.env["ALEMBIC_TOKEN"], "alb_wrong"
    assert stop("a").stdout == ""
    wait_for(
        lambda: (
            (laptop.home / "hook.log").exists() and "not captured" in (laptop.home / "hook.log").read_text()
        )
    )
    laptop.env["ALEMBIC_TOKEN"] = token
    stop("b")

    wait_for(lambda: not any(laptop.home.glob("to-capture/*/*")))
    assert installation.execute("SELECT text FROM memory_record") == [("First",)]
    assert installation.execute("SELECT agent FROM memory_record") == [(space,)]
    assert installation.execute("SELECT name FROM memory_space WHERE is_private") == [(space,)]


def test_local_capture_waits_for_a_space_once_there_are_several_people(installation, tmp_path):
    assert installation("connect", "claude", "--capture", "garden", "--write")["space"] == "team"
    for name in ("ada", "bob"):
        installation("user", "add", name, "--role", "member")
    folder = write_files(tmp_path / "h", {"a.jsonl": claude_lines("First")})
    log = installation.home / "hook.log"

    installation.run("hook", stdin=event("Stop", transcript_path=str(folder / "a.jsonl")))

    wait_for(lambda: log.exists() and "--space" in log.read_text())
    assert installation("session", "list") == []
    assert any(installation.home.glob("to-capture/*/*"))
    assert f"All are in {log}" in installation.run("doctor").stdout


def test_each_agent_keeps_its_own_choice_and_a_name_must_match_whole(laptop, tmp_path):
    laptop("connect", "claude", "--capture", "garden", "--space", "mine", "--write")
    laptop("connect", "codex", "--capture", "shed", "--space", "team", "--write")
    for name in ("garden/diary", "shed", "garden"):
        lines = claude_lines(f"In {name}", session=name[-4:], cwd=f"/srv/{name}")
        path = write_files(tmp_path / name, {"s.jsonl": lines}) / "s.jsonl"
        laptop.run("hook", stdin=event("Stop", transcript_path=str(path)))

    wait_for(
        lambda: laptop.execute("SELECT 1 FROM memory_record") and not any(laptop.home.glob("to-capture/*/*"))
    )
    assert laptop.execute("SELECT agent, text FROM memory_record") == [("mine", "In garden")]
