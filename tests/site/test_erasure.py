import json
from pathlib import Path
from unittest.mock import Mock

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from employees.models import Run
from foundation.accounts.actors import COMMAND_LINE
from foundation.jobs.models import Job
from foundation.jobs.runner import carry_out
from foundation.jobs.services import create_job
from memory.models import Erasure, Record, Session
from operations.erasure import services as erasure_services
from operations.sweeper import sweep
from tests.support.factories import (
    MODEL,
    as_bytes,
    claude_lines,
    employee_file,
    hire,
    remember,
    skill_text,
    write_files,
)
from tests.support.installation import finished, wait_for
from tests.support.provider import Reply
from tests.support.threads import in_background

SECRET = "The vault phrase is quokkazebra and nothing else."
REPLY = {
    "records": [
        {"kind": "semantic", "text": text, "quote": SECRET}
        for text in ("It is quokkazebra.", "quokkazebra 7")
    ]
}


def files_holding(installation, word):
    """Every file of the database. PostgreSQL's write-ahead log is outside a database's folder, and is recycled."""
    paths = list(installation.home.rglob("*"))
    if installation.admin_url:
        [(data, oid)] = installation.execute(
            "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = current_database()"
        )
        installation.execute("CHECKPOINT")
        paths += Path(data, "base", str(oid)).iterdir()
    return [path.name for path in paths if path.is_file() and word.encode() in path.read_bytes()]


@pytest.mark.parametrize(("noun", "ident"), [("record", "import-s1-0"), ("session", "s1")])
def test_erased_text_is_in_no_file_of_the_database_and_no_import_brings_it_back(
    installation, provider, tmp_path, noun, ident
):
    history = write_files(
        tmp_path / "h",
        {"a.jsonl": claude_lines(SECRET, "Noted."), "b.jsonl": claude_lines("Kale stays.", session="s2")},
    )
    api = installation.serve().api()
    for write in ("true", "false"):
        finished(
            api,
            api.post(
                "/imports/sessions",
                files={"files": (history / "a.jsonl").open("rb")},
                data={"agent": "team", "write": write},
            ),
        )
    # The two sessions are sent at once, and either may arrive first.
    provider.default = lambda request: Reply(json.dumps(REPLY if SECRET in str(request) else {"records": []}))
    installation("import", history, "--distill", "--online", "--model", MODEL, "--write")
    provider.will("It was quokkazebra.", "As I said, quokkazebra.", "All is well.")
    [claim] = installation("review", "list")
    installation("review", "comment", claim["id"], "--agent", "team", "--text", "quokkazebra, really?")
    installation("review", "approve", claim["id"], "--agent", "team")
    for stores in (
        ["transcript", "semantic", "episodic"],
        ["transcript", "semantic", "episodic"],
        ["transcript"],
    ):
        api.put("/employees/ana", json=employee_file(stores=stores, agents=["ana", "team"]))
        goal = {"goal": "Is the vault Quokkazebra, or quokkazebra?"}
        digest = api.post("/employees/ana/dry-run", json=goal).json()["digest"]
        finished(api, api.post("/employees/ana/runs", json=goal | {"digest": digest}))
    installation("memory", "export", tmp_path / "old")
    assert files_holding(installation, "quokkazebra")

    job = finished(
        api,
        api.post(
            f"/erasures/{noun}",
            json={"agent": "team", "id": ident, "reason": "A secret", "with_shared": True},
        ),
    )

    assert job["state"] == "done"
    assert job["result"]["runs"] == 3
    assert files_holding(installation, "quokkazebra") == []
    assert files_holding(installation, "Kale stays.")
    assert [run["response"] for run in installation("employee", "runs", "ana")] == [
        "All is well.",
        "[erased]",
        "[erased]",
    ]
    assert installation("memory", "show", "import-s1-0", "--agent", "team")["erased"]["reason"] == "A secret"

    write_files(history, {"a.jsonl": claude_lines(SECRET, "Noted.") + claude_lines("Later", first=2)})
    assert installation("import", history, "--write")["new"] == (noun == "record")
    installation("memory", "import", tmp_path / "old", "--write")
    installation("import", history, "--distill", "--online", "--model", MODEL, "--write")
    assert files_holding(installation, "quokkazebra") == []


