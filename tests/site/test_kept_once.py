from uuid import uuid4

import pytest

from conversations import services
from employees import runs
from employees.dryrun import dry_run
from foundation.accounts.actors import COMMAND_LINE
from foundation.jobs.models import Job, RememberedRequest
from foundation.jobs.services import create_job
from memory.shapes import RecordOut
from operations.demo import add_examples
from tests.support.factories import MODEL, claude_lines, hire, remember, upload


def test_a_jobs_result_points_at_its_text_and_is_read_with_it(cli, api, provider, work):
    hire(schedule=[{"cron": "0 9 * * 1", "goal": "Count quokkas", "online": True}])
    provider.will(*["Seven quokkas."] * 3)
    cli("employee", "run", "ana", "--goal", "Count quokkas", "--online")
    cli("chat", "ana", "--message", "Count quokkas", "--online")
    cli("schedule", "run", cli("schedule", "list")[0]["id"], "--online")
    api.post(
        "/api/v1/imports/sessions", {"files": upload("a.jsonl", claude_lines("Feed quokkas")), "write": True}
    )
    work()
    for job in Job.objects.all():
        job.refresh_from_db()
        job.save()

    imported, *turns = (job["result"] for job in api.read("/jobs")["items"])

    assert "quokkas" not in str(list(Job.objects.values()))
    assert [turn["response"] for turn in turns] == ["Seven quokkas."] * 3
    assert imported["listing"][0]["title"] == "Feed quokkas"


def test_a_scripts_key_starts_one_run_and_one_turn(provider):
    employee, key = hire(), uuid4()
    preview = dry_run(employee, "Go", COMMAND_LINE)

    started = {
        runs.start_run(actor=COMMAND_LINE, preview=preview, digest=preview.digest, key=key) for _ in range(2)
    }
    [turn] = {
        services.send(
            actor=COMMAND_LINE, conversation=services.new_conversation(employee), text="Go", key=key
        )
        for _ in range(2)
    }

    assert [run.key for run in started] == [key]
    assert len(started) == 1
    assert RememberedRequest.objects.get(reply=turn.job_id).key.endswith(str(key))
    assert Job.objects.count() == 2
    assert services.list_conversations(actor=COMMAND_LINE).count() == 1


def test_a_job_with_a_wrong_payload_fails_and_says_why(work):
    create_job(actor=COMMAND_LINE, kind="employees.scheduled", title="Odd", params={"online": "maybe"})
    create_job(actor=COMMAND_LINE, kind="sessions.distill", title="Odd", params={"model": MODEL})

    work()

    assert [(job.state, job.error[:8]) for job in Job.objects.order_by("id")] == [
        ("failed", "'online'"),
        ("failed", "'write' "),
    ]


@pytest.mark.parametrize("route", ["/memory", "/memory/search", "/review", "/sessions/turns"])
def test_the_schema_types_a_record(api, route):
    schema = api.read("/openapi.json")
    reply = schema["paths"][f"/api/v1{route}"]["get"]["responses"]["200"]["content"]["application/json"][
        "schema"
    ]
    listing = schema["components"]["schemas"][reply["$ref"].rpartition("/")[2]]

    assert listing["properties"]["items"]["items"] == {"$ref": "#/components/schemas/RecordOut"}


def test_every_key_of_a_record_is_in_its_type_and_the_api_gives_what_the_command_does(cli, api):
    add_examples()
    remember("Steps.", store="procedural", agent="example", id="p", steps=["One"])
    remember("It rained.", store="episodic", agent="example", id="e", context="Outside")
    cli("review", "comment", "p", "--agent", "example", "--text", "Fine")
    cli("review", "approve", cli("review", "list")[0]["id"], "--agent", "example")
    cli("memory", "supersede", "p", "--agent", "example", "--record", {"procedure": "Others."})
    cli("memory", "erase", "e", "--agent", "example", "--reason", "Wet")

    for listed in api.read("/memory", limit=500)["items"]:
        record = api.read("/memory/record", agent="example", id=listed["id"])
        assert record == cli("memory", "show", listed["id"], "--agent", "example")
        assert record.keys() <= RecordOut.__annotations__.keys()
