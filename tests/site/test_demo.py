"""The demo's examples reach no real agent, and one action removes them."""

from importlib import import_module
from urllib.parse import quote

import pytest
from django.db.migrations.loader import MigrationLoader

from alembic_client.projects import Certainty
from coding_agents import context
from conversations.models import Conversation
from distillation.models import Batch
from employees.models import Run
from memory.models import Exposure, Session
from memory.projects import placements
from memory.projects.models import Placement
from memory.recall import EXAMPLE_PROJECT
from operations.demo import add_examples
from tests.support.factories import hire, remember
from tests.support.pages import button

FRIDAYS = "release on Fridays"


@pytest.fixture(autouse=True)
def _examples():
    add_examples()


def brief(api, **place):
    event = {"event": "SessionStart", "session": str(place), **place}
    return api.send("POST", "/hooks", event).json()["context"]


def call(api, tool, project="", **given):
    return api.send("POST", f"/tools/{tool}?project={project}", {"input": given}).json()["text"]


@pytest.mark.parametrize("project", ["github.com/acme/shop", "harbour", ""])
def test_no_example_reaches_an_agent_outside_their_project(api, project):
    remember("We release on Tuesdays.", "decision", "team")

    given = brief(api, project=project, folder="/example/harbour")
    found = call(api, "memory_search", project, query="When do we release?")

    assert "Tuesdays" in given
    assert "example" not in given
    assert "Tuesdays" in found
    assert "example" not in found
    assert call(api, "skill_list", project) == "You have no skills."


def test_an_agent_with_no_project_still_gets_every_real_one(api):
    remember("We release on Tuesdays.", "decision", "team", project="shop")

    assert "Tuesdays" in call(api, "memory_search", query="When do we release?")


def test_the_examples_reach_their_own_project_and_their_own_employees(cli, api):
    assert FRIDAYS in brief(api, project=EXAMPLE_PROJECT)
    assert (
        "example-no-fridays"
        in cli("employee", "run", "example-support-writer", "--goal", "Friday?")["memory"]
    )


def test_the_migration_takes_stored_examples_out_of_real_projects(cli, api):
    cli(
        "memory",
        "supersede",
        "example-support-hours",
        "--agent",
        "example",
        "--record",
        {"fact": "Till 22:00."},
    )
    Placement.objects.filter(session=None).delete()
    placements.assign(
        Session.objects.all(), placements.ensure_project("harbour", "example"), Certainty.GUESSED
    )
    remember("The real harbour has two piers.", agent="example", project="harbour")
    assert FRIDAYS in brief(api, project="shop")

    then = MigrationLoader(None).project_state(("agent_sessions", "0002_examples_in_their_own_project")).apps
    import_module("sessions.migrations.0002_examples_in_their_own_project").place_examples(then, None)
    context._find_copy.cache_clear()  # A server starts after its migrations.

    assert brief(api, project="till") == ""
    [real] = [line for line in brief(api, project="harbour").splitlines() if line.startswith("- ")]
    assert "two piers" in real
    assert {one["name"]: one["sessions"] for one in cli("project", "list")} == {
        "harbour": 0,
        EXAMPLE_PROJECT: 3,
    }
    assert add_examples()


@pytest.mark.parametrize("entrance", ["page", "api", "command"])
def test_one_action_removes_them_for_good(cli, admin, api_as, work, entrance):
    remember("Ours, in a space of the same name.", agent="example")
    cli("review", "approve", cli("review", "list")[0]["id"], "--agent", "example")
    if entrance == "page":
        assert 'href="/demo/"' in admin.get("/sessions/").text
        button(admin.get("/demo/"), "Remove the examples").press()
    elif entrance == "api":
        assert api_as("admin").send("DELETE", "/demo").json()["sessions"] == 3
    else:
        assert cli("demo", "remove")["sessions"] == 3
    assert work().state == "done"
    assert not add_examples()

    assert not any(model.objects.exists() for model in (Run, Conversation, Exposure, Batch))
    assert "made-up" not in admin.get("/").text
    assert "made-up" not in admin.get("/spend/").text
    for listing in ("session", "employee", "skill", "project", "review", "schedule"):
        assert cli(listing, "list") == [], listing
    assert [one.text for one in admin.get("/memory/").context["page"].rows] == [
        "Ours, in a space of the same name."
    ]
    assert "no examples" in cli.refusal("demo", "remove")


def test_what_the_team_made_its_own_stays(cli, provider):
    hire("ana", skills=["example-support-reply"])
    cli("employee", "run", "example-release-manager", "--goal", "What blocks release 2.4?", "--online")

    assert cli("demo", "remove")["skills"] == ["example-release-check"]

    assert [one["id"] for one in cli("employee", "list")] == ["ana"]
    assert [one["name"] for one in cli("skill", "list")] == ["example-support-reply"]
    assert cli("employee", "show", "example-release-manager")["archived"] is True
    assert "no examples" in cli.refusal("demo", "remove")


def test_what_happens_is_shown_once_as_an_example_and_costs_nothing(cli, admin):
    add_examples()

    [chat], runs = Conversation.objects.all(), Run.objects.all()
    assert len(runs) == 2
    for one in (chat, *runs):
        assert "No model was asked, and nothing was paid." in admin.get(one.get_absolute_url()).text
    for job in (chat.turns.get().job, runs[0].job):
        assert "Example" in admin.get(f"/jobs/{job.pk}/", follow=True).text
    spend = admin.get("/spend/").text
    assert "count against no budget" in spend
    assert "$0.0187" in spend
    assert cli("spend")["remaining_usd"] == cli("spend")["budget_usd"]
    assert cli("spend")["by_day"] == []
    assert "prompt is out of date" not in admin.get(chat.get_absolute_url()).text
    stopper = Exposure.objects.get(use="stop").record
    assert stopper.ident == "example-release-steps"
    assert "<dt>Stopped</dt><dd>1 call</dd>" in admin.get(stopper.get_absolute_url()).text
    assert [one["id"] for one in cli("anchor", "moved")] == ["example-refund-lock"]


def test_home_leads_to_them_and_each_page_marks_its_own(member):
    home, progress = member.get("/").text, f"/progress/?project={quote(EXAMPLE_PROJECT, safe='')}"

    assert 'href="/demo/"' in home
    assert home.count("code gone") == member.get("/memory/").text.count("code gone") == 1
    assert progress in member.get("/demo/").text
    assert "made-up" in member.get(progress).text
    assert "made-up" not in member.get("/progress/").text


def test_a_chat_that_someone_went_on_with_outlives_the_examples(cli, admin, provider):
    chat = Conversation.objects.get()
    cli("chat", chat.employee.slug, "--resume", chat.ident, "--message", "And then?", "--online")
    assert "count against no budget" not in admin.get("/spend/").text
    spent = cli("spend")["spent_usd"]

    cli("demo", "remove")

    assert admin.get(chat.get_absolute_url()).status_code == 200
    assert chat.turns.count() == 2
    assert cli("spend")["spent_usd"] == spent


def test_removing_them_leaves_no_empty_space(cli, admin):
    assert "example" in [one["name"] for one in cli("space", "list")]

    cli("demo", "remove")

    assert "example" not in [one["name"] for one in cli("space", "list")]
    assert 'value="example"' not in admin.get("/memory/").text