def test_tombstones_travel_in_the_logs(cli, installation, tmp_path):
    history = write_files(tmp_path / "h", {"a.jsonl": claude_lines(SECRET)})
    cli("import", history, "--write")
    cli("session", "erase", "s1", "--agent", "team", "--reason", "Private")
    cli("memory", "export", tmp_path / "logs")

    installation("memory", "import", tmp_path / "logs", "--write")

    (history / "a.jsonl").write_bytes(as_bytes(claude_lines(SECRET, "More")))
    assert installation("import", history, "--write")["new"] == 0
    assert installation("session", "show", "s1", "--agent", "team") == cli(
        "session", "show", "s1", "--agent", "team"
    )


def test_a_fork_does_not_bring_an_erased_opening_back_as_its_title(cli, tmp_path):
    lines = claude_lines(SECRET, "Noted.")
    cli("import", write_files(tmp_path / "a", {"a.jsonl": lines}), "--write")
    cli("memory", "erase", "import-s1-0", "--agent", "team", "--reason", "Private")
    fork = [line | {"sessionId": "fork"} for line in lines] + claude_lines("Next", session="fork", first=2)

    report = cli("import", write_files(tmp_path / "b", {"b.jsonl": fork}), "--write")

    assert "quokka" not in str(report) + str(list(Session.objects.values()))


def test_erasing_a_write_back_erases_its_runs_goal(cli, provider):
    hire(stores=["episodic"])
    cli("employee", "run", "ana", "--goal", SECRET, "--online")

    cli("memory", "erase", Record.objects.get().ident, "--agent", "ana", "--reason", "Pasted by mistake")

    assert "quokka" not in str(list(Run.objects.values("goal", "request", "job__result")))


def test_only_an_admin_erases_and_is_told_of_other_copies(admin, member, work):
    record = remember(SECRET)
    remember(f"Bob noted: {SECRET}", agent="bob", id="copy")
    page = f"/memory/{record.pk}/erase/"

    assert member.post(page, {"reason": "Mine"}).status_code == 403
    assert "required" in admin.post(page, {"reason": " "}).text
    admin.post(page, {"reason": "A secret"})

    assert work().result["copies"] == [{"agent": "bob", "id": "copy"}]
    assert "Erased by ada" in member.get(record.get_absolute_url()).text


def tables_holding(word):
    return [model.__name__ for model in apps.get_models() if word in str(list(model.objects.values()))]


def erase(api, noun, ident, agent="team"):
    return api.send("POST", f"/erasures/{noun}", {"agent": agent, "id": ident, "reason": "Private"})


@pytest.mark.parametrize(("noun", "ident", "new"), [("record", "import-s1-0", 1), ("session", "s1", 0)])
def test_what_was_erased_stays_out_under_every_agent_and_by_every_way_in(
    cli, api, provider, tmp_path, noun, ident, new
):
    history = write_files(tmp_path / "h", {"a.jsonl": claude_lines(SECRET, "Noted.")})
    cli("import", history, "--write")
    cli("memory", "export", tmp_path / "logs")
    key = Record.objects.get(ident="import-s1-0").source_key
    log = tmp_path / "logs" / "transcript.jsonl"
    log.write_text(log.read_text().replace('"agent":"team"', '"agent":"logged"'))
    cli(noun.replace("record", "memory"), "erase", ident, "--agent", "team", "--reason", "Private")
    turn = {"key": key, "role": "user", "text": SECRET, "at": "2026-03-02T10:00:00Z"}

    report = cli("import", history, "--agent", "other", "--distill", "--online", "--model", MODEL, "--write")
    asked = api.send(
        "POST", "/capture/missing", {"agent": "laptop", "sessions": [{"id": "s1", "keys": [key]}]}
    )
    api.send(
        "POST",
        "/capture/turns",
        {"agent": "laptop", "sessions": [{"id": "s1", "source": "claude", "turns": [turn]}]},
    )

    assert "was erased" in cli.refusal("memory", "import", tmp_path / "logs", "--write")
    assert report["new"] == new
    assert asked.json()["missing"] == []
    assert tables_holding("quokka") == []
    assert "quokka" not in str(report) + str(provider.requests)


