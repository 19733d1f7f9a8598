import json

from foundation.gateway.models import Call
from foundation.jobs.services import note_worker_alive
from memory import index
from memory.models import Record
from tests.support.factories import hire, remember
from tests.support.pages import button
from tests.support.provider import Reply


def to_mend(report):
    return {one["name"]: one["detail"] for one in report["checks"] if not one["ok"]}


def test_each_fault_is_named_with_its_cure_and_nothing_is_sent(cli, api_as, provider):
    note_worker_alive()
    assert [one["name"] for one in cli("doctor")["checks"]] == [
        "database",
        "broker",
        "worker",
        "indexes",
        "meaning",
        "hook",
        "keys",
        "prices",
    ]
    hire(model="openai:local")
    remember("Kale grows.")
    index.rebuild(Record.objects.none())

    done = cli.run("doctor", "--json")

    cures = {"indexes": "alembic job list", "keys": "OPENAI_BASE_URL", "prices": "alembic price set"}
    assert {name: cures[name] in detail for name, detail in to_mend(done.json).items()} == dict.fromkeys(
        cures, True
    )
    assert done.status == 1
    assert api_as("admin").read("/doctor") == done.json
    assert provider.requests == []


def test_a_database_and_a_broker_that_are_down_are_reported(installation):
    installation.env |= {
        "ALEMBIC_DATABASE_URL": "postgresql://a:hunter2@127.0.0.1:1/a",
        "ALEMBIC_REDIS_URL": "redis://127.0.0.1:1",
    }

    done = installation.run("doctor", "--json")

    assert list(to_mend(json.loads(done.stdout))) == ["database", "broker"]
    assert "hunter2" not in done.stdout + done.stderr


def test_a_wrong_key_costs_one_call_and_says_what_to_check(cli, provider):
    provider.default = lambda request: Reply(status=401)

    faults = to_mend(cli.run("doctor", "--online", "--json").json)

    assert "Check ANTHROPIC_API_KEY" in faults["streamed reply"]
    assert "Not tried" in faults["distillation"]
    assert [request["model"] for request in provider.requests] == ["claude-haiku-5-5"]


def test_an_admin_sees_the_price_and_tries_the_provider_from_the_page(admin, member, provider, work):
    page = admin.get("/doctor/")
    changed = button(page, "Try it").press(model="claude-opus-5-5")
    cheaper = button(page, "Try it").press(max_cost_usd="0.00001")
    assert "claude-opus-5-5" in changed.text
    assert "above the one agreed" in cheaper.text
    assert work() is None

    button(page, "Try it").press()

    result = admin.get(f"/jobs/{work().pk}/").text
    assert "The model called no tool" in result
    assert "went on for two turns" in result
    assert {call.purpose for call in Call.objects.all()} == {"doctor"}
    assert member.get("/doctor/").status_code == 403
