"""The laptop's copy, through the installed hook, against a real server and on a data folder."""

import json
import socket
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.models import Exposure
from memory.provenance import uses
from tests.spaces.test_projects import git, repository
from tests.support.factories import START, remember
from tests.support.installation import COMMAND

pytestmark = pytest.mark.sql
SHOP, RULE = "github.com/acme/shop", "Pull requests are never squashed."
SQUASH = {"tool_name": "Bash", "tool_input": {"command": "gh pr merge 7 --squash"}}
CUES = {"commands": ["gh pr merge --squash"], "asks": ["Squash and merge this pull request"]}


class Laptop:
    def __init__(self, installation, folder):
        self.store, self.folder, self.flags, self.env = installation, folder, [], dict(installation.env)

    def connect(self, url, token):
        self.flags = ["--server", url]
        self.env |= {"ALEMBIC_HOME": str(self.folder.with_name("laptop")), "ALEMBIC_TOKEN": token}

    def run(self, *arguments, stdin=""):
        command = [COMMAND, *arguments, *self.flags]
        return subprocess.run(
            command, input=stdin, env=self.env, capture_output=True, text=True, check=True
        ).stdout

    def hook(self, name, *flags, session="s", **event):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self.folder), **event}
        return json.loads(self.run("hook", *flags, stdin=json.dumps(event)) or "{}")

    def context(self, name, **event):
        return self.hook(name, **event).get("hookSpecificOutput", {}).get("additionalContext", "")

    def decision(self, **event):
        reply = self.hook("PreToolUse", **(SQUASH | event))
        return reply.get("hookSpecificOutput", {}).get("permissionDecision")

    def add(self, text, store="decision", **fields):
        record = {"decision" if store == "decision" else "fact": text, "project": SHOP, **fields}
        return self.store("memory", store, "add", "--space", "team", "--record", record)

    @property
    def files(self):
        return list(Path(self.env["ALEMBIC_HOME"], "copies").iterdir())


@pytest.fixture
def local(installation, tmp_path):
    laptop = Laptop(installation, repository(tmp_path / "shop", f"https://{SHOP}.git"))
    laptop.add(RULE, id="merge", rationale="The changelog is made of merges.", when=CUES)
    return laptop


@pytest.fixture
def connected(local):
    local.server = local.store.serve("--no-worker")
    local.store("user", "add", "mel", "--role", "member")
    local.connect(local.server.url, local.store("token", "create", "mel", "--scope", "laptop")["token"])
    assert json.loads(local.run("sync", "--json")) == {"records": 1}
    return local


def test_a_breach_is_stopped_once_in_each_session_and_subagent_even_after_the_brief(local):
    assert RULE in local.context("SessionStart")

    stop, repeat = (local.hook("PreToolUse", **SQUASH) for _ in range(2))

    assert stop["hookSpecificOutput"]["permissionDecision"] == "deny"
    for words in (RULE, "The changelog is made of merges.", "written by command line", 'id: "merge"'):
        assert words in stop["hookSpecificOutput"]["permissionDecisionReason"]
    assert "stopped" in stop["systemMessage"]
    assert repeat.keys() == {"systemMessage"}
    assert "repeat" in repeat["systemMessage"]
    assert local.decision(agent_id="helper") == "deny"
    assert local.decision(session="another") == "deny"
    assert local.decision(session="elsewhere", cwd=str(local.folder.parent)) is None
    note = local.hook("PreToolUse", "--notes", session="quiet", **SQUASH)["hookSpecificOutput"]
    assert note.keys() == {"hookEventName", "additionalContext"}
    for _ in range(2):
        local.run("sync")
    counts = local.store("memory", "show", "merge", "--space", "team")["uses"]
    assert counts == {"all": 5, "coding_agents": 5, "stops": 3, "repeats": 1}


def test_a_subagent_gets_the_brief_and_what_bears_on_its_task_and_a_file_its_trap(local):
    local.add(
        "The oven's log is in Fahrenheit.",
        "semantic",
        when={"paths": ["ovens/*.py"], "asks": ["Parse the oven log"]},
    )
    assert "Fahrenheit" not in local.context("SessionStart")

    assert local.hook("PreToolUse", tool_name="Agent", tool_input={"prompt": "Parse the oven log"}) == {}
    given = local.context("SubagentStart", agent_id="a")

    assert RULE in given
    assert "Fahrenheit" in given
    edit = {
        "tool_name": "Write",
        "tool_input": {"file_path": str(local.folder / "ovens" / "log.py"), "content": "x"},
    }
    assert "Fahrenheit" in local.context("PreToolUse", **edit)
    assert local.hook("PreToolUse", **edit) == {}
    assert "Fahrenheit" in local.context("SessionStart", session="there", cwd=str(local.folder / "ovens"))


def test_a_submodule_gets_its_parents_brief_and_a_fork_a_warning(local, tmp_path):
    ovens = repository(tmp_path / "ovens")
    git(local.folder, "-c", "protocol.file.allow=always", "submodule", "add", ovens, "ovens")
    fork = repository(tmp_path / "fork", "https://github.com/mel/shop")

    assert RULE in local.context("SessionStart", cwd=str(local.folder / "ovens"))
    assert f"but has {SHOP}" in local.hook("SessionStart", session="f", cwd=str(fork))["systemMessage"]
    assert local.hook("UserPromptSubmit", session="f", cwd=str(fork), prompt="Go on") == {}