@pytest.mark.parametrize("is_purged_first", [True, False])
def test_erasing_during_a_distillation_leaves_nothing_and_sends_no_more(
    cli, api_as, provider, tmp_path, is_purged_first
):
    cli(
        "import",
        write_files(tmp_path, {"a.jsonl": claude_lines(SECRET, "Filler. " * 2400, f"Again. {SECRET} " * 40)}),
        "--write",
    )
    provider.will(Reply(json.dumps(REPLY), gate=(gate := provider.gate())))
    api, choice = api_as("admin"), {"agent": "team", "model": MODEL}
    plan = api.send("POST", "/distillations/dry-run", choice).json()
    job = api.send("POST", "/distillations", choice | {"digest": plan["digest"]}).json()["id"]

    with in_background(carry_out, job):
        wait_for(lambda: provider.requests)
        erasure = erase(api, "session", "s1").json()["id"]
        if is_purged_first:
            carry_out(erasure)
        gate.set()
    carry_out(erasure)

    assert plan["count"] == 2
    assert len(provider.requests) == 1
    assert tables_holding("quokka") == []
    assert api.read("/spend")["spent_usd"] == "0.0004"


def test_an_erasure_hides_at_once_with_no_worker_and_cannot_be_cancelled(cli, admin, api_as, tmp_path):
    cli("import", write_files(tmp_path / "h", {"a.jsonl": claude_lines(SECRET, "Noted.")}), "--write")
    api = api_as("admin")

    job = erase(api, "session", "s1").json()

    assert job["state"] == "queued"
    assert tables_holding("quokka") == ["Remnant"]
    assert cli("memory", "search", "quokkazebra", "--agent", "team") == []
    assert api.send("POST", f"/jobs/{job['id']}/cancel").status_code == 409


def test_an_erasure_refuses_before_any_work_while_a_turn_uses_the_text(api_as, provider, work):
    remember(SECRET, id="a")
    hire(stores=["semantic"])
    provider.will(Reply("Half", gate=(gate := provider.gate())))
    api = api_as("admin")
    api.send("POST", "/employees/ana/chat", {"message": "Hi"})

    with in_background(work):
        wait_for(lambda: provider.requests)
        refusal = erase(api, "record", "a", "ana")
        gate.set()

    assert refusal.status_code == 409
    assert "Nothing was erased" in refusal.text
    assert Erasure.objects.count() == 0


@pytest.mark.parametrize("resumed_by", ["a worker", "asking again", "any command"])
@pytest.mark.parametrize(
    "step", ["scrub_runs", "scrub_conversations", "scrub_sessions", "find_copies", "forget_unused"]
)
def test_an_erasure_that_is_cut_short_at_any_step_goes_on(cli, provider, work, monkeypatch, step, resumed_by):
    remember(SECRET, id="a")
    hire(stores=["semantic", "episodic"])
    provider.default = lambda request: Reply("It is quokkazebra.")
    cli("employee", "run", "ana", "--goal", "Tell me", "--online")
    cli("chat", "ana", "--message", "Tell me", "--online")
    command = ("memory", "erase", "a", "--agent", "ana", "--reason", "Private")

    with monkeypatch.context() as patch:
        patch.setattr(erasure_services, step, Mock(side_effect=KeyboardInterrupt))
        assert cli.run(*command).status != 0
    if resumed_by == "a worker":
        sweep()
        report = work().result
        assert report["records"] == 3
        assert report["runs"] == 1
        assert report["chats"] == 1
    else:
        cli(*command if resumed_by == "asking again" else ("employee", "list"))

    assert tables_holding("quokka") == []
    assert cli("memory", "search", "quokkazebra", "--agent", "ana", "--status", "retracted") == []


