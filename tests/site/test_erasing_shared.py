"""What an erasure does to records that were shared, approved, reworded or said twice."""

import json
from importlib import import_module

import pytest
from django.apps import apps
from django.db import DatabaseError, connection
from django.urls import reverse

from memory.core.honesty import claim_key
from memory.models import Erasure, Record, Session
from memory.triggers import install_triggers
from tests.conftest import Api, signed_in
from tests.support.factories import MODEL, claude_lines, hire, remember, write_files
from tests.support.provider import Reply

pytestmark = pytest.mark.sql
FACT = "Releases are on Tuesdays."
MINE = "We ship on Tuesdays, says the wombatlord."
THEIRS = "Tuesday is our release day."


def tables_holding(word):
    return [model.__name__ for model in apps.get_models() if word in str(list(model.objects.values()))]


@pytest.fixture
def ali(cli):
    api = Api("ali", "member")
    cli("space", "create", "vault", "--private", "--member", "ali")
    return api


@pytest.fixture
def say(cli, provider, tmp_path):
    """Import a session, as a person if one is given, and have a model find FACT in it."""

    def run(space, session, quote, person=None, **details):
        turn = f"{quote} The client of {session} is quokka{session}."
        if person:
            turns = [{"key": session, "role": "user", "text": turn, "at": "2026-03-02T10:00:00Z"}]
            sessions = [{"id": session, "source": "claude", "turns": turns}]
            assert person.send("POST", "/capture/turns", {"agent": space, "sessions": sessions}).json()["new"]
        else:
            folder = write_files(tmp_path / session, {"a.jsonl": claude_lines(turn, session=session)})
            cli("import", folder, "--space", space, "--write")
        claim = {"kind": "semantic", "text": FACT, "quote": quote, **details}
        provider.default = lambda request: Reply(json.dumps({"records": [claim]}))
        cli("session", "distill", session, "--space", space, "--model", MODEL, "--online", "--write")
        return next((one["id"] for one in cli("review", "list", "--space", space)), None)

    return run


@pytest.fixture
def copy(cli, ali, say):
    claim = say("vault", "s1", MINE, ali)
    approval = {"agent": "vault", "ids": [claim], "share": "team"}
    assert ali.send("POST", "/review/approve", approval).status_code == 200
    return Record.objects.get(space="team").ident


def erase(cli, *flags, space="vault", session="s1"):
    return cli("session", "erase", session, "--space", space, "--reason", "Leaving", *flags)


def standing(cli, space="team"):
    records = cli("memory", "semantic", "list", "--space", space)
    return [(one["fact"], one.get("quote")) for one in records if one["status"] in ("active", "approved")]


def test_an_erasure_that_would_take_shared_records_lists_them_and_changes_nothing(cli, ali, copy):
    command = ("session", "erase", "s1", "--space", "vault", "--reason", "Leaving")

    refusal = cli.refusal(*command)
    response = ali.send("POST", "/erasures/session", {"agent": "vault", "id": "s1", "reason": "Leaving"})

    assert copy in refusal
    assert "--keep-shared or --with-shared" in refusal
    assert response.status_code == 409
    assert response.json()["shared"] == [{"agent": "team", "id": copy, "text": FACT}]
    assert cli.run(*command, "--keep-shared", "--with-shared").status == 2
    assert not Erasure.objects.exists()
    assert not Session.objects.get().is_erased


def test_a_leaver_keeps_what_they_shared_from_the_page(cli, copy, work):
    hire(stores=["semantic"], agents=["team"])
    run = cli("employee", "run", "ana", "--goal", "When are releases?", "--online")
    page, address = signed_in("ali", "member"), f"/sessions/{Session.objects.get().pk}/erase/"

    assert FACT in page.get(address).text
    assert "Choose what becomes" in page.post(address, {"reason": "Leaving"}).text
    page.post(address, {"reason": "Leaving", "shared": "keep"})
    job = work()

    assert job.result["kept"] == [{"agent": "team", "id": copy}]
    assert job.result["mentions"] == []
    assert "Kept, with their quotes" in page.get(f"/jobs/{job.pk}/").text
    assert standing(cli) == [(FACT, MINE)]
    assert cli("employee", "run", "ana", "--goal", "When are releases?")["memory"] == [copy]
    assert cli("employee", "runs", "ana")[0]["response"] == run["response"]
    assert tables_holding("quokka") == []


def test_what_was_kept_can_still_be_taken_and_then_blocks_no_later_session(cli, copy, say):
    erase(cli, "--keep-shared")
    erase(cli, "--with-shared")

    assert tables_holding("Tuesdays") == []

    cli("review", "approve", say("vault", "s2", THEIRS), "--space", "vault", "--share", "team")
    assert standing(cli) == [(FACT, THEIRS)]


