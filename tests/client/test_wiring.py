"""Upgrading a connection, and each agent's form of events and replies, through the lines that `connect` saves."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from alembic_client import wiring
from alembic_client.settings import SKILL
from tests.spaces.test_projects import repository
from tests.support.factories import write_files

RULE, TRAP = "Pull requests are never squashed.", "The schema is generated."
SQUASH = {"tool_name": "Bash", "tool_input": {"command": "gh pr merge 7 --squash"}}
FILES = {"claude": "settings.json", "gemini": "settings.json", "copilot": "hooks/alembic.json"}


class Laptop:
    def __init__(self, installation, folder):
        self.alembic, self.home = installation, folder / "person"
        self.folder = repository(folder / "shop", "https://git.example/acme/shop.git")
        installation.env["HOME"] = str(self.home)

    def find_line(self, agent):
        entry = json.loads((self.home / f".{agent}" / FILES[agent]).read_text())["hooks"]["SessionStart"][-1]
        return entry.get("hooks", [entry])[0]["command"]

    def send(self, line, **event):
        done = subprocess.run(
            line,
            shell=True,
            input=json.dumps(event),
            env=self.alembic.env,
            capture_output=True,
            text=True,
            check=True,
        )
        return [json.loads(one) for one in done.stdout.splitlines()]

    def hook(self, agent, name, **event):
        common = {"hook_event_name": name, "session_id": "s", "cwd": str(self.folder)}
        return self.send(self.find_line(agent), **common, **event)

    def examine(self, name):
        checks = json.loads(self.alembic.run("doctor", "--json").stdout)["checks"]
        return next(one for one in checks if one["name"] == name)


@pytest.fixture
def laptop(installation, tmp_path):
    records = [
        {"fact": RULE, "when": {"commands": ["gh pr merge --squash"]}},
        {"fact": TRAP, "when": {"paths": ["db/schema.sql"], "asks": ["Add a column to the table"]}},
    ]
    lines = "\n".join(json.dumps(one | {"project": "git.example/acme/shop"}) for one in records)
    installation("memory", "semantic", "add", "--agent", "team", "--record", "-", stdin=lines)
    return Laptop(installation, tmp_path)


def test_the_plugin_has_the_hooks_that_connect_writes():
    hooks = json.loads((SKILL.parents[2] / "hooks/hooks.json").read_text())["hooks"]

    events = wiring.WIRINGS["claude"].events
    assert hooks == {event: [wiring.make_entry("claude", event, "alembic-hermes hook")] for event in events}


def test_the_doctor_tells_of_an_older_connection_and_an_old_copy_and_connecting_mends_both(laptop):
    laptop.alembic("connect", "claude", "--write")
    settings = laptop.home / ".claude/settings.json"
    current = json.loads(settings.read_text())
    older = [{"hooks": [{"type": "command", "command": laptop.find_line("claude"), "timeout": 3}]}]
    events = ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"]
    write_files(settings.parent, {settings.name: {"hooks": dict.fromkeys(events, older)}})
    [copy] = laptop.alembic.home.glob("copies/*.records")
    with closing(sqlite3.connect(copy)) as connection, connection:
        connection.execute("UPDATE meta SET value = ? WHERE name = 'synced_at'", [time.time() - 8.5 * 86400])

    assert (
        "PreToolUse, PostToolUseFailure. Run `alembic connect claude"
        in laptop.examine("claude hooks")["detail"]
    )
    assert "8 days ago, so it is not used" in laptop.examine("copy")["detail"]

    laptop.alembic("connect", "claude", "--write")

    assert json.loads(settings.read_text()) == current
    assert "It holds 2 records" in laptop.examine("copy")["detail"]


def test_notes_stay_until_stops_are_asked_for(laptop):
    laptop.alembic("connect", "claude", "--notes", "--write")

    assert laptop.alembic("connect", "claude")["changes"] == []
    [reply] = laptop.hook("claude", "PreToolUse", **SQUASH)
    assert "permissionDecision" not in reply["hookSpecificOutput"]
    assert RULE in reply["hookSpecificOutput"]["additionalContext"]

    laptop.alembic("connect", "claude", "--stops", "--write")
    assert "--notes" not in laptop.find_line("claude")


def test_the_copy_goes_with_the_last_agent_that_uses_it(laptop):
    for agent in ("claude", "gemini"):
        laptop.alembic("connect", agent, "--write")

    laptop.alembic("connect", "claude", "--remove", "--write")
    assert any(laptop.alembic.home.glob("copies/*.records"))

    laptop.alembic("connect", "gemini", "--remove", "--write")
    assert list(laptop.alembic.home.glob("copies/*")) == []


def test_gemini_is_stopped_in_its_own_form_and_hears_of_a_trap_after_the_edit(laptop):
    laptop.alembic("connect", "gemini", "--write")
    edit = {"tool_name": "write_file", "tool_input": {"file_path": "db/schema.sql", "content": "x"}}

    [stop] = laptop.hook("gemini", "BeforeTool", **SQUASH | {"tool_name": "run_shell_command"})
    [before] = laptop.hook("gemini", "BeforeTool", **edit)
    [after] = laptop.hook("gemini", "AfterTool", **edit)

    assert stop["decision"] == "deny"
    assert RULE in stop["reason"]
    assert list(before) == ["systemMessage"]
    assert TRAP in after["hookSpecificOutput"]["additionalContext"]
    assert laptop.hook("gemini", "AfterTool", **edit) == []


def test_a_prompt_that_gemini_saved_behind_the_brief_is_imported_without_it(cli, tmp_path):
    content = [
        {"text": f"<hook_context>{RULE}</hook_context>\n\nMerge it"},
        {"text": f"<hook_context>{TRAP}</hook_context>"},
    ]
    message = {"id": "1", "timestamp": "2026-03-02T10:00:00Z", "type": "user", "content": content}
    write_files(tmp_path, {"session-a.jsonl": [{"sessionId": "g", "projectHash": "p"}, message]})

    cli("import", tmp_path / "session-a.jsonl", "--write")

    assert [one["text"] for one in cli("memory", "transcript", "list", "--agent", "team")] == ["Merge it"]


def test_copilot_is_answered_in_its_own_form(laptop):
    laptop.alembic("connect", "copilot", "--write")
    line, common = laptop.find_line("copilot"), {"sessionId": "s", "cwd": str(laptop.folder)}

    progress, stop = laptop.hook("copilot", "PreToolUse", **SQUASH)
    _, prompt = laptop.send(
        line, **common, prompt="Add a column to the table", transformedPrompt="Today: add"
    )
    _, subagent = laptop.send(line, **common, agentName="explore", agentId="a")

    assert "Alembic stopped a call" in progress["message"]
    assert stop["permissionDecision"] == "deny"
    assert prompt["modifiedTransformedPrompt"].startswith("Today: add\n")
    assert TRAP in prompt["modifiedTransformedPrompt"]
    assert RULE in subagent["additionalContext"]


@pytest.mark.parametrize("agent", ["gemini", "copilot"])
def test_a_hook_whose_program_has_gone_refuses_no_tool(laptop, agent):
    laptop.alembic("connect", agent, "--write")
    program, _, rest = laptop.find_line(agent).partition(" ")

    assert laptop.send(f"{Path(program).with_name('gone')} {rest}", **SQUASH) == []


def test_cursor_is_answered_through_claude_codes_hook(laptop):
    laptop.alembic("connect", "claude", "--write")
    line, common = (
        laptop.find_line("claude"),
        {"conversation_id": "c", "workspace_roots": [str(laptop.folder)]},
    )
    call = SQUASH | {"hook_event_name": "preToolUse", "tool_name": "Shell", "cwd": ""}

    [start] = laptop.send(line, **common, hook_event_name="sessionStart")
    [stop], [repeat] = laptop.send(line, **common, **call), laptop.send(line, **common, **call)

    assert RULE in start["additional_context"]
    assert stop["permission"] == "deny"
    assert RULE in stop["agent_message"]
    assert list(repeat) == ["systemMessage"]