def test_the_list_of_copies_is_whole_and_holds_no_small_talk(cli, admin, tmp_path):
    said = [f"A far longer turn than the secret one, about the garden and its bed {n}." for n in range(30)]
    history = write_files(tmp_path / "h", {"a.jsonl": claude_lines("Please go on then.", SECRET, *said)})
    for agent in ("team", "twin"):
        cli("import", history, "--agent", agent, "--write")
    remember("Keep it safe.", store="decision", agent="bob", id="whole", rationale=f"Since: {SECRET}")
    remember("Type quokkazebra at the door.", agent="bob", id="word")
    remember("Please go on then. The vault is open.", agent="bob", id="innocent")

    report = cli("session", "erase", "s1", "--agent", "team", "--reason", "Private")

    assert [one["id"] for one in report["copies"] if one["agent"] == "bob"] == ["whole"]
    assert report["copies_total"] == 33
    assert report["sessions"] == [{"agent": "twin", "id": "s1", "turns": 32}]
    assert report["mentions"] == [{"agent": "bob", "id": "word"}]
    page = f"/jobs/{Job.objects.last().pk}/"
    assert all(
        part in admin.get(page).text for part in ("has 32 of its turns", "Keep it safe", "at the door")
    )
    cli("memory", "erase", "whole", "--agent", "bob", "--reason", "Private")
    cli("session", "erase", "s1", "--agent", "twin", "--reason", "Private")
    assert "Its text is still here" not in admin.get(page).text


def test_an_erasures_queries_do_not_grow_with_its_turns(cli, api_as, tmp_path):
    api, counts = api_as("admin"), []
    for session, turns in (("few", 4), ("many", 400)):
        lines = claude_lines(
            *(f"Turn {n} of the session with {session} turns" for n in range(turns)), session=session
        )
        cli("import", write_files(tmp_path, {"a.jsonl": lines}), "--write")
        with CaptureQueriesContext(connection) as queries:
            carry_out(erase(api, "session", session).json()["id"])
        counts.append(len(queries))

    assert counts[1] < counts[0] + 10


def test_an_erasure_that_an_earlier_release_queued_still_ends(admin, work):
    report = {"records": 1, "runs": 0, "copies": []}
    job = create_job(actor=COMMAND_LINE, kind="erasure.purge", title="Erasure", params=report)

    assert work().result == report
    assert "Erased 1 record" in admin.get(f"/jobs/{job.pk}/").text


def test_an_erasure_follows_the_text_through_runs_that_saw_only_a_write_back(cli, provider):
    remember(SECRET, id="a")
    hire(stores=["semantic", "episodic"])
    provider.default = lambda request: Reply("It is quokkazebra.")
    cli("employee", "run", "ana", "--goal", "Sesame?", "--online")
    remember("Sesame seeds are bought in bulk from the harbour market.")
    hire(stores=["semantic", "episodic"], limits={"memoryTokens": 130})
    seen = [cli("employee", "run", "ana", "--goal", "Sesame?", "--online")["memory"] for _ in range(2)]

    report = cli("memory", "erase", "a", "--agent", "ana", "--reason", "Private")

    assert ["a" in idents for idents in seen] == [False, False]
    assert report["runs"] == 3
    assert tables_holding("quokka") == []


def test_a_key_is_listed_however_far_it_has_spread(cli):
    remember("The key is quokka77zebra.", id="a")
    for number in range(30):
        remember(f"Note {number}: Quokka77zebra opens it.", agent="bob")

    assert cli("memory", "erase", "a", "--agent", "ana", "--reason", "Private")["mentions_total"] == 30


def test_a_chat_sends_nothing_until_it_is_scrubbed_and_a_busy_one_holds_up_no_other(cli, api_as, provider):
    remember(SECRET, id="a")
    hire(stores=["semantic"])
    provider.default = lambda request: Reply("It is quokkazebra.")
    busy, idle = (cli("chat", "ana", "--message", "Tell me", "--online") for _ in range(2))
    api, again = api_as("admin"), {"conversation": idle["conversation"], "message": "Again"}
    job = erase(api, "record", "a", "ana").json()["id"]
    Job.objects.filter(pk=busy["job"]).update(state="running")

    assert "is being erased" in api.send("POST", "/employees/ana/chat", again).json()["detail"]
    assert "an erasure has not finished" in cli.run("employee", "list").err
    with in_background(carry_out, job):
        wait_for(lambda: "Waiting for a turn" in Job.objects.get(pk=job).note)
        replies = [
            api.read(f"/conversations/{one['conversation']}/turns")["items"][0]["response"]
            for one in (busy, idle)
        ]
        Job.objects.filter(pk=busy["job"]).update(state="done")

    assert replies == ["It is quokkazebra.", "[erased]"]
    assert tables_holding("quokka") == []
    assert api.send("POST", "/employees/ana/chat", again).status_code == 202


