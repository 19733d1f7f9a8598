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

from alembic_client.copy import Copy
from alembic_client.diary import Diary
from alembic_client.sync import Mirror
from memory.models import Exposure
from memory.provenance import uses
from tests.spaces.test_projects import git, repository
from tests.support.factories import START, claude_call, claude_lines, remember, write_files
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


def test_a_captured_session_keeps_no_copy_of_the_records_that_its_failures_showed(connected, tmp_path):
    connected.add("Ovens are preheated.", when={"errors": ["too cold"], "code": ["import frost"]})
    connected.run("sync")
    write_files(connected.folder, {"a.py": "import frost\n"})
    command, options = [COMMAND, "check", *connected.flags], {"cwd": connected.folder, "env": connected.env}
    errors = [
        connected.hook("PreToolUse", **SQUASH)["hookSpecificOutput"]["permissionDecisionReason"],
        "too cold\n" + connected.context("PostToolUseFailure", **SQUASH, error="too cold"),
        subprocess.run(command, capture_output=True, text=True, check=False, **options).stdout,
    ]
    assert [RULE in one or "preheated" in one for one in errors] == [True] * 3
    calls = [claude_call(number, "Bash", {"command": "bake"}, one) for number, one in enumerate(errors)]
    lines = claude_lines("Please bake the bread.", "I will.") + [line for call in calls for line in call]

    connected.flags += ["--space", "team"]
    connected.run("import", write_files(tmp_path / "h", {"a.jsonl": lines}), "--write")

    assert [
        one["error"] for one in connected.store("session", "show", "s1", "--space", "team")["actions"]
    ] == [
        "Alembic stopped this call once, because it goes against the team's reviewed memory.",
        "too cold",
        "a.py:1: Goes against a record.",
    ]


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
        copy.execute("UPDATE meta SET value = value - 8 * 24 * 3600 WHERE name = 'synced_at'")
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


def test_another_call_against_a_stopped_record_is_no_repeat(local):
    other = {"tool_name": "Bash", "tool_input": {"command": "gh pr merge 8 --squash"}}
    local.hook("SessionStart")
    assert local.decision() == "deny"

    reply = local.hook("PreToolUse", **other)

    assert RULE in reply["hookSpecificOutput"]["additionalContext"]
    assert "repeat" not in reply["systemMessage"]
    assert "repeat" in local.hook("PreToolUse", **SQUASH)["systemMessage"]


def test_an_insertion_is_stopped_although_its_file_has_the_text_already(local):
    local.add("We use no Redis.", when={"code": ["import redis"]})
    (local.folder / "a.py").write_text("import redis\n")
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n+import redis as cache\n*** End Patch"
    local.hook("SessionStart")

    assert (
        local.decision(tool_name="Write", tool_input={"file_path": "a.py", "content": "import redis\n"})
        is None
    )
    assert local.decision(tool_name="apply_patch", tool_input={"command": patch}) == "deny"


def test_a_report_that_is_not_valid_blocks_no_sync(connected):
    assert connected.decision(session="") == "deny"
    connected.add("We ship on Mondays.")

    assert json.loads(connected.run("sync", "--json")) == {"records": 2}


def test_another_token_does_not_use_the_copy(connected):
    assert connected.decision() == "deny"
    connected.env["ALEMBIC_TOKEN"] = "another"

    assert connected.decision(session="next") is None


def test_a_locked_copy_still_gives_the_brief(connected):
    connected.add("We ship on Mondays.")
    [path] = [one for one in connected.files if one.suffix == ".records"]
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")

        assert RULE in connected.context("SessionStart")


def test_a_slow_hook_keeps_no_other_waiting_and_loses_nothing_of_it(tmp_path):
    slow, quick = Diary(str(tmp_path / "diary")), Diary(str(tmp_path / "diary"))

    def work(states):
        if not states[0]:
            quick.update_told(["s"], lambda others: others[0].update(given=[1]))
        states[0]["given"] = [*states[0].get("given", ()), 2]

    slow.update_told(["s"], work)

    assert slow.list_given() == [1, 2]


def test_of_two_syncs_at_once_the_newer_answer_holds(tmp_path, monkeypatch):
    monkeypatch.setenv("ALEMBIC_HOME", str(tmp_path))
    first, second = Mirror(""), Mirror("")

    def send(asked):
        if not asked["cursor"]:
            second.sync(lambda _: {"cursor": "older", "dropped": []})
        return {"cursor": "newer", "dropped": [1]}

    first.sync(send)

    assert second.copy.read_meta("cursor") == "newer"


