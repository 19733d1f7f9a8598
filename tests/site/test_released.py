"""Stores and backups that each release's own code made are opened whole, waiting jobs included."""

import json
import subprocess
import sys
import tarfile

import pytest

from foundation.jobs.kinds import load_kinds
from tests.site.test_backup import tables
from tests.support.factories import (
    MODEL,
    ROOT,
    as_bytes,
    claude_lines,
    employee_file,
    skill_text,
    write_files,
)
from tests.support.installation import COMMAND, Installation, wait_for
from tests.support.provider import Reply

COMMITS = {1: "e9d27dd", 2: "d672e59"}
FACT = "The vault phrase is quokkazebra."
SAID = "Invoices close on the fifth day of each month."
NOT_QUEUED = {"doctor.trial", "erasure.rewrite", "secrets.scan", "webhooks.delivery"}
UNRELEASED = {"cues.write"}


@pytest.mark.parametrize("store_format", COMMITS)
def test_a_released_store_and_its_backup_open_whole(store_format, installation, provider, tmp_path):
    with Installation(tmp_path / "old" / "home", unpack(COMMITS[store_format], tmp_path)) as store:
        shown = use_and_leave_jobs_waiting(store, provider, tmp_path)
        waiting = dict(store.execute("SELECT id, kind FROM jobs_job WHERE state = 'queued'"))
        assert set(waiting.values()) == set(load_kinds()) - NOT_QUEUED - UNRELEASED
        store("backup", tmp_path / "old.zip")
        provider.requests.clear()

        store.command = COMMAND
        check_backup(installation, tmp_path / "old.zip", waiting)
        check_waiting_jobs(store, store_format, provider, shown)
        check_contents(store, shown["run"], tmp_path)


def unpack(commit, tmp_path):
    """Return the command that runs a commit's code."""
    archive, folder = tmp_path / "release.tar", tmp_path / "release"
    git = ["git", "archive", "-o", archive, commit, ":!tests", ":!docs", ":!benchmarks"]
    if subprocess.run(git, cwd=ROOT, capture_output=True, check=False).returncode:
        pytest.skip(f"This checkout's history doesn't reach the released commit, {commit}")
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    start = f"import sys; sys.path.insert(0, {str(folder)!r}); import alembic_site.__main__"
    return [sys.executable, "-c", start]


def use_and_leave_jobs_waiting(store, provider, tmp_path):
    """Fill a store, queue a job of each kind, and return the requests that those jobs agreed to."""
    server = store.serve("--no-worker")
    api = server.api()

    def post(path, body=None, **options):
        return api.post(path, json=body, **options).raise_for_status().json()

    def upload(what, name, content):
        return post(f"/imports/{what}", files={"files": (name, as_bytes(content))}, data={"write": "true"})

    schedule = [{"cron": "0 9 1 1 *", "goal": "Tidy up"}]
    post("/employees", employee_file(stores=["semantic"], schedule=schedule))
    post("/memory/semantic", {"agent": "ana", "record": {"id": "fact", "fact": FACT}})
    post("/memory/semantic", {"agent": "bob", "record": {"id": "other", "fact": "To be erased."}})
    history = write_files(tmp_path / "h", {"a.jsonl": claude_lines(SAID)})
    claims = [
        {"kind": "semantic", "text": SAID, "quote": SAID},
        {"kind": "semantic", "text": "Invoices are paid in euros.", "quote": "Nobody ever said these words."},
    ]
    provider.will(json.dumps({"records": claims}))
    store("import", history, "--agent", "shop", "--distill", "--online", "--model", MODEL, "--write")
    store(
        "import",
        write_files(tmp_path / "i", {"a.jsonl": claude_lines("We left Redis.", session="s3")}),
        "--write",
    )
    tools = [
        ("memory_search", {"query": "vault"}),
        ("memory_propose", {"store": "semantic", "text": "Say quokkazebra."}),
    ]
    provider.will(Reply("", tools=tools), FACT)
    conversation = store("chat", "ana", "--message", "Open it", "--online")["conversation"]
    chat = {"message": "Again", "conversation": conversation}

    post("/erasures/record", {"agent": "bob", "id": "other", "reason": "Asked"})
    run = post("/employees/ana/dry-run", {"goal": "Vault?"})
    post("/employees/ana/runs", {"goal": "Vault?", "digest": run["digest"]})
    turn = post("/employees/ana/chat/dry-run", chat)
    post("/employees/ana/chat", chat)
    plan = post("/distillations/dry-run", {"agent": "team", "model": MODEL})
    post("/distillations", {"agent": "team", "model": MODEL, "digest": plan["digest"]})
    post("/schedules/1/runs")
    upload("sessions", "b.jsonl", claude_lines("A later one.", session="s2"))
    upload("skills", "SKILL.md", skill_text("audit"))
    upload("employees", "bob.json", employee_file("bob"))
    upload("memory", "semantic.jsonl", [{"agent": "cy", "id": "c", "at": "2026-03-02", "fact": "Kale."}])
    server.stop()
    return {"run": run["request"], "turn": turn["request"]}


