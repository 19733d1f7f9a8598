"""A lead sees what happened and what waits, with only counts of private spaces, and mends clutter."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from alembic_client import __version__
from foundation.accounts.actors import COMMAND_LINE
from foundation.accounts.models import Scope, Token
from foundation.accounts.tokens import create_token
from memory.models import CodingSession, Exposure, Record, Session
from memory.provenance import uses
from memory.recall import EXAMPLE_PROJECT
from operations.demo import add_examples
from operations.progress import clutter
from tests.support.factories import remember
from tests.support.pages import button

pytestmark = pytest.mark.sql
CUES = {"commands": ["npm install"], "asks": ["add a package"]}


def happen(record, *what, days_ago=0):
    """Each stop begins a session."""
    session = None
    for use in what:
        if use == "stop" or not session:
            session = CodingSession.objects.create(person="mel", ident=uuid4().hex)
        at = timezone.now() - timedelta(days=days_ago)
        Exposure.objects.create(record=record, coding_session=session, use=use, at=at)


def totals(progress):
    return [
        sum(week[key] for week in progress["weeks"]) for key in ("stopped", "dropped", "fixes", "reported")
    ]


def test_weeks_count_stops_fixes_and_reports_also_after_pruning(cli, api, member):
    rule = remember("Use pnpm.", "decision", "team", id="pnpm", project="shop")
    happen(rule, "stop", "stop", "repeat", "fix")
    happen(rule, "stop", days_ago=50)
    happen(remember("Use uv.", "decision", "team"), "stop")
    api.send("POST", "/tools/memory_report", {"input": {"id": "pnpm", "kind": "wrong", "reason": "No."}})
    before = cli("progress")

    uses.prune()

    assert totals(before) == [4, 3, 1, 1]
    assert api.read("/progress")["weeks"] == before["weeks"]
    assert totals(api.read("/progress", project="shop")) == [3, 2, 1, 1]
    assert "Calls stopped" in member.get("/progress/?project=shop").text


@pytest.mark.parametrize("days_ago", [9, 50])
def test_a_stop_is_not_dropped_if_any_later_call_went_against_the_record(cli, days_ago):
    rule = remember("Use pnpm.", "decision", "team")
    happen(rule, "stop", "note", "stop", "repeat", days_ago=days_ago)
    Exposure.objects.filter(use="repeat").update(at=timezone.now())
    happen(rule, "stop")

    uses.prune()

    weeks = [week for week in cli("progress")["weeks"] if week["stopped"]]
    assert [(week["stopped"], week["dropped"]) for week in weeks] == [
        (2, 0),
        (1, 1),
    ]


def test_the_examples_count_only_under_their_own_project(cli):
    add_examples()

    assert totals(cli("progress")) == [0, 0, 0, 0]
    assert totals(cli("progress", "--project", EXAMPLE_PROJECT)) == [1, 1, 0, 0]


def test_claims_in_a_private_space_are_counted_and_only_an_admin_learns_its_name(
    claim, api, api_as, admin, member
):
    def waiting(client):
        return [
            (one["agent"], one["claims"], one["is_closed"]) for one in client.read("/progress")["waiting"]
        ]

    assert waiting(api_as("admin")) == [("vault", 1, True)]
    assert waiting(api) == [(None, 1, True)]
    assert "1 claim waiting" in admin.get("/review/").text
    assert "vault" not in member.get("/progress/").text
    assert "Tuesdays" not in admin.get("/progress/").text


def test_a_laptop_that_is_old_or_quiet_is_shown_to_its_person_and_to_admins(api, api_as, client):
    token, secret = create_token(actor=COMMAND_LINE, name="mel", scope=Scope.LAPTOP)

    def remarks_after(user_agent):
        client.get("/api/v1/me", headers={"Authorization": f"Bearer {secret}", "User-Agent": user_agent})
        return [one["remarks"] for one in api.read("/progress")["laptops"]]

    assert remarks_after("alembic/0.0.1") == [[f"It runs 0.0.1, and the server {__version__}."]]
    assert remarks_after(f"alembic/{__version__}") == []
    Token.objects.filter(pk=token.pk).update(last_used_at=timezone.now() - timedelta(days=9))
    assert api_as("admin").read("/progress")["laptops"][0]["remarks"] == ["No contact for 9 days."]
    assert api_as("viewer").read("/progress")["laptops"] == []


def test_old_history_on_a_new_laptop_is_no_sign_that_sessions_have_stopped(ali, history, cli):
    cli("import", history("Hello.", "Hi."), "--space", "vault", "--write")
    Session.objects.update(author="ali")
    token, _ = create_token(actor=COMMAND_LINE, name="ali", scope=Scope.LAPTOP)
    laptop = Token.objects.filter(pk=token.pk)
    laptop.update(last_used_at=timezone.now(), client_version=__version__)
    assert ali.read("/progress")["laptops"] == []

    laptop.update(created_at=timezone.now() - timedelta(days=8))

    assert ali.read("/progress")["laptops"][0]["remarks"] == ["Its person has stopped sending sessions."]


def test_a_record_that_is_always_overridden_loses_only_its_stops(cli, member):
    rule = remember("Use pnpm.", "decision", "team", when=CUES)
    happen(rule, "stop", "repeat", "stop", "repeat")
    assert cli("clutter", "list") == []
    happen(rule, "stop", "repeat")
    mending, stale = (button(member.get("/progress/tidy/"), "Let it stop no calls") for _ in range(2))

    mending.press()

    assert Record.objects.with_status().get().when == {"asks": ["add a package"]}
    assert "no longer listed" in stale.press().text


def test_of_two_records_that_say_the_same_the_one_with_cues_stays(cli, api):
    remember("Always install packages with pnpm in this repository.", "decision", "team", id="old", when=CUES)
    remember("Always install the packages with pnpm in this repository", "decision", "team", id="new")
    remember("Never install packages with pnpm in this repository.", "decision", "team", id="opposite")
    remember("Always install packages with pnpm 9 in this repository.", "decision", "team", id="more")

    assert [(one["id"], one["kept"]["id"]) for one in api.read("/clutter")["items"]] == [("new", "old")]
    assert cli("clutter", "mend", "new", "same", "--space", "team")["status"] == "superseded"


def test_a_short_record_that_was_written_twice_says_the_same(api):
    for ident, text in {"old": "Use pnpm.", "new": "Use pnpm!", "opposite": "Never use pnpm."}.items():
        remember(text, "decision", "team", id=ident)

    assert [(one["id"], one["kept"]["id"]) for one in api.read("/clutter")["items"]] == [("old", "new")]


@pytest.mark.parametrize("opposite", ["Run the tests before the linter.", "Run the linter after the tests."])
def test_opposites_with_the_same_main_words_dont_say_the_same(api, opposite):
    remember("Run the linter before the tests.", agent="team")
    remember(opposite, agent="team")

    assert api.read("/clutter")["items"] == []


def test_a_record_is_unused_only_where_others_were_given_for_a_month(api, monkeypatch):
    monkeypatch.setattr(clutter, "UNUSED_FOR", timedelta())
    given = remember("Releases are on Tuesdays.", agent="team", project="shop")
    remember("The logo is green.", agent="team", project="shop", id="logo")
    remember("Use pnpm.", "decision", "team", project="shop", when=CUES)
    remember("The blog runs on Hugo.", agent="team", project="blog")
    happen(given, "prompt", days_ago=1)

    assert [one["id"] for one in api.read("/clutter")["items"]] == ["logo"]
    mended = api.send("POST", "/clutter/mend", {"agent": "team", "id": "logo", "kind": "unused"})
    assert mended.json()["status"] == "retracted"