def test_what_waits_for_the_end_of_a_call_is_dropped_when_its_record_is_erased(local):
    trap = "The lock file is generated."
    local.add(trap, id="trap", when={"paths": ["a.lock"]})
    edit = {"tool_name": "write_file", "tool_input": {"file_path": "a.lock", "content": "x"}}
    local.hook("SessionStart")
    for session in ("told", "spared"):
        local.hook("BeforeTool", "--for=gemini", session=session, **edit)
    assert trap in str(local.hook("AfterTool", "--for=gemini", session="told", **edit))

    local.store("memory", "erase", "trap", "--space", "team", "--reason", "Private.")

    assert not any(trap.encode() in path.read_bytes() for path in local.files)
    assert trap not in str(local.hook("AfterTool", "--for=gemini", session="spared", **edit))


def test_a_command_is_judged_in_the_repository_that_it_changes_to(local):
    other = repository(local.folder.with_name("other"), "https://github.com/acme/other.git")

    def merge_in(folder):
        return {"command": f"cd {folder} && gh pr merge 7 --squash"}

    assert local.decision(tool_input=merge_in("../other")) is None
    assert local.decision(tool_input=merge_in(local.folder), cwd=str(other)) == "deny"


def bring(laptop, name, *flags):
    history = write_files(
        laptop.folder.parent / name, {"a.jsonl": claude_lines(f"We left {name}.", session=name)}
    )
    laptop.run("import", history, *flags, "--write")


def test_a_start_tells_the_person_once_a_day_what_of_their_own_waits(connected):
    assert "of yours" not in connected.hook("SessionStart", session="early")["systemMessage"]
    theirs = write_files(connected.folder.parent / "h", {"a.jsonl": claude_lines("We left Perl.")})
    connected.store("import", theirs, "--space", "team", "--write")
    bring(connected, "Redis")
    bring(connected, "Heroku")
    request = json.loads(connected.run("distill", "next", "--space", "mel-private", "--json"))
    said = request["transcript"].splitlines()[-2]
    reply = json.dumps({"records": [{"kind": "decision", "text": said, "quotes": [said]}]})
    connected.run("distill", "submit", request["id"], "--space", "mel-private", "--model", "m", stdin=reply)
    assert "of yours" not in str(connected.hook("UserPromptSubmit", prompt="Hello"))

    reply, url = connected.hook("SessionStart"), connected.server.url

    assert reply["systemMessage"].splitlines()[-2:] == [
        f"Alembic has 1 claim of yours to review: {url}/review/",
        "Alembic has 1 session of yours to distil: "
        f"alembic distill run --with codex --space mel-private --server {url}",
    ]
    assert "of yours" not in str(reply.get("hookSpecificOutput"))
    assert "of yours" not in str(connected.hook("SessionStart", session="later"))
    with (
        closing(sqlite3.connect(next(one for one in connected.files if one.suffix == ".diary"))) as diary,
        diary,
    ):
        diary.execute("UPDATE told SET json = json_replace(json, '$.reminded_at', 1)")
    assert "of yours" in connected.hook("SessionStart", session="tomorrow")["systemMessage"]


def test_on_a_data_folder_a_start_counts_no_private_space(local):
    local.store("space", "create", "diary", "--private")
    bring(local, "Redis")
    bring(local, "Heroku", "--space", "diary")
    bring(local, "Perl", "--space", "diary")

    message = local.hook("SessionStart")["systemMessage"]

    assert message.endswith("1 session of yours to distil: alembic distill run --with codex --space team")


def test_a_copy_whose_terms_an_older_program_made_is_indexed_again(tmp_path):
    entry = {"key": 1, "project": 0, "text": "See loadTrays.", "details": [], "alternatives": [], "when": {}}
    with closing(Copy(path := str(tmp_path / "copy"))) as copy, closing(sqlite3.connect(path)) as old:
        with old:
            old.execute("INSERT INTO records (key, project, json) VALUES (1, 0, ?)", [json.dumps(entry)])
        copy.apply({"cursor": "1"})
        assert list(copy.find_terms({"tray"}, [0])) == [("tray", 1, 1)]
