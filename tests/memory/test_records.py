import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection, models, transaction

from memory.models import Event, Record
from tests.support.factories import SAVED_AS, START, remember

RECORDS = {
    "episodic": {"episode": "The deploy failed.", "context": "Friday"},
    "semantic": {
        "fact": "Invoices close on the 5th.",
        "concept": "billing",
        "confidence": 0.9,
        "associations": ["a"],
    },
    "procedural": {"procedure": "Release", "steps": ["tag", "deploy"]},
    "decision": {
        "decision": "Use Redis.",
        "rationale": "Known",
        "alternatives": ["RabbitMQ"],
        "confidence": 0,
    },
    "transcript": {"role": "assistant", "text": "Hello.", "session": "s1"},
}


@pytest.mark.parametrize("store", RECORDS)
def test_each_store_keeps_its_fields_for_its_agent_alone(cli, store):
    added = cli("memory", store, "add", "--agent", "ana", "--record", RECORDS[store])

    assert (
        added.items()
        >= {**RECORDS[store], "store": store, "agent": "ana", "origin": "written", "status": "active"}.items()
    )
    assert cli("memory", store, "list", "--agent", "ana") == [added]
    assert cli("memory", store, "list", "--agent", "bob") == []


def test_a_list_is_newest_first_by_the_records_own_time_in_utc(cli):
    remember("Middle", at="2026-02-01T01:00:00+01:00")
    remember("New", at="2026-03-01")
    remember("Old", at="2026-01-01T00:00:00Z")

    listed = cli("memory", "semantic", "list", "--agent", "ana", "--limit", 2)

    assert [(r["fact"], r["at"]) for r in listed] == [
        ("New", "2026-03-01T00:00:00Z"),
        ("Middle", "2026-02-01T00:00:00Z"),
    ]
    assert len(cli("memory", "semantic", "list", "--agent", "ana", "--limit", 0)) == 3


@pytest.mark.parametrize(
    ("record", "named"),
    [
        ({"fact": "x", "origin": "observed"}, "origin"),
        ({"fact": "x", "status": "approved"}, "status"),
        ({"fact": "x", "quote": "y"}, "quote"),
        ({"fact": " "}, "fact"),
        ({"fact": 5}, "fact"),
        ({"fakt": "x"}, "fakt"),
        ({"fact": "x", "confidence": 1.5}, "confidence"),
        ({"fact": "x", "confidence": True}, "confidence"),
        ({"fact": "x", "at": "yesterday"}, "yesterday"),
        ({"fact": "x", "id": "a\nb"}, "id"),
        ({"fact": "x", "associations": ["\uff24ist\u0456lled :m"]}, "distilled"),
        ("[1]", "JSON object"),
        ('{"fact": NaN}', "JSON"),
        pytest.param("[" * 50_000, "nested", id="deep"),
    ],
)
def test_a_bad_record_is_refused_by_name(cli, record, named):
    assert named in cli.refusal("memory", "semantic", "add", "--agent", "ana", "--record", record)
    assert not Record.objects.exists()


def test_an_id_can_be_added_again_only_with_the_same_content(cli):
    first = cli("memory", "semantic", "add", "--agent", "ana", "--record", {"id": "a", "fact": "One"})

    assert cli("memory", "semantic", "add", "--agent", "ana", "--record", {"id": "a", "fact": "One"}) == first
    assert "append-only" in cli.refusal(
        "memory", "semantic", "add", "--agent", "ana", "--record", {"id": "a", "fact": "Two"}
    )
    assert (
        cli("memory", "semantic", "add", "--agent", "bob", "--record", {"id": "a", "fact": "Two"})["id"]
        == "a"
    )


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_lines_on_standard_input_are_added_once_however_they_were_saved(cli, save):
    lines = save('{"id": "a", "fact": "Café\u2028um"}\n{"id": "b", "fact": "Nul\\u0000 \\ud800"}\n')
    command = ("memory", "semantic", "add", "--agent", "ana", "--record", "-")

    assert cli(*command, stdin=lines) == {"new": 2}
    assert cli(*command, stdin=lines) == {"new": 0}
    assert set(Record.objects.values_list("text", flat=True)) == {"Café\u2028um", "Nul \ufffd"}


def test_one_bad_line_on_standard_input_adds_nothing(cli):
    refusal = cli.refusal(
        "memory", "semantic", "add", "--agent", "ana", "--record", "-", stdin=b'{"fact": "a"}\n\n{"f": 1}'
    )

    assert refusal.startswith("Line 3:")
    assert not Record.objects.exists()


