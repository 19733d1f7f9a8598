"""A page that a colleague has overtaken does nothing that it did not show, and says so."""

import pytest

from foundation.gateway.models import Call
from memory.models import Record
from memory.projects.models import Project
from tests.spaces.conftest import facts
from tests.support.factories import remember
from tests.support.pages import button

FACT = "Releases are on Tuesdays."


def test_a_stale_card_comes_back_with_the_project_that_a_colleague_chose(cli, claim, ali):
    page = ali.page.get("/review/")
    cli("project", "set", "orchard", "--session", "s1", "--space", "vault")

    button(button(page, "Approve").press(), "Approve").press()

    assert [
        (one["status"], one["project"]) for one in cli("memory", "semantic", "list", "--space", "vault")
    ] == [("approved", "orchard")]


@pytest.mark.parametrize("path", ["/review/", "/review/list/"])
def test_a_stale_page_turns_on_no_cues_that_it_did_not_show(claim, ali, path):
    page, key = ali.page.get(path), Record.objects.get(ident=claim).pk
    button(ali.page.get(f"/memory/{key}/cues/"), "Save").press(commands="make deploy*")

    page = button(page, "Approve").press(records=key)
    assert facts(ali, "vault") == [(FACT, "pending")]
    assert "make deploy*" in page.text

    button(page, "Approve").press(records=key)
    assert facts(ali, "vault") == [(FACT, "approved")]


def test_anchors_that_are_refused_are_given_back_and_replace_no_colleagues(claim, ali):
    save = button(ali.page.get("/review/"), "Save anchors")

    assert "f29.py, f30.py" in save.press(anchors="\n".join(f"f{n}.py" for n in range(31))).text
    save.press(anchors="first.py")
    page = save.press(anchors="second.py")

    assert "What you typed was not saved: second.py" in page.text
    assert button(page, "Save anchors").fields["anchors"] == ["first.py\n"]


def test_a_rename_that_comes_after_a_merge_says_that_it_was_not_made(cli, claim, ali):
    remember(FACT, agent="team", project="orchard")
    page = ali.page.get(f"/projects/{Project.objects.get(name='garden').pk}/")
    cli("project", "merge", "garden", "--into", "orchard")

    assert "nothing was renamed" in button(page, "Rename").press(to="grove").text


def test_the_ledger_links_only_jobs_that_its_reader_can_open(claim, ali, member):
    call = Call.objects.get().pk
    assert f">#{call}</a>" in ali.page.get("/spend/").text
    assert f"<td>#{call}</td>" in member.get("/spend/").text


def test_a_stale_list_shares_under_no_project_that_it_did_not_show(cli, claim, ali, api):
    page = ali.page.get("/review/list/")
    cli("project", "set", "orchard", "--session", "s1", "--space", "vault")

    page = button(page, "Approve and share").press(records=Record.objects.get(ident=claim).pk)

    assert "just changed" in page.text
    assert facts(api) == []


@pytest.mark.parametrize("action", ["Supersede", "Share"])
def test_a_record_is_passed_on_only_with_the_cues_that_its_page_showed(ali, action):
    key = remember(FACT, agent="vault").pk
    page = ali.page.get(f"/memory/{key}/{action.lower()}/")
    button(ali.page.get(f"/memory/{key}/cues/"), "Save").press(commands="make deploy*")

    page = button(page, action).press(fact="Releases are on Mondays.", share="team")
    assert "have changed since you opened this" in page.text
    assert "make deploy*" in page.text

    page = button(page, action).press(share="team")
    assert page.context["record"].pk != key
    assert page.context["record"].when == {"commands": ["make deploy*"]}


def test_a_form_for_a_space_that_was_lost_offers_no_other_in_its_place(cli, ali):
    add = button(ali.page.get("/memory/add/semantic/"), "Add")
    cli("user", "add", "bo", "--role", "member")
    cli("space", "add", "vault", "bo")
    cli("space", "remove", "vault", "ali")

    again = button(add.press(fact=FACT, agent="vault"), "Add")
    again.press()
    assert facts(ali) == []

    again.press(agent="team")
    assert facts(ali) == [(FACT, "active")]
