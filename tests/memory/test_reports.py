"""An agent reports a record or proposes its replacement, and a person settles it."""

import pytest

from memory.models import AgentReport, Record
from tests.conftest import Api
from tests.support.factories import remember
from tests.support.pages import button

OLD, NEW = "We host the shop on Heroku.", "Servers are rented from Hetzner."
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(autouse=True)
def old():
    return remember(OLD, "decision", "team", id="host")


def call(api, tool, **given):
    return api.send("POST", f"/tools/{tool}", {"input": given}).json()["text"]


def report(api, **given):
    return call(api, "memory_report", **{"id": "host", "kind": "outdated", "reason": "It moved."} | given)


def propose(api):
    call(api, "memory_propose", store="decision", text=NEW, replaces="host")
    return Record.objects.get(text=NEW)


def status_of(record):
    return Record.objects.with_status().get(pk=record.pk).status


def test_a_report_is_masked_and_counted_once_and_lowers_the_worth_until_dismissed(api, member, cli):
    cursor = api.send("POST", "/sync").json()["cursor"]
    assert "Reported" in report(api, reason=f"<b>It moved</b>, see {TOKEN}")
    assert "Nothing was added" in report(api, reason="In other words.")
    assert "500" in report(api, kind="wrong", reason="x" * 501)
    assert "No written or approved record" in report(api, id="nothing")
    changes = api.send("POST", "/sync", {"cursor": cursor}).json()
    assert changes["records"][0]["worth"] < 0
    page = member.get("/review/reports/")
    assert OLD in page.text
    assert "&lt;b&gt;It moved&lt;/b&gt;, see [redacted" in page.text
    assert "The oldest has waited" in page.text
    stale = button(page, "Retract the record")

    button(member.get("/review/reports/"), "Dismiss the report").press()

    assert "already dismissed" in stale.press().text
    assert "Nothing was added" in report(api, reason=f"<b>It moved</b>, see {TOKEN}")
    assert cli("report", "list") == []
    assert api.send("POST", "/sync", {"cursor": changes["cursor"]}).json()["records"][0]["worth"] == 0


def test_retracting_closes_every_report_of_the_record(api, cli, old):
    report(api)
    report(api, kind="wrong")
    first, second = cli("report", "list")

    assert cli("report", "retract", first["id"])["status"] == "retracted"

    assert api.read("/review/reports")["items"] == []
    assert api.send("POST", f"/review/reports/{second['id']}/replace", {"text": NEW}).status_code == 409


def test_a_replacement_is_found_by_the_old_words_without_them(api, member):
    report(api)
    button(member.get("/review/reports/"), "Save in its place").press(text=NEW)

    found = call(api, "memory_search", query="why did we leave Heroku?")

    assert NEW in found
    assert OLD not in found


def test_a_reason_is_as_private_as_what_the_agent_could_read(api, member, cli):
    ali = Api("ali", "member")
    cli("space", "create", "vault", "--private", "--member", "ali")
    remember("The quokka deal is signed.", agent="vault", id="deal")
    report(ali, reason="The quokka deal ends it.")
    report(ali, id="deal")

    assert len(ali.read("/review/reports")["items"]) == 2
    [seen] = api.read("/review/reports")["items"]
    assert seen["reason"] is None
    assert "quokka" not in member.get("/review/reports/").text
    hidden = AgentReport.objects.get(record__ident="deal")
    assert api.send("POST", f"/review/reports/{hidden.pk}/dismiss").status_code == 404


def test_an_erasure_takes_a_records_reports_and_its_text_from_others(api, cli):
    remember("Deploys are on Tuesdays.", agent="team", id="days")
    report(api)
    report(api, id="days", reason=f"It rests on this: {OLD}")

    cli("memory", "erase", "host", "--agent", "team", "--reason", "Private")

    assert "Heroku" not in AgentReport.objects.get().reason


@pytest.mark.parametrize(("flags", "status"), [((), "superseded"), (("--keep-older",), "active")])
def test_approving_a_proposal_replaces_what_it_names_unless_told_otherwise(api, cli, old, flags, status):
    proposal = propose(api)
    assert OLD in cli.run("review", "list").out

    said = cli.run("review", "approve", proposal.ident, "--agent", "team", *flags).out

    assert status_of(old) == status
    assert ("replaced host" in said) == (status == "superseded")


def test_the_card_has_the_older_record_ticked_and_undo_brings_it_back(api, member, old):
    propose(api)
    assert OLD in member.get("/review/list/").text

    page = button(member.get("/review/"), "Approve").press()
    assert status_of(old) == "superseded"
    page = button(page, "Undo").press()
    assert status_of(old) == "active"
    assert f'value="{old.pk}" checked' in page.text
    button(page, "Approve").press(supersedes=None)
    assert status_of(old) == "active"


def test_a_private_proposal_replaces_an_open_record_only_by_being_shared(cli, old):
    ali = Api("ali", "member")
    cli("space", "create", "vault", "--private", "--member", "ali")
    remember("Something private.", agent="vault")
    approval = {"agent": "vault", "ids": [propose(ali).ident]}

    assert "Share it there" in ali.send("POST", "/review/approve", approval).json()["detail"]
    assert ali.send("POST", "/review/approve", approval | {"share": "team"}).status_code == 200
    assert status_of(old) == "superseded"