def test_an_approved_claim_needs_the_choice_and_keeps_its_project(cli, say):
    claim = say("team", "s1", MINE)
    project = cli("review", "approve", claim, "--space", "team")[0]["project"]

    assert claim in cli.refusal("memory", "erase", "import-s1-0", "--space", "team", "--reason", "No")
    erase(cli, "--keep-shared", space="team")

    assert standing(cli) == [(FACT, MINE)]
    assert cli("memory", "show", claim, "--space", "team")["project"] == project


def test_a_claim_that_another_session_supports_survives_on_that_quote(cli, say):
    claim = say("team", "s1", MINE, associations=["wombatlord"])
    cli("review", "approve", claim, "--space", "team")
    say("team", "s2", THEIRS, associations=["calendar"])

    report = erase(cli, space="team")

    assert report["requoted"] == [{"agent": "team", "id": claim}]
    assert standing(cli) == [(FACT, THEIRS)]
    assert tables_holding("wombatlord") == []
    assert cli("memory", "search", "wombatlord", "--space", "team") == []
    assert [one["id"] for one in cli("memory", "search", "calendar", "--space", "team")] == [claim]
    with pytest.raises(DatabaseError, match="append-only"):
        Record.objects.filter(ident=claim).update(data={})

    erase(cli, "--with-shared", space="team", session="s2")
    assert tables_holding("Tuesday") == []


@pytest.fixture
def shared_twice(cli, copy, say):
    cli("space", "create", "den", "--private")
    cli("review", "approve", say("den", "s2", THEIRS), "--space", "den", "--share", "team")
    return copy


def test_a_record_that_a_colleague_shared_too_survives_on_their_quote(cli, ali, shared_twice, work):
    erasure = {"agent": "team", "id": shared_twice, "reason": "Mine"}
    assert ali.send("POST", "/erasures/record", erasure).status_code == 403

    ali.send("POST", "/erasures/session", erasure | {"agent": "vault", "id": "s1", "with_shared": True})
    work()

    assert standing(cli) == [(FACT, THEIRS)]
    assert tables_holding("wombatlord") == []


def test_a_session_whose_words_the_team_never_got_needs_no_choice(cli, shared_twice):
    erase(cli, space="den", session="s2")

    assert standing(cli) == [(FACT, MINE)]
    assert tables_holding(THEIRS) == []


def test_erasing_the_teams_record_erases_its_originals(cli, shared_twice):
    cli("memory", "erase", shared_twice, "--space", "team", "--reason", "Wrong")

    assert tables_holding(FACT) == []


def test_an_original_with_other_private_support_stands_again_without_publishing_it(cli, ali, copy, say):
    say("vault", "s2", THEIRS, ali)

    erase(cli, "--with-shared")

    assert standing(cli) == []
    assert standing(cli, "vault") == [(FACT, THEIRS)]
    assert tables_holding("wombatlord") == []


def test_a_colleagues_replacement_and_wording_are_not_a_members_to_take(cli, ali, api, copy, say, work):
    api.send("POST", "/memory/supersede", {"agent": "team", "id": copy, "record": {"fact": "On Fridays."}})
    claim = say("ops", "s2", MINE, ali)
    api.send("POST", "/review/edit", {"agent": "ops", "id": claim, "text": "We release weekly."})

    for space, session in (("vault", "s1"), ("ops", "s2")):
        erasure = {"agent": space, "id": session, "reason": "Leaving", "with_shared": True}
        assert ali.send("POST", "/erasures/session", erasure).status_code == 202
    work()

    assert standing(cli) == [("On Fridays.", None)]
    assert standing(cli, "ops") == [("We release weekly.", None)]
    assert tables_holding("wombatlord") == []


@pytest.mark.parametrize(("noun", "ident"), [("session", "s1"), ("memory", "import-s1-0")])
def test_a_rescued_claim_that_quotes_nothing_goes_with_its_words(cli, provider, tmp_path, noun, ident):
    cli("import", write_files(tmp_path, {"a.jsonl": claude_lines(MINE)}), "--write")
    claim = {"kind": "semantic", "text": FACT, "quote": "Zzz qqq xxx yyy www."}
    provider.default = lambda request: Reply(json.dumps({"records": [claim]}))
    cli("session", "distill", "--space", "team", "--model", MODEL, "--online", "--write")
    [dropped] = cli("review", "dropped")["dropped"]
    rescued = cli("review", "rescue", dropped["id"], "--space", "team", "--text", "Ask the wombatlord.")

    assert "quote" not in rescued
    command = (noun, "erase", ident, "--space", "team", "--reason", "No")
    assert rescued["id"] in cli.refusal(*command)
    cli(*command, "--with-shared")
    assert tables_holding("wombatlord") == []


