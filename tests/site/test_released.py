"""The two promises, held against the released commit's own code."""

import json
import subprocess
import sys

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

RELEASED = "e9d27dd"
FACT = "The vault phrase is quokkazebra."


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Its command."""
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"This checkout's history doesn't reach the released commit, {RELEASED}")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return [
        sys.executable,
        "-c",
        f"import sys; sys.path.insert(0, {str(folder)!r}); import alembic_site.__main__",
    ]


def test_the_released_laptop_client_sends_to_this_server(installation, released, tmp_path):
    server = installation.serve("--no-worker")
    installation("user", "add", "mel", "--role", "member")
    history = write_files(tmp_path / "h", {"a.jsonl": claude_lines("We left Redis.", "Noted.")})
    with Installation(tmp_path / "laptop" / "home", released, database_url="") as laptop:
        laptop.env["ALEMBIC_TOKEN"] = installation("token", "create", "mel", "--scope", "capture")["token"]
        sent = [laptop("import", history, "--server", server.url, "--write")["new"] for _ in range(2)]

    turns = installation("session", "show", "s1", "--agent", "team")["transcript"]
    assert sent == [2, 0]
    assert [turn["text"] for turn in turns] == ["We left Redis.", "Noted."]


def test_a_released_store_opens_and_its_waiting_jobs_of_every_kind_are_done(released, provider, tmp_path):
    with Installation(tmp_path / "home", released) as store:
        api = store.serve("--no-worker").api()

        def post(path, body=None, **options):
            return api.post(path, json=body, **options).raise_for_status().json()

        def upload(what, name, content):
            return post(
                f"/imports/{what}", files={"files": (name, as_bytes(content))}, data={"write": "true"}
            )

        schedule = [{"cron": "0 9 1 1 *", "goal": "Tidy up"}]
        post("/employees", employee_file(stores=["semantic"], schedule=schedule))
        post("/memory/semantic", {"agent": "ana", "record": {"id": "fact", "fact": FACT}})
        post("/memory/semantic", {"agent": "bob", "record": {"id": "other", "fact": "To be erased."}})
        store("import", write_files(tmp_path / "h", {"a.jsonl": claude_lines("We left Redis.")}), "--write")
        tools = [
            ("memory_search", {"query": "vault"}),
            ("memory_propose", {"store": "semantic", "text": "Say quokkazebra."}),
        ]
        provider.will(Reply("", tools=tools), FACT)
        chat = {
            "message": "Again",
            "conversation": store("chat", "ana", "--message", "Open it", "--online")["conversation"],
        }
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
        store.processes[0].terminate()
        store.processes[0].wait(30)
        waiting = {kind for (kind,) in store.execute("SELECT kind FROM jobs_job WHERE state = 'queued'")}

        provider.requests.clear()
        store.command = COMMAND
        store.start("worker")
        wait_for(lambda: store.execute("SELECT DISTINCT state FROM jobs_job") == [("done",)])

        assert waiting == set(load_kinds()) - {
            "doctor.trial",
            "erasure.rewrite",
            "secrets.scan",
            "webhooks.delivery",
        }
        shown = [run["request"], without_thoughts(turn["request"]), *plan["requests"]]
        assert sorted(map(_as_sent, provider.requests)) == sorted(map(_as_sent, shown))
        now = store("employee", "run", "ana", "--goal", "Vault?")["request"]
        assert now | {"system": now["system"].partition("\n\nToday is")[0]} == run["request"]
        assert [one["id"] for one in store("employee", "list")] == ["ana", "bob"]
        assert [one["title"] for one in store("session", "list")] == ["A later one.", "We left Redis."]
        report = store("memory", "erase", "fact", "--agent", "ana", "--reason", "Secret")
        assert report["runs"] == 1
        assert report["chats"] == 1
        assert report["derived"] == 1
        store("backup", tmp_path / "b.zip")
        assert "quokkazebra" not in str(tables(tmp_path / "b.zip"))


def without_thoughts(request):
    """The released code didn't note what thinking is bound to, so it is dropped."""
    for message in request["messages"]:
        message["content"] = [block for block in message["content"] if block["type"] != "thinking"]
    return request


def _as_sent(request):
    """The SDK chooses the order of the outermost keys."""
    return json.dumps(sorted(request.items()))
