"""`alembic start`, with a program on the PATH that stands for the person's agent."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.factories import claude_lines, write_files

NPM, FORCE, TONE = (
    "Never run npm install here.",
    "Never force a push to main.",
    "Write commit messages plainly.",
)
CLAIMS = [
    {"kind": "decision", "text": NPM, "quotes": [NPM], "when": {"commands": ["npm install*"]}},
    {"kind": "decision", "text": FORCE, "quotes": [FORCE], "when": {"commands": ["git push --force*"]}},
    {"kind": "semantic", "text": TONE, "quotes": [TONE]},
]


def write_agent(folder):
    """Write a `claude` that keeps what it is sent, and return the file that it keeps it in."""
    reply = json.dumps({"structured_output": {"records": CLAIMS}})
    write_files(folder, {"bin/claude": f"#!/bin/sh\ncat >> {folder}/sent\necho '{reply}'\n"})
    (folder / "bin/claude").chmod(0o700)
    return folder / "sent"


@pytest.fixture
def shop(tmp_path):
    repository = write_files(tmp_path / "shop", {"CLAUDE.md": f"# Rules\n\n- {NPM}\n- {FORCE}\n- {TONE}\n"})
    subprocess.run(["git", "init", "-q", repository], check=True)
    return repository


def test_one_command_leads_to_a_stop_by_the_confirmed_rule_alone(installation, shop, tmp_path):
    sent, home = write_agent(tmp_path), tmp_path / "laptop"
    home.mkdir()
    path = os.pathsep.join([f"{tmp_path}/bin", str(Path(sys.executable).parent), os.environ["PATH"]])
    installation(
        "import",
        write_files(tmp_path / "h", {"a.jsonl": claude_lines("We chose Lisbon for good.")}),
        "--write",
    )
    installation("memory", "semantic", "add", "--agent", "team", "--record", {"fact": "Lisbon is sunny."})

    def run(line, given):
        environment = installation.env | {"HOME": str(home), "PATH": path}
        done = subprocess.run(
            line,
            shell=True,
            input=given,
            cwd=shop,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done

    def call(command):
        hooks = json.loads((home / ".claude/settings.json").read_text())["hooks"]
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(shop), "tool_name": "Bash"}
        event["tool_input"] = {"command": command}
        return run(hooks["PreToolUse"][0]["hooks"][0]["command"], json.dumps(event)).stdout

    first = run("alembic start claude", "y\ny\n")

    assert "Stops these commands: npm install*" in first.stderr
    assert TONE not in first.stderr
    assert "team has 1 document to distil: 1 request" in first.stderr
    assert "narration" not in first.stderr
    assert "ask it to run: npm install\n" in first.stdout
    stop = json.loads(call("npm install left-pad"))["hookSpecificOutput"]
    assert stop["permissionDecision"] == "deny"
    assert NPM in stop["permissionDecisionReason"]
    assert "deny" not in call("git push --force")

    again = json.loads(run("alembic start claude --json", "y\nn\n").stdout)

    assert (len(again["rules"]), again["waiting"]) == (1, 1)
    assert sent.read_text().count(NPM) == 1
    assert "Lisbon" not in sent.read_text()


@pytest.mark.parametrize(
    ("answer", "has_rules", "cause"),
    [
        (b"", True, "Nothing was stored"),
        (b"n\n", True, "Nothing was stored"),
        (b"y\n", False, "no CLAUDE.md"),
    ],
)
def test_without_a_yes_or_a_rule_file_nothing_happens(
    cli, shop, tmp_path, monkeypatch, answer, has_rules, cause
):
    sent = write_agent(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(shop)
    if not has_rules:
        (shop / "CLAUDE.md").unlink()

    result = cli.run("start", "claude", stdin=answer)

    assert result.status == 1
    assert cause in result.err
    assert cli("session", "list") == []
    assert not sent.exists()
    assert not (tmp_path / ".claude").exists()
