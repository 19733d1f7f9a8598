"""Claims that several sessions gave stand together at the top of the queue."""

import json
import time
from datetime import timedelta

import pytest

from memory.core.closeness import is_close
from memory.models import Record, Session
from tests.support.factories import START, claude_lines, remember, write_files

MOCKS = [
    "Integration tests use a real Postgres database, never a mocked database.",
    "Never use a mocked database in integration tests: they run on real Postgres.",
    "Integration tests must run on a real Postgres database, and a mocked one is refused.",
]
PINS = [
    "Pin every Docker base image by its digest.",
    "Each Docker base image is pinned by digest, not by tag.",
]
LONE = "Invoices close on the fifth of the month."


@pytest.fixture
def say(cli, tmp_path):
    def claim(text, person, space="team", days=0):
        session = f"s{Session.objects.count()}"
        lines = claude_lines(text, session=session, start=START + timedelta(days=days))
        folder = write_files(tmp_path / session, {f"{session}.jsonl": lines})
        cli("import", folder, "--agent", space, "--write")
        Session.objects.filter(ident=session).update(author=person)
        reply = json.dumps({"records": [{"kind": "semantic", "text": text, "quote": text}]}).encode()
        request = cli("distill", "next", "--agent", space)["id"]
        cli("distill", "submit", request, "--agent", space, "--model", "my-model", stdin=reply)

    return claim


def summarise(queue):
    return [
        (one["fact"], *(one.get("repeated", {}).get(key) for key in ("sessions", "people"))) for one in queue
    ]


@pytest.mark.sql
def test_what_most_people_said_comes_first_on_every_page_of_the_queue(cli, api, member, say):
    say(LONE, "ana")
    for text in MOCKS:
        say(text, "ana")
    for text, person in zip(PINS, ("ana", "ben"), strict=True):
        say(text, person)

    first = api.read("/review", limit=3)
    queue = first["items"] + api.read("/review", cursor=first["next"])["items"]

    assert queue == cli("review", "list")
    assert summarise(queue) == [
        *((one, 2, 2) for one in PINS),
        *((one, 3, 1) for one in MOCKS),
        (LONE, None, None),
    ]
    card = member.get("/review/").text
    assert "Came up in 2 sessions of 2 people" in card
    assert PINS[1] in card
    assert "Came up in 3 sessions<" in member.get("/review/list/").text


def test_a_claim_of_the_group_that_was_said_later_is_marked(member, say):
    for days, text in enumerate(PINS):
        say(text, "ana", days=days)
    earlier, later = (Record.objects.get(text=text, store="semantic") for text in PINS)

    assert "said later" in member.get("/review/", {"record": earlier.pk}).text
    assert "said later" not in member.get("/review/", {"record": later.pk}).text
    assert member.get("/review/list/").text.count("Said on ") == 2


def test_the_same_words_in_another_session_count_though_they_make_no_second_claim(cli, say):
    for text, person in ((PINS[0], "ana"), (LONE, "ana"), (LONE, "ben")):
        say(text, person)

    assert summarise(cli("review", "list")) == [(LONE, 2, 2), (PINS[0], None, None)]


def test_a_verdict_leads_to_the_rest_of_its_group_and_then_to_the_next_group(member, say):
    for text in (LONE, *PINS, *MOCKS):
        say(text, "ana")
    shown = []

    page = member.get("/review/")
    while record := page.context.get("record"):
        shown.append(record.text)
        page = member.post("/review/", {"action": "reject", "record": record.pk, "reason": "No."})

    assert (sorted(shown[:5]), shown[:2], shown[5:]) == (sorted([*MOCKS, *PINS]), MOCKS[:2], [LONE])


def test_a_claim_in_a_closed_space_is_not_counted(cli, api, say):
    cli("space", "create", "closed", "--private")
    say(PINS[0], "ana")
    say(PINS[1], "ben", "closed")

    assert summarise(api.read("/review")["items"]) == [(PINS[0], None, None)]
    assert summarise(cli("review", "list")) == [(one, 2, 2) for one in PINS]


def test_the_list_shares_private_claims_and_only_approves_the_open_ones(cli, member, say):
    cli("space", "create", "own", "--private", "--member", "mel")
    say(LONE, "ana", "own")
    say(PINS[0], "ana")
    ticked = list(Record.objects.filter(store="semantic").values_list("pk", flat=True))
    assert "Approve and share ticked" in member.get("/review/list/").text

    done = member.post(
        "/review/list/", {"verdict": "shared", "share": "team", "records": ticked}, follow=True
    )

    assert "You approved 2 records, and shared 1 to team." in done.text
    team = cli("memory", "semantic", "list", "--agent", "team")
    assert {(one["fact"], one["status"]) for one in team} == {(LONE, "approved"), (PINS[0], "approved")}


@pytest.mark.parametrize(
    ("cosine", "other", "is_same_subject"),
    [
        (
            0.72,
            "The shop-sync tool keeps its Go toolchain in mise.toml, so run the shop-sync tests through mise exec.",
            False,
        ),
        (
            None,
            "The shop-sync tool keeps its Go toolchain in mise.toml, so run the shop-sync tests through mise exec.",
            False,
        ),
        (
            0.84,
            "The Go module path of shop-sync is shop.example/sync, which replaces the address on GitHub.",
            True,
        ),
    ],
)
def test_long_claims_that_share_only_their_projects_words_are_on_two_subjects(cosine, other, is_same_subject):
    one = "The shop-sync tool has the Go module path github.com/acme/shop-sync, and its binary keeps the old name."

    assert is_close(one, other, cosine) == is_same_subject


def test_only_a_record_that_came_after_the_card_was_shown_interrupts_a_verdict(member, say):
    say(PINS[0], "ana")
    claim, before = Record.objects.get(store="semantic"), member.get("/review/").context["shown_at"]
    remember(PINS[1], agent="team")
    verdict = {
        "action": "approve",
        "record": claim.pk,
        "seen": "0",
        "shown_project": "garden",
        "project": "garden",
    }

    assert "has come since" in member.post("/review/", verdict | {"shown_at": before}).text
    assert "Approved." in member.post("/review/", verdict | {"shown_at": time.time()}).text