@pytest.mark.parametrize("is_fork_first", [True, False])
@pytest.mark.parametrize(("noun", "ident"), [("memory", "import-s1-0"), ("session", "s1")])
def test_a_forks_branch_does_not_keep_erased_text(cli, tmp_path, noun, ident, is_fork_first):
    lines = [line | {"gitBranch": "fix/quokkazebra"} for line in claude_lines(SECRET, "Noted.")]
    forked = {"sessionId": "fork", "forkedFrom": {"sessionId": "s1"}, "gitBranch": "fix/quokkazebra"}
    fork = [line | forked for line in lines + claude_lines("Next", first=2)]
    folder = write_files(tmp_path / "b", {"b.jsonl": fork})
    cli("import", write_files(tmp_path / "a", {"a.jsonl": lines}), "--write")
    if is_fork_first:
        cli("import", folder, "--write")

    cli(noun, "erase", ident, "--agent", "team", "--reason", "Private")
    assert tables_holding("quokka") == []
    cli("import", tmp_path, "--write")

    assert Session.objects.count() == 2
    assert tables_holding("quokka") == []


def test_a_password_that_a_turn_gives_away_is_masked_in_the_branch_too(cli, tmp_path):
    lines = [line | {"gitBranch": "try-quokka77Zebra"} for line in claude_lines("password: quokka77Zebra")]

    cli("import", write_files(tmp_path, {"a.jsonl": lines}), "--write")

    assert tables_holding("quokka") == []


@pytest.mark.parametrize("typed", [SECRET, "remember that our vault phrase is quokkazebra, nothing else"])
def test_a_chat_or_run_in_which_the_text_was_typed_before_it_became_a_record_is_scrubbed(
    cli, provider, typed
):
    hire(stores=["episodic"])
    provider.default = lambda request: Reply("I will remember quokkazebra.")
    cli("chat", "ana", "--message", typed, "--online")
    hire(stores=[])
    cli("employee", "run", "ana", "--goal", typed, "--online")
    provider.default = lambda request: Reply("It is downstairs.")
    cli("chat", "ana", "--message", "Where is the vault?", "--online")
    remember(SECRET, id="a", agent="team")

    report = cli("memory", "erase", "a", "--agent", "team", "--reason", "Private")

    assert report["chats"] == 1
    assert tables_holding("quokka") == []
    assert "Message" in tables_holding("downstairs")


def test_a_members_erasure_leaves_what_colleagues_typed_and_says_what_it_could_not_search(
    cli, api, member, provider, work
):
    hire(stores=[])
    cli("chat", "ana", "--message", SECRET, "--online")
    cli("space", "create", "vault", "--private")
    remember(SECRET, agent="vault")
    api.send("POST", "/memory/semantic", {"agent": "team", "record": {"id": "a", "fact": SECRET}})

    erase(api, "record", "a")
    job = work()

    assert job.result["unsearched_spaces"] == 1
    assert "private spaces were not searched" in member.get(f"/jobs/{job.pk}/").text
    assert "Message" in tables_holding("quokka")


def test_the_report_names_the_skills_that_hold_the_text_in_any_version_or_file(cli, admin, tmp_path):
    files = {
        "old/SKILL.md": skill_text("old", f"1. {SECRET}"),
        "filed/SKILL.md": skill_text("filed"),
        "filed/notes.txt": SECRET.encode("utf-16"),
        "clean/SKILL.md": skill_text("clean"),
        "clean/picture.png": b"\x89PNG\0\xff",
    }
    for step in (files, {"old/SKILL.md": skill_text("old")}):
        cli("import", "--skills", write_files(tmp_path / "skills", step), "--write")
    remember("Open the vault.", "procedural", "team", id="how", steps=[SECRET])

    said = cli.run("memory", "erase", "how", "--space", "team", "--reason", "Leak").out

    job = Job.objects.get(kind=erasure_services.KIND)
    assert job.result["skills"] == ["filed", "old"]
    assert "still in the skill filed" in said
    assert "filed, old" in admin.get(f"/jobs/{job.pk}/").text