def test_retracting_and_superseding_add_events_and_change_no_record(cli):
    remember("Standup is at nine.", id="a")
    remember("Lunch is free.", id="b")

    new = cli("memory", "supersede", "a", "--agent", "ana", "--record", {"fact": "Standup is at ten."})
    cli("memory", "retract", "b", "--agent", "ana", "--reason", "It never was.")

    old, retracted = (cli("memory", "show", ident, "--agent", "ana") for ident in "ab")
    assert old["fact"] == "Standup is at nine."
    assert old["status"] == "superseded"
    assert old["history"][0]["successor"] == new["id"]
    assert retracted["history"][0].items() >= {"reason": "It never was.", "author": "command line"}.items()
    assert [r["id"] for r in cli("memory", "search", "standup lunch", "--agent", "ana")] == [new["id"]]
    assert "already retracted" in cli.refusal("memory", "retract", "b", "--agent", "ana", "--reason", "Again")
    assert "no record 'b'" in cli.refusal(
        "memory", "retract", "b", "--agent", "bob", "--reason", "Wrong agent"
    )


def assert_append_only():
    statements = [
        "UPDATE memory_record SET text = 'changed'",
        "UPDATE memory_record SET text = '[erased]'",
        "UPDATE memory_record SET origin = 'observed'",
        "DELETE FROM memory_record",
        "UPDATE memory_event SET status = 'approved'",
        "UPDATE memory_event SET reason = ''",
        "DELETE FROM memory_event",
        "TRUNCATE memory_event"
        if connection.vendor == "postgresql"
        else "REPLACE INTO memory_event SELECT * FROM memory_event",
    ]
    for statement in statements:
        with (
            pytest.raises(DatabaseError, match="append-only"),
            transaction.atomic(),
            connection.cursor() as cursor,
        ):
            cursor.execute(statement)


def test_the_database_refuses_changes_even_after_a_migration_rebuilds_its_tables():
    Event.objects.create(record=remember("Fixed."), number=0, status="retracted", author="x", reason="y")
    assert_append_only()

    old, new = Record._meta.get_field("author"), models.CharField(max_length=65)
    new.set_attributes_from_name("author")
    new.model = Record
    for before, after in ((old, new), (new, old)):
        with connection.schema_editor() as editor:
            editor.alter_field(Record, before, after)
        call_command("migrate", verbosity=0)
    assert_append_only()


def test_the_database_refuses_a_confident_interpretation():
    fields = {
        "space": "ana",
        "ident": "a",
        "store": "semantic",
        "origin": "distilled",
        "at": START,
        "text": "x",
    }
    for confidence in (0.51, None):
        with pytest.raises(DatabaseError, match="interpretation_stays_uncertain"):
            Record.objects.create(confidence=confidence, **fields)


def test_the_api_adds_and_pages_with_the_same_json(api, cli):
    for number in range(5):
        record = {"id": f"a/{number}", "fact": "Same time", "at": "2026-01-01T00:00:00Z"}
        assert api.send("POST", "/memory/semantic", {"agent": "ana", "record": record}).status_code == 201

    first = api.read("/memory/semantic", agent="ana", limit=3)
    second = api.read("/memory/semantic", agent="ana", limit=3, cursor=first["next"])

    assert first["items"] + second["items"] == cli("memory", "semantic", "list", "--agent", "ana")
    assert second["next"] is None
    assert api.read("/memory/record", agent="ana", id="a/0")["author"] == "mel"
    assert "'dreams'" in api.send("POST", "/memory/dreams", {"agent": "ana", "record": {}}).json()["detail"]


def test_the_page_filters_and_shows_a_records_history(member):
    kept, gone = remember("Kale likes frost."), remember("Basil likes frost.")
    remember("Leeks.", store="decision")
    remember("Mint.", agent="bob")
    member.post(gone.get_absolute_url(), {"reason": "It <b>dies</b>."})

    def shown(**filters):
        page = member.get("/memory/", filters).text
        return {word for word in ("Kale", "Basil", "Leeks", "Mint") if word in page}

    assert shown() == {"Kale", "Basil", "Leeks", "Mint"}
    assert shown(agent="bob") == {"Mint"}
    assert shown(store="decision") == {"Leeks"}
    assert shown(status="retracted") == {"Basil"}
    assert shown(origin="imported") == set()
    assert shown(q="frost") == {"Kale"}
    assert "It &lt;b&gt;dies&lt;/b&gt;." in member.get(gone.get_absolute_url()).text
    page = member.post(f"/memory/{kept.pk}/supersede/", {"fact": "Kale sweetens in frost."}, follow=True).text
    assert "It replaced" in page


def test_the_form_adds_a_record_and_keeps_what_was_typed_when_it_is_refused(member):
    typed = {"procedure": "Cut a\r\nrelease", "steps": "tag\r\n\r\ndeploy"}

    refused = member.post("/memory/add/procedural/", {**typed, "agent": "Team"}).text
    member.post("/memory/add/procedural/", {**typed, "agent": "team"})

    assert "You have no space “Team”" in refused
    assert "deploy</textarea>" in refused
    assert Record.objects.values_list("text", "data").get() == (
        "Cut a\nrelease",
        {"steps": ["tag", "deploy"]},
    )
