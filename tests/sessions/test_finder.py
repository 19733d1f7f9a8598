"""The histories in their usual places on this machine."""

import pytest

from foundation.accounts.models import User
from foundation.jobs.models import Job
from memory.models import Session
from tests.support.factories import as_bytes, claude_lines, write_files
from tests.support.histories import copilot_events, pi_entries, said, write_database
from tests.support.pages import button

CLAUDE = claude_lines("Kale", "Yes")


@pytest.fixture
def home(tmp_path, monkeypatch, settings):
    settings.IS_ONE_MACHINE = True
    monkeypatch.setenv("HOME", str(tmp_path))
    write_database(tmp_path / ".hermes/profiles/work/state.db", "hermes")
    return write_files(tmp_path, {".claude/projects/p/a.jsonl": CLAUDE, ".claude/projects/p/notes.txt": "x"})


def test_the_command_lists_them_with_sizes_and_imports_nothing(cli, home):
    write_database(home / ".local/share/opencode/opencode.db", "opencode")
    write_files(
        home,
        {
            ".copilot/session-state/c1/events.jsonl": copilot_events(),
            ".pi/agent/sessions/p/a.jsonl": pi_entries(),
            ".codex/sessions/empty.jsonl": "",
        },
    )

    found = cli("histories")

    assert [one["format"] for one in found] == ["claude", "copilot", "pi", "hermes", "opencode"]
    assert found[0]["files"] == 1
    assert found[0]["bytes"] == len(as_bytes(CLAUDE))
    assert f"alembic import {home}/.claude/projects\n" in cli.run("histories").out
    assert said() == []


@pytest.mark.parametrize(
    ("variable", "name", "path"),
    [
        ("CLAUDE_CONFIG_DIR", "claude", "projects/p/a.jsonl"),
        ("CODEX_HOME", "codex", "archived_sessions/a.jsonl"),
        ("GEMINI_CLI_HOME", "gemini", ".gemini/tmp/p/chats/a.jsonl"),
        ("COPILOT_HOME", "copilot", "session-state/a.jsonl"),
        ("PI_CODING_AGENT_DIR", "pi", "sessions/a.jsonl"),
        ("PI_CODING_AGENT_SESSION_DIR", "pi", "a.jsonl"),
        ("HERMES_HOME", "hermes", "state.db"),
        ("XDG_DATA_HOME", "opencode", "opencode/opencode.db"),
    ],
)
def test_an_agents_variable_moves_its_place(cli, home, monkeypatch, variable, name, path):
    monkeypatch.setenv(variable, "~/moved")
    write_files(home / "moved", {path: "12345"})

    assert {one["format"]: one["bytes"] for one in cli("histories")}[name] == 5


def test_with_none_the_command_says_what_to_do(cli, home, monkeypatch):
    monkeypatch.setenv("HOME", str(home / "empty"))

    assert "Give a path" in cli.run("histories").out


def test_one_click_previews_and_the_import_takes_only_what_was_shown(admin, home, work):
    button(admin.get("/import/sessions/"), "Preview").press()
    preview = work()
    assert preview.result["sessions"] == 1
    assert said() == []
    write_files(home, {".claude/projects/p/b.jsonl": claude_lines("Begun since", session="s2")})

    button(admin.get(f"/jobs/{preview.pk}/"), "Import").press()
    work()

    assert said() == ["> Kale", "Yes"]


def test_the_api_does_the_same(api_as, home, work):
    api = api_as("admin")
    formats = [one["format"] for one in api.read("/histories")["items"]]
    job = api.send("POST", "/imports/histories", {"formats": formats, "agent": "garden"}).json()
    work()
    api.send("POST", f"/imports/sessions/{job['id']}/confirm", {"skip": ["s1"]})
    work()

    assert set(Session.objects.values_list("space", "source")) == {("garden", "hermes")}
    refused = [api.send("POST", "/imports/histories", {"formats": one}) for one in (["pi"], ["/etc"], [])]
    assert [one.status_code for one in refused] == [404, 422, 422]


@pytest.mark.parametrize(("role", "is_one_machine"), [("member", True), ("admin", False)])
def test_nobody_else_sees_or_reads_the_disk(request, api_as, home, settings, role, is_one_machine):
    settings.IS_ONE_MACHINE = is_one_machine
    client, api = request.getfixturevalue(role), api_as(role)

    answers = [
        client.post("/import/histories/", {"formats": "claude", "agent": "team"}),
        api.get("/api/v1/histories"),
        api.send("POST", "/imports/histories", {"formats": ["claude"]}),
    ]

    assert [one.status_code for one in answers] == [403] * 3
    assert Job.objects.count() == 0
    assert str(home) not in client.get("/import/sessions/").text


def test_an_admin_who_became_a_member_cannot_confirm(api_as, home, work):
    api = api_as("admin")
    job = api.send("POST", "/imports/histories", {"formats": ["claude"]}).json()
    work()
    User.objects.update(role="member")

    api.send("POST", f"/jobs/{job['id']}/confirm")

    assert work().state == "failed"
    assert said() == []


def test_a_teams_server_points_to_the_other_ways(cli, home, settings):
    settings.IS_ONE_MACHINE = False

    assert "--server" in cli.refusal("histories")