def check_backup(empty, backup, waiting):
    empty("restore", backup)

    then = tables(backup)
    for table in ("memory_record", "conversations_message", "agent_sessions_claim", "gateway_call"):
        assert empty.execute(f"SELECT count(*) FROM {table}") == [(len(then[f"{table}.jsonl"]),)], table
    texts = empty.execute("SELECT text FROM memory_record ORDER BY id")
    assert [text for (text,) in texts] == [row["text"] for row in then["memory_record.jsonl"]]
    jobs = {job["id"]: job for job in empty("job", "list")}
    for key, kind in waiting.items():
        if kind != "erasure.purge":  # An erasure is taken up again, so that no copy is left.
            assert jobs[key]["state"] == "cancelled", kind
            assert jobs[key]["error"], kind
    check_claims(empty)


def check_claims(store):
    assert store.execute("SELECT agent FROM agent_sessions_batch WHERE session = 's1'") == [("shop",)]
    [(data,)] = store.execute("SELECT CAST(data AS TEXT) FROM agent_sessions_claim WHERE reason = ''")
    assert [place["quote"] for place in json.loads(data)["quotes"]] == [SAID]


def check_waiting_jobs(store, store_format, provider, shown):
    store.start("worker")
    wait_for(lambda: not store.execute("SELECT 1 FROM jobs_job WHERE state IN ('queued', 'running')"), 120)

    unfinished = store.execute("SELECT kind, state, error FROM jobs_job WHERE state <> 'done'")
    [(kind, state, error)] = unfinished
    assert kind == "sessions.distill"
    assert state == "cancelled"
    assert "Start the distillation again" in error
    expected = [shown["run"], without_thoughts(shown["turn"]) if store_format == 1 else shown["turn"]]
    assert sorted(map(as_sent, provider.requests)) == sorted(map(as_sent, expected))


def check_contents(store, run, tmp_path):
    assert without_date(store("employee", "run", "ana", "--goal", "Vault?")["request"]) == without_date(run)
    assert [one["id"] for one in store("employee", "list")] == ["ana", "bob"]
    assert {one["title"] for one in store("session", "list")} == {"A later one.", "We left Redis.", SAID}
    check_claims(store)
    report = store("memory", "erase", "fact", "--agent", "ana", "--reason", "Secret")
    assert report["runs"] == 1
    assert report["chats"] == 1
    assert report["derived"] == 1
    store("backup", tmp_path / "new.zip")
    assert "quokkazebra" not in str(tables(tmp_path / "new.zip"))


def without_date(request):
    return request | {"system": request["system"].partition("\n\nToday is")[0]}


def without_thoughts(request):
    """Drop a request's thinking, as an upgrade does, since the first release didn't note what it is bound to."""
    for message in request["messages"]:
        message["content"] = [block for block in message["content"] if block["type"] != "thinking"]
    return request


def as_sent(request):
    """Write a request with its outermost keys sorted, since the SDK chooses their order."""
    return json.dumps(sorted(request.items()))
