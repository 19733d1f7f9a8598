"""Undo reverses exactly the action that its button named, or refuses."""

from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from memory import storage
from memory.models import Record
from memory.triggers import install_triggers
from tests.support.factories import START, hire, propose, remember
from tests.support.pages import button

ANA = ("--agent", "ana")


@pytest.fixture(autouse=True)
def claims():
    return [propose(f"We deploy on day {name}.", ident=name) for name in "abc"]


def act(client, action, record, **given):
    return client.post("/review/", {"action": action, "record": record.pk, **given})


def undo(client):
    return button(client.get("/review/"), "Undo")


def standing():
    return {r.text: r.status for r in Record.objects.with_status() if r.status != "pending"}


def test_undoing_a_supersede_leaves_a_colleagues_approval_theirs(cli, admin, member, claims):
    hire(stores=["semantic"])
    act(admin, "approve", claims[0])
    act(member, "approve", claims[1], supersedes=[claims[0].pk])

    page = undo(member).press()

    assert cli("memory", "show", "a", *ANA)["reviewed_by"] == "ada"
    assert "approved by ada" in str(cli("employee", "run", "ana", "--goal", "Deploy")["request"])
    assert "Undo your" not in page.text
    assert act(member, "undo", claims[0]).status_code == 403
    assert "already approved by ada" in act(member, "reject", claims[0]).text
    undo(admin).press()
    assert standing() == {}


@pytest.mark.parametrize("is_approved", [True, False])
def test_a_supersede_made_on_memory_is_no_verdict(cli, member, claims, is_approved):
    act(member, "reject", claims[2])
    if is_approved:
        act(member, "approve", claims[0])
    member.post(f"/memory/{claims[0].pk}/supersede/", {"fact": "We never deploy."})

    assert "no verdict" in cli.refusal("review", "undo", "a", *ANA)
    undo(member).press()
    assert standing() == {"We deploy on day a.": "superseded", "We never deploy.": "active"}


def test_an_approval_that_has_since_replaced_another_record_is_not_undone(cli, member, claims):
    remember("Old.", id="old")
    act(member, "approve", claims[0])
    stale = undo(member)
    cli("memory", "supersede", "old", "--by", "a", *ANA)

    assert "Retract it instead" in stale.press().text
    assert standing() == {"We deploy on day a.": "approved", "Old.": "superseded"}


def test_an_admins_stale_undo_leaves_a_later_verdict(cli, admin, member, api_as, claims):
    act(admin, "approve", claims[0])
    stale = undo(admin)
    undo(admin).press()
    act(member, "reject", claims[0])

    assert "since been rejected by mel" in stale.press().text
    assert (
        api_as("admin").send("POST", "/review/undo", {"agent": "ana", "id": "a", "event": 0}).status_code
        == 409
    )
    assert standing() == {"We deploy on day a.": "rejected"}
    assert cli("review", "undo", "a", *ANA, "--event", 2)["status"] == "pending"


def test_edit_undo_edit_links_each_wording_to_its_own_event(member, claims):
    act(member, "edit", claims[0], text="First wording.")
    undo(member).press()
    act(member, "edit", claims[0], text="Second wording.")

    history = member.get(claims[0].get_absolute_url()).context["history"]

    assert [successor and successor.text for _, successor in history] == [
        "First wording.",
        None,
        "Second wording.",
    ]
    replaced = [member.get(one.get_absolute_url()).context["replaced"] for _, one in history if one]
    assert [[older for older, _ in some] for some in replaced] == [[], [claims[0]]]


def test_undo_moves_on_when_a_colleague_has_retracted_the_edit(cli, member, claims):
    act(member, "approve", claims[1])
    act(member, "edit", claims[0], text="Mine.")
    stale = undo(member)
    cli("memory", "retract", Record.objects.get(text="Mine.").ident, *ANA, "--reason", "No")

    refused = stale.press()
    button(refused, "Undo").press()

    assert "since been retracted by command line" in refused.text
    assert standing() == {"We deploy on day a.": "superseded", "Mine.": "retracted"}


def test_an_edit_supersedes_what_was_ticked_and_undo_brings_that_back(member):
    older = remember("We deploy on no day.")

    button(member.get("/review/"), "Save in my words").press(text="Mine.", supersedes=older.pk)

    assert standing() == {"We deploy on day a.": "superseded", older.text: "superseded", "Mine.": "active"}
    undo(member).press()
    assert standing() == {older.text: "active", "Mine.": "retracted"}


def test_a_bulk_verdict_with_nothing_ticked_stays_on_the_list(member):
    page = button(member.get("/review/list/"), "Reject ticked").press(reason="Out of date")

    assert page.status_code == 200
    assert "Nothing was ticked" in page.text
    assert 'value="Out of date"' in page.text


def test_a_verdict_from_before_events_shared_their_time_is_undone_whole(cli, claims):
    older = remember("Old.")
    storage.add_event(claims[0], "approved", "command line", at=START)
    storage.add_event(
        older, "superseded", "command line", successor="a", at=START + timedelta(milliseconds=9)
    )
    migration = import_module("memory.migrations.0023_fill_citations_and_verdicts")
    migration.tie_to_verdicts(
        apps, SimpleNamespace(connection=connection, execute=connection.cursor().execute)
    )
    install_triggers()

    cli("review", "undo", "a", *ANA)

    assert standing() == {"Old.": "active"}
