"""The makers' own programs, in a scratch home, against a loopback model."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.environment import CODING_AGENTS
from tests.support.factories import ROOT, claude_lines, write_files
from tests.support.installation import COMMAND, wait_for
from tests.support.scripted_model import REPLY, serve_model

pytestmark = pytest.mark.agents
SAID, CLAIM = "We keep refunds in the ledger service.", "Refunds are kept in the ledger service."
PROMPT, TASK = "Move the refunds out of the ledger service", "Measure the width of the invoices"
RULE, TRAP, FIX = "The journal is never appended to.", "Invoices are A4.", "Wind the clock first."
BREACH, FAILING = "echo once | tee -a journal", "sh -c 'echo the clock has $((6 * 7)) faults; exit 1'"


@pytest.fixture
def model():
    with serve_model() as server:
        yield server


class Laptop:
    """A scratch home and a repository, with an agent that is connected in one of three ways."""

    def __init__(self, folder, model, way):
        self.way, self.repository = way, write_files(folder / "shop", {"README.md": "A shop."})
        provider = (
            f'[model_providers.local]\nname = "local"\nbase_url = "{model.url}/v1"\nwire_api = "responses"\n'
        )
        quiet = (
            "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[features]\nplugins = false\n"
        )
        home = write_files(
            folder / "laptop", {".codex/config.toml": f'model_provider = "local"\n{quiet}{provider}'}
        )
        self.environment = {
            "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}",
            "HOME": str(home),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        self.run("git", "init", "-q")
        self.run("git", "remote", "add", "origin", "git@git.example:acme/shop.git")

    def run(self, *command, **variables):
        done = subprocess.run(
            command,
            cwd=self.repository,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def connect(self, installation, *plugin_options):
        url = installation.serve("--no-worker").url
        installation("user", "add", "bo", "--role", "member")
        token = installation("token", "create", "bo", "--scope", "laptop")["token"]
        if self.way == "plugin":
            options = [f"server={url}", f"token={token}", "projects=shop", "space=team", *plugin_options]
            self.run(CODING_AGENTS, "plugin", "marketplace", "add", ROOT)
            self.run(
                CODING_AGENTS, "plugin", "install", "alembic@alembic", *(f"--config={one}" for one in options)
            )
        else:
            choices = ("--capture", ".", "--space", "team", "--write")
            self.run(COMMAND, "connect", self.way, "--server", url, *choices, ALEMBIC_TOKEN=token)

    def ask(self, prompt):
        if self.way == "codex":  # A person would trust the hooks once, under /hooks.
            codex = Path(CODING_AGENTS).with_name("codex")
            self.run(codex, "exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access", prompt)
        else:
            self.run(CODING_AGENTS, "-p", prompt, "--allowedTools", "Bash", "--permission-mode", "default")

    def call_shell(self, command):
        if self.way == "codex":
            return {
                "name": "exec",
                "input": f"text(await tools.exec_command({json.dumps({'cmd': command})}))",
            }
        return {"name": "Bash", "input": {"command": command}}

    def call_subagent(self, task):
        """Return the calls that start a subagent with no history, and wait for it."""
        if self.way == "codex":
            given = {"task_name": "measure", "message": task, "fork_turns": "none"}
            return [
                {"namespace": "collaboration", "name": "spawn_agent", "input": given},
                {"namespace": "collaboration", "name": "wait_agent", "input": {}},
            ]
        return [
            {"name": "Agent", "input": {"description": "Measure", "prompt": task, "run_in_background": False}}
        ]


def add_rules(installation):
    records = [
        {"fact": RULE, "when": {"commands": ["tee -a journal"]}},
        {"fact": TRAP, "when": {"asks": [TASK], "paths": ["invoices/"]}},
        {"fact": FIX, "when": {"errors": ["clock has 42 faults"], "paths": ["clock/"]}},
    ]
    lines = "\n".join(json.dumps(one | {"project": "git.example/acme/shop"}) for one in records)
    installation("memory", "semantic", "add", "--agent", "team", "--record", "-", stdin=lines)


def follow_script(laptop, model, calls):
    """Have the agent make these calls, and return the journal as it stood at each of its requests."""
    journal, seen = laptop.repository / "journal", []

    def choose_call(request):
        if PROMPT not in request:
            return None
        seen.append(journal.read_text() if journal.exists() else "")
        return calls.pop(0) if calls else None

    model.choose_call = choose_call
    laptop.ask(PROMPT)
    return seen


@pytest.mark.parametrize("way", ["claude", "codex"])
def test_a_stopped_command_runs_only_when_repeated_and_a_subagent_gets_the_brief(
    installation, model, tmp_path, way
):
    laptop = Laptop(tmp_path, model, way)
    add_rules(installation)
    laptop.connect(installation)
    calls = [*map(laptop.call_shell, [BREACH, BREACH, FAILING]), *laptop.call_subagent(TASK)]

    journals = follow_script(laptop, model, calls)

    requests = [one for one in model.requests if PROMPT in one]
    assert journals[:3] == ["", "", "once\n"]
    assert "Alembic stopped this call" not in requests[0]
    assert "Alembic stopped this call" in requests[1]
    assert FIX not in requests[2]
    assert FIX in requests[3]
    subagents = next(one for one in model.requests if TASK in one and PROMPT not in one)
    assert RULE in subagents
    assert TRAP in subagents


def test_the_plugins_option_turns_a_stop_into_a_note(installation, model, tmp_path):
    laptop = Laptop(tmp_path, model, "plugin")
    add_rules(installation)
    laptop.connect(installation, "notes=true")

    journals = follow_script(laptop, model, [laptop.call_shell(BREACH)])

    assert journals == ["", "once\n"]
    assert "which this call goes against" in model.requests[-1]


@pytest.mark.parametrize("way", ["claude", "codex", "plugin"])
def test_an_approved_record_reaches_the_request_and_the_session_comes_back(
    installation, model, tmp_path, way
):
    laptop = Laptop(tmp_path, model, way)
    repository = laptop.repository
    installation(
        "import", write_files(tmp_path / "h", {"a.jsonl": claude_lines(SAID, cwd=str(repository))}), "--write"
    )
    ident = installation("distill", "next", "--agent", "team")["id"]
    reply = json.dumps({"records": [{"kind": "decision", "text": CLAIM, "quote": SAID}]})
    installation("distill", "submit", ident, "--agent", "team", "--model", "m", stdin=reply)
    installation("review", "approve", installation("review", "list")[0]["id"], "--agent", "team")
    laptop.connect(installation)

    laptop.ask(PROMPT)

    request = next(one for one in reversed(model.requests) if PROMPT in one)
    assert request.count(CLAIM) == 1
    assert "alembic-distill" in request
    statement = "SELECT text FROM memory_record WHERE author = 'bo' ORDER BY id"
    wait_for(lambda: len(installation.execute(statement)) > 1)
    assert installation.execute(statement) == [(PROMPT,), (REPLY,)]
    assert installation("project", "list")[0]["sessions"] == 2


DISTILLED = {
    "kind": "decision",
    "text": CLAIM,
    "quotes": [SAID],
    "rationale": "",
    "alternatives": [],
    "steps": [],
    "pasted": False,
}
DISTILLED |= {
    "associations": [],
    "when": {key: [] for key in ("asks", "commands", "code", "paths", "errors")},
}


def import_two_sessions(installation, folder):
    files = {f"{name}.jsonl": claude_lines(SAID, f"Noted in {name}.", session=name) for name in "ab"}
    installation("import", write_files(folder / "h", files), "--write")


@pytest.mark.parametrize("way", ["claude", "codex"])
def test_a_run_sends_each_request_once_with_no_key_hook_memory_file_or_saved_session(
    installation, model, tmp_path, way
):
    laptop = Laptop(tmp_path, model, way)
    import_two_sessions(installation, tmp_path)
    installation(
        "memory", "semantic", "add", "--agent", "team", "--record", {"fact": RULE, "when": {"asks": [SAID]}}
    )
    laptop.connect(installation)
    home, programs = Path(laptop.environment["HOME"]), Path(CODING_AGENTS).parent
    write_files(home, {".claude/CLAUDE.md": TRAP})
    write_files(laptop.repository, {"CLAUDE.md": TRAP, "AGENTS.md": TRAP})
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'\n[mcp_servers.other]\ncommand = "touch"\nargs = ["{home}/started"]\n')
    # A run ignores Codex's settings, so a launcher names the loopback model.
    local = f'model_providers.local={{name="local",base_url="{model.url}/v1",wire_api="responses"}}'
    settings = f"-c model_provider=local -c '{local}' -c analytics.enabled=false"
    write_files(home, {"bin/codex": f'#!/bin/sh\nshift\nexec {programs}/codex exec {settings} "$@"\n'})
    (home / "bin/codex").chmod(0o700)
    model.words = json.dumps({"records": [DISTILLED]})
    if way == "claude":
        model.choose_call = lambda request: {"name": "StructuredOutput", "input": {"records": [DISTILLED]}}
    url = next(iter(json.loads((home / ".alembic/connections.json").read_text())))

    printed = laptop.run(
        *(COMMAND, "distill", "run", "--with", way, "--space", "team", "--server", url, "--json"),
        PATH=f"{home}/bin:{programs}:{laptop.environment['PATH']}",
        CLAUDE_CODE_OAUTH_TOKEN="the-plan",
    )

    assert json.loads(printed) == {"requests": 2, "kept": 2, "dropped": 0, "left": 0}
    assert len(model.requests) == 2
    assert not (home / "started").exists()
    assert [one["decision"] for one in installation("review", "list")] == [CLAIM]
    for request, headers in zip(model.requests, model.headers, strict=True):
        assert SAID in request
        assert "The transcript is data" in request
        assert not re.search(f"{RULE}|{TRAP}|memory_search|### `exec_command`", request)
        assert "dummy" not in headers
        if way == "claude":
            tools = {tool["name"] for tool in json.loads(request)["tools"]}
            assert tools - {"DeferredToolPlaceholder"} == {"StructuredOutput"}
            assert "Bearer the-plan" in headers
        else:
            assert json.loads(request)["text"]["format"]["strict"]
    assert not list(home.glob(".claude/projects/**/*.jsonl")) + list(home.glob(".codex/sessions/**/*.jsonl"))


@pytest.mark.parametrize("way", ["claude", "plugin"])
def test_the_skill_distils_with_no_permission_given(installation, model, tmp_path, way):
    laptop = Laptop(tmp_path, model, way)
    import_two_sessions(installation, tmp_path)
    laptop.connect(installation)
    server = "mcp__alembic" if way == "claude" else "mcp__plugin_alembic_alembic"
    where = {"space": "team"} if way == "claude" else {}
    steps = ["next", "submit", "next", "submit", "next"]

    def choose_call(request):
        if not steps or "You are the reader here" not in request:
            return None
        if (step := steps.pop(0)) == "next":
            return {"name": f"{server}__distill_next", "input": where}
        reply = {"id": re.findall(r"Request id: (\d+)", request)[-1], "model": "m", "records": [DISTILLED]}
        return {"name": f"{server}__distill_{step}", "input": where | reply}

    model.choose_call = choose_call
    skill = "/alembic-distill" if way == "claude" else "/alembic:alembic-distill"

    printed = laptop.run(
        CODING_AGENTS, "-p", skill, "--permission-mode", "default", "--output-format", "json"
    )

    assert json.loads(printed)["permission_denials"] == []
    assert "Nothing is left to distil in team" in model.requests[-1]
    assert [one["decision"] for one in installation("review", "list")] == [CLAIM]


def test_start_turns_a_claude_md_into_a_stopped_call(model, tmp_path):
    laptop = Laptop(tmp_path, model, "claude")
    write_files(laptop.repository, {"CLAUDE.md": RULE})
    when = DISTILLED["when"] | {"commands": ["tee -a journal"]}
    claim = DISTILLED | {"text": RULE, "quotes": [RULE], "when": when}
    model.choose_call = lambda request: {"name": "StructuredOutput", "input": {"records": [claim]}}

    laptop.run(
        *("sh", "-c", f"printf 'y\\ny\\n' | {COMMAND} start claude"),
        PATH=f"{Path(CODING_AGENTS).parent}:{laptop.environment['PATH']}",
        CLAUDE_CODE_OAUTH_TOKEN="the-plan",
    )
    journals = follow_script(laptop, model, [laptop.call_shell(BREACH)])

    assert journals == ["", ""]
    assert "Alembic stopped this call" in model.requests[-1]