def test_what_outlives_an_erasure_travels_in_the_logs(cli, shared_twice, say, installation, tmp_path):
    cli("review", "approve", say("ops", "s3", MINE), "--space", "ops")
    erase(cli, "--keep-shared", space="ops", session="s3")
    erase(cli, "--with-shared")
    cli("memory", "export", tmp_path / "logs")

    report = installation("memory", "import", tmp_path / "logs", "--write")

    assert report["problems"] == []
    assert standing(installation) == [(FACT, THEIRS)]
    assert standing(installation, "ops") == [(FACT, MINE)]


def test_erasing_a_scans_findings_asks_too(cli, admin, work):
    key = remember("The key is AKIAIOSFODNN7EXAMPLQ.", agent="ana", id="key")
    cli("memory", "share", key.ident, "--space", "ana", "--to", "team")
    scan = cli("secret", "scan")["job"]
    form = {"records": ["ana key"], "reason": "Leak"}

    assert "--with-shared" in cli.refusal("secret", "erase", scan, "key", "--reason", "Leak")
    assert "It reaches 1 shared" in admin.post(reverse("secret-findings", args=[scan]), form).text
    admin.post(reverse("secret-findings", args=[scan]), form | {"shared": "erase"})
    work()

    assert tables_holding("AKIA") == []


def test_a_session_that_an_earlier_release_erased_no_longer_blocks_its_claims(cli, say):
    say("team", "s1", MINE)
    erase(cli, space="team")
    free_claims = import_module("memory.migrations.0019_free_erased_claims").free_claims
    with connection.schema_editor() as editor:
        free_claims(apps, editor)  # For its lifting of the trigger, so that the tombstone can be as it was.
        Record.objects.filter(origin="distilled").update(claim=claim_key(FACT))
    install_triggers()
    assert say("team", "s2", THEIRS) is None

    with connection.schema_editor() as editor:
        free_claims(apps, editor)
    install_triggers()

    assert say("team", "s3", THEIRS) is not None


def mark_same(person, space, claim, other_space, other):
    body = {"agent": space, "id": claim, "other_agent": other_space, "other": other}
    return person.send("POST", "/review/same", body)


def test_marking_a_private_claim_as_the_same_never_shares_its_quote(cli, ali, say, api):
    theirs = say("team", "s2", THEIRS)
    cli("review", "approve", theirs, "--space", "team")
    assert mark_same(ali, "vault", say("vault", "s1", MINE, ali), "team", theirs).status_code == 200

    cli("session", "erase", "s2", "--space", "team", "--reason", "Leaving", "--with-shared")

    assert "wombatlord" not in str(api.read("/memory"))
    assert "wombatlord" in str(ali.read("/memory/semantic", agent="vault"))


def test_the_teams_claim_gives_way_to_no_private_record(ali, say, api):
    theirs, mine = say("team", "s2", THEIRS), remember("Tuesdays it is.", agent="vault")

    assert mark_same(ali, "team", theirs, "vault", mine.ident).status_code == 409
    assert len(api.read("/review")["items"]) == 1


def test_a_colleagues_wording_loses_the_rationale_that_came_from_the_erased_session(ali, say, api, work):
    claim = say("team", "s1", MINE, ali, kind="decision", rationale="says the wombatlord")
    api.send("POST", "/review/edit", {"agent": "team", "id": claim, "text": "We release every Tuesday."})

    ali.send("POST", "/erasures/session", {"agent": "team", "id": "s1", "reason": "No", "with_shared": True})

    assert work().state == "done"
    assert tables_holding("wombatlord") == []
    assert "We release every Tuesday." in str(api.read("/memory"))


def test_a_member_erases_a_claim_from_their_own_private_session(ali, say):
    body = {"agent": "vault", "id": say("vault", "s1", MINE, ali), "reason": "Wrong"}

    assert ali.send("POST", "/erasures/record", body).status_code == 202


def test_a_chat_that_only_shares_some_words_with_an_erased_record_stays_whole(cli, provider):
    hire()
    provider.will(Reply("Index the staging database, and rotate each password."))
    message = "Draft a plan: the staging database is slow, rotate each password, and tell Kim about invoices."
    cli("chat", "ana", "--message", message, "--online")
    record = remember("The staging database password is hunter2.", agent="team")

    assert cli("memory", "erase", record.ident, "--space", "team", "--reason", "Secret")["chats"] == 0
    assert "Message" in tables_holding("Index the staging database")