def test_an_erasure_leaves_nothing_in_the_data_folders_copy(local):
    local.hook("SessionStart")

    local.store("memory", "erase", "merge", "--space", "team", "--reason", "Secret")

    assert [path for path in local.files if b"squash" in path.read_bytes()] == []
    assert "was erased" in local.context("UserPromptSubmit", prompt="Go on")


def test_every_session_hears_of_a_withdrawal_though_all_prompt_at_once(connected):
    sessions = [f"s{number}" for number in range(8)]
    for session in sessions:
        assert RULE in connected.context("SessionStart", session=session)
    assert {path.stat().st_mode & 0o077 for path in connected.files} == {0}
    connected.store("memory", "erase", "merge", "--space", "team", "--reason", "Secret")

    def prompt(session):
        return connected.context("UserPromptSubmit", session=session, prompt="Go on")

    with ThreadPoolExecutor(len(sessions)) as pool:
        first = list(pool.map(prompt, sessions))
    connected.run("sync")  # On a busy machine, some went on without waiting.

    assert [(news + prompt(one)).count("was erased") for one, news in zip(sessions, first, strict=True)] == [
        1
    ] * 8
    assert [path for path in connected.files if b"squash" in path.read_bytes()] == []


def test_lost_membership_and_a_revoked_token_reach_the_copy(connected):
    connected.store("space", "create", "vault", "--private", "--member", "mel")
    connected.store("memory", "semantic", "add", "--space", "vault", "--record", {"fact": "A private rule."})
    assert json.loads(connected.run("sync", "--json")) == {"records": 2}

    connected.store("space", "remove", "vault", "mel")
    assert json.loads(connected.run("sync", "--json")) == {"records": 1}

    connected.store.execute("UPDATE accounts_token SET revoked_at = created_at")
    assert "no memory" in connected.hook("SessionStart")["systemMessage"]
    assert connected.decision() is None
    assert [path for path in connected.files if b"rule" in path.read_bytes()] == []


def test_it_goes_on_without_the_server_for_a_week_and_tells_it_nothing_of_the_work(connected):
    connected.server.stop()
    heard = []

    def listen(server):
        with suppress(OSError):
            while True:
                with server.accept()[0] as client:
                    request = b""
                    while b"at_most" not in request and (more := client.recv(100_000)):
                        request += more
                    heard.append(request)
                    client.sendall(b"HTTP/1.0 503 Down\r\n\r\n")

    port = int(connected.server.url.rpartition(":")[2])
    with socket.create_server(("127.0.0.1", port)) as server:
        threading.Thread(target=listen, args=[server], daemon=True).start()
        assert connected.decision() == "deny"
        assert heard == []
        reply = connected.hook(
            "UserPromptSubmit", session="p", prompt="Squash and merge the zebra pull request"
        )

    assert RULE in reply["hookSpecificOutput"]["additionalContext"]
    assert "could not fetch changes" in reply["systemMessage"]
    assert b'"use": "stop"' in b"".join(heard)
    assert [word for word in (b"zebra", b"shop", b"gh pr") if word in b"".join(heard)] == []
    [records] = [path for path in connected.files if path.suffix == ".records"]
    with closing(sqlite3.connect(records)) as copy, copy:
        copy.execute("UPDATE facts SET value = value - 8 * 24 * 3600 WHERE name = 'synced_at'")
    assert connected.decision(session="later") is None


def sync(api, **body):
    return api.send("POST", "/sync", body).json()


def test_a_sync_with_no_change_costs_three_queries_and_one_with_a_change_sends_only_that(api):
    remember("First.", agent="team")
    cursor = sync(api)["cursor"]

    with CaptureQueriesContext(connection) as queries:
        assert sync(api, cursor=cursor) == {"cursor": cursor}
    assert len(queries) <= 3

    remember("Second.", agent="team")
    assert [one["text"] for one in sync(api, cursor=cursor)["records"]] == ["Second."]
    assert "records" not in sync(api, at_most=1)


def test_reports_count_once_choose_the_brief_and_are_pruned_into_counts(api, cli):
    old = remember("It has mattered.", agent="team", at=START.isoformat())
    for number in range(14):
        remember(f"Rule {number}.", agent="team")
    remember("A decision.", "decision", "team", at=START.isoformat())
    cli("space", "create", "vault", "--private")
    keys = (old.pk, remember("Private.", agent="vault").pk)
    reports = [{"id": f"r{key}", "session": "s", "use": "stop", "key": key, "at": 4e9} for key in keys]

    for _ in range(2):
        sync(api, reports=reports)
    assert Exposure.objects.update(at=START.replace(year=2020)) == 1
    uses.prune()

    assert not Exposure.objects.exists()
    assert cli("memory", "show", old.ident, "--space", "team")["uses"]["stops"] == 1
    brief = api.send("POST", "/hooks", {"event": "SessionStart", "session": "s"}).json()["context"]
    assert [line.split('"')[1] for line in brief.splitlines()[1:3]] == ["It has mattered.", "A decision."]
