import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps

from memory.models import Record
from tests.spaces.conftest import MARKER, SAID, facts
from tests.support.factories import hire, remember
from tests.support.pages import button

FACT = "Releases are on Tuesdays."


@pytest.fixture
def copy(cli, claim):
    return cli("review", "approve", claim, "--agent", "vault", "--share", "team")[0]["shared_as"][0]["id"]


def test_the_copy_keeps_its_mark_and_quote_and_only_members_reach_its_source(copy, ali, api, member):
    hire(stores=["semantic", "transcript"], agents=["team", "vault"])
    record, address = (
        api.read("/memory/record", agent="team", id=copy),
        Record.objects.get(ident=copy).get_absolute_url(),
    )

    def source(client):
        return client.send("POST", "/employees/ana/tools/memory_source", {"input": {"id": copy}}).text

    assert [record[key] for key in ("origin", "status", "confidence", "quote", "project")] == [
        "distilled",
        "approved",
        0.4,
        SAID,
        "garden",
    ]
    assert [MARKER in source(one) for one in (ali, api)] == [True, False]
    assert ["?turn=" in one.get(address).text for one in (ali.page, member)] == [True, False]


def test_the_page_shows_the_words_and_can_replace_a_record_there(claim, ali, api):
    old = remember("Releases are on Fridays.", agent="team")
    page = ali.page.get("/review/")
    shown = page.text.partition("Approve and share")[2].partition("</dl>")[0]
    assert FACT in shown
    assert SAID in shown
    assert MARKER not in shown

    assert "Share this one there" in button(page, "Approve").press(supersedes=old.pk).text
    assert "You have no space" in button(page, "Approve and share").press(share="Team").text
    button(page, "Approve and share").press(supersedes=old.pk)
    assert sorted(facts(api)) == [("Releases are on Fridays.", "superseded"), (FACT, "approved")]

    button(ali.page.get("/review/"), "Undo").press()
    assert sorted(facts(api)) == [("Releases are on Fridays.", "active"), (FACT, "retracted")]
    button(ali.page.get("/review/"), "Approve and share").press()
    assert facts(api, status="approved") == [(FACT, "approved")]


def test_erasing_the_session_reaches_the_copy_and_the_runs_that_saw_it(cli, copy, provider):
    hire(stores=["semantic"], agents=["team"])
    cli("employee", "run", "ana", "--goal", "When?", "--online")

    cli("session", "erase", "s1", "--agent", "vault", "--reason", "No", "--with-shared")

    assert [
        one
        for one in apps.get_models()
        for word in ("Tuesdays", "garden")
        if word in str(list(one.objects.values()))
    ] == []


def test_sharing_twice_adds_nothing_and_what_the_team_retracted_stays_out(cli, claim, copy):
    share = ("memory", "share", claim, "--agent", "vault", "--to", "team")
    assert cli(*share)["id"] == copy

    cli("memory", "retract", copy, "--agent", "team", "--reason", "Wrong")

    assert "was retracted in 'team'" in cli.refusal(*share)


def test_a_refused_share_approves_nothing_and_turns_are_not_shared(cli, claim, ali):
    cli("space", "create", "other", "--private")

    assert (
        ali.send("POST", "/review/approve", {"agent": "vault", "ids": [claim], "share": "other"}).status_code
        == 403
    )
    assert facts(ali, "vault") == [(FACT, "pending")]
    for ident in (claim, "import-s1-0"):
        assert ali.send("POST", "/shares", {"agent": "vault", "id": ident, "to": "team"}).status_code == 409


def test_the_logs_carry_privacy_shares_moves_and_projects(cli, claim, copy, history, tmp_path, installation):
    cli("import", history("Hello", session="s2", cwd="/srv/shed"), "--write")
    cli("session", "move", "s2", "--agent", "team", "--to", "vault")
    cli("project", "set", "--everywhere", "--record", claim, "--agent", "vault")
    cli("memory", "export", tmp_path / "first")

    installation("user", "add", "ali", "--role", "member")
    for flags in ([], ["--write"]):
        assert installation("memory", "import", tmp_path / "first", *flags)["problems"] == []
    installation("memory", "export", tmp_path / "second")

    for log in (tmp_path / "first").iterdir():
        assert log.read_text() == (tmp_path / "second" / log.name).read_text()
    assert [one["name"] for one in installation("space", "list") if one["private"]] == ["vault"]


def test_a_log_cannot_open_private_lines_or_invent_a_shared_quote(cli, copy, tmp_path):
    cli("memory", "export", tmp_path / "logs")
    log = tmp_path / "logs" / "semantic.jsonl"
    private, shared = log.read_text().splitlines()
    forged = shared.replace(copy, "forged").replace("Tuesdays", "Sundays")
    log.write_text("\n".join([private.replace('"agent":"vault"', '"agent":"team"'), forged]))

    reasons = [
        one["reason"]
        for one in cli.run("memory", "import", tmp_path / "logs", "--write", "--json").json["problems"]
    ]

    assert "open here" in reasons[0]
    assert "can't be checked" in reasons[1]


def test_the_reason_for_a_private_erasure_stays_private(cli, copy, api):
    cli("session", "erase", "s1", "--agent", "vault", "--reason", MARKER, "--with-shared")

    assert (
        api.read("/memory/record", agent="team", id=copy)["erased"]["reason"]
        == "It was a copy of text that was erased."
    )


def test_an_edit_in_the_box_is_not_passed_over_by_sharing(claim, ali, api):
    refused = button(ali.page.get("/review/"), "Approve and share").press(text="Other words.")

    assert "You have edited it" in refused.text
    assert facts(api) == []
    assert "Share your wording" in button(refused, "Save in my words").press().text


def test_a_prompt_holds_a_claim_or_its_copy_and_not_both(cli, copy):
    hire(stores=["semantic"], agents=["team", "vault"])

    assert [
        len(cli("employee", "run", "ana", "--goal", goal)["memory"]) for goal in ("Releases?", "Other")
    ] == [1, 1]


@pytest.mark.postgresql
def test_work_across_two_spaces_at_once_does_not_deadlock(installation):
    server = installation.serve("--no-worker")
    api = server.api()
    own = api.post("/me/space").json()["name"]
    with ThreadPoolExecutor(2) as pool:
        for number in map(str, range(10)):
            for space in (own, "team"):
                api.post(
                    "/memory/semantic",
                    json={"agent": space, "record": {"id": number, "fact": f"{space} {number}"}},
                )
            requests = [
                ("/shares", {"agent": own, "id": number, "to": "team"}),
                ("/memory/retract", {"agent": "team", "id": number, "reason": "No"}),
            ]
            answers = pool.map(lambda request: api.post(request[0], json=request[1]), requests)
            assert [one.status_code for one in answers] == [200, 200]


def test_a_search_shows_a_shared_answer_once_and_links_only_a_turn_that_opens(cli, ali, claim, member):
    cli("review", "approve", claim, "--space", "vault", "--share", "team")

    for client, links in ((ali.page, 1), (member, 0)):
        page = client.get("/memory/", {"q": "releases Tuesdays"}).text
        turns = re.findall(r'href="([^"]+)">Open its turn', page)
        assert page.count('class="entry"') == 1
        assert len(turns) == links
        assert [client.get(html.unescape(one), follow=True).status_code for one in turns] == [200] * links
