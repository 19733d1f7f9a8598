"""What is left out of requests, which sessions are skipped, and which go first."""

import json
from datetime import timedelta

import pytest

from memory.models import Session
from operations.sweeper import sweep
from tests.distillation.test_claims import TEAM, submit, talk  # noqa: F401
from tests.distillation.test_distillation import honest
from tests.support.factories import MODEL, START, claude_call, claude_lines

# ruff: noqa: F811
RULE = "Never seed the garden twice."
LOG = [f"2026-03-01T10:00:{n % 60:02} INFO worker {n} picked up the next job in line" for n in range(2000)]


def take(cli):
    return cli("distill", "next", *TEAM)


def test_a_pasted_log_keeps_its_ends_and_first_error_and_the_words_around_it_can_be_quoted(cli, talk):
    error = "2026-03-01T10:01:00 ERROR seed store is locked"
    talk("\n".join(["Look:", *LOG[:900], error, *LOG[900:1500], RULE, *LOG[1500:], "That is all."]), "Seen.")
    planned = cli("session", "distill", *TEAM, "--model", MODEL)

    given = take(cli)

    assert planned["count"] == 1
    assert json.dumps(given["transcript"]) in json.dumps(planned["requests"])
    assert len(given["transcript"]) < 2500
    assert given["transcript"].count("characters of pasted output left out]") == 3
    assert all(part in given["transcript"] for part in (LOG[0], error, RULE, LOG[-1], "That is all."))
    assert take(cli)["transcript"] == given["transcript"]
    claim = {"kind": "semantic", "text": RULE, "quotes": [RULE, "seed store is locked"]}
    assert submit(cli, claim, ident=given["id"])["kept"] == 1
    assert Session.objects.get().distilled == "yes"


@pytest.mark.parametrize(
    "line",
    ["- `tool{}` is banned", "第{}条：周五不要部署", "Regra {}: nunca faça deploy na sexta-feira."],
)
def test_a_long_list_of_a_persons_own_is_sent_whole(cli, talk, line):
    talk(text := "\n".join(map(line.format, range(200))), "Noted.")
    assert text in take(cli)["transcript"]


def test_reports_of_progress_are_left_out_and_findings_are_not(cli, talk):
    said = [
        "Starting.",
        "All tests pass. Now the docs.",
        "The cache only works on disk. Now lint.",
        "Finished.",
    ]
    talk(RULE, lines=[claude_lines(text, first=2 * n + 1)[0] for n, text in enumerate(said)])
    transcript = take(cli)["transcript"]
    assert [text in transcript for text in said] == [True, False, True, True]


@pytest.mark.parametrize(
    "said",
    [
        "Use pnpm.",
        "Run the tests in Docker.",
        "Run the linter before you push",
        "Commit messages go in English.",
        "Pull requests get two approvals.",
        "Fix the typo. Tabs, please.",
        "Can you run it with --frozen?",
        "Rode os testes",
        "运行测试",
    ],
)
def test_a_short_rule_or_another_language_is_never_skipped(cli, talk, said):
    talk(said, "Done.")
    assert said in take(cli)["transcript"]


def test_a_skipped_session_is_shown_can_be_chosen_and_is_read_when_it_grows(cli, talk, member, api):
    errands = ("Run the tests.", "They pass.", "can you commit this?", "Committed.")
    talk(*errands)

    assert take(cli)["id"] is None

    assert cli("session", "list", *TEAM)[0]["distilled"] == "skipped"
    assert [
        one["session"]
        for one in api.send("POST", "/distillations/outlook", {"agent": "team"}).json()["skipped"]
    ] == ["s1"]
    assert (
        api.send("POST", "/distillations/outlook", {"agent": "team", "skipped": True}).json()["requests"] == 1
    )
    planned = cli("session", "distill", *TEAM, "--model", MODEL)
    assert (planned["count"], planned["skipped"]) == (0, 1)
    assert cli("session", "distill", "s1", *TEAM, "--model", MODEL)["count"] == 1
    assert "Committed." in member.get("/distill/", {"model": MODEL, "session": Session.objects.get().pk}).text
    talk(*errands, RULE)
    assert all(text in take(cli)["transcript"] for text in (RULE, "They pass."))


def test_a_standing_order_skips_errands_and_a_chosen_one_is_paid_for(cli, talk, provider, work):
    provider.default = honest
    talk("Run the tests.", "They pass.")
    talk(RULE, session="s2")
    cli("distill", "auto", *TEAM, "--model", MODEL, "--monthly-usd", "1")
    sweep()
    work()
    assert len(provider.requests) == 1

    assert cli("session", "distill", "s1", *TEAM, "--model", MODEL, "--online", "--write")["sent"] == 1
    assert Session.objects.get(ident="s1").distilled == "yes"


@pytest.mark.parametrize(
    "call", [("mcp__alembic__distill_next", {}), ("Bash", {"command": "alembic distill next --space team"})]
)
def test_the_distilling_itself_is_left_out_and_the_work_beside_it_is_not(cli, talk, call):
    repeated = claude_lines("I kept the claim that we must leave Redis.", first=3)
    texts = ("distil my sessions with the alembic-distill skill", "Starting.")
    talk(*texts, lines=[*claude_call(1, *call), *repeated])
    assert take(cli)["id"] is None

    talk(*texts, lines=[*claude_call(1, *call), *repeated, *claude_lines(RULE, "Understood.", first=4)])

    transcript = take(cli)["transcript"]
    assert RULE in transcript
    assert "Understood." in transcript
    assert "Redis" not in transcript


def test_a_correction_is_read_before_a_newer_session(cli, talk):
    talk("Add a queue.", "I added Redis.", "No, take Postgres.")
    talk("Add a cache.", "I added one.", session="s2", start=START + timedelta(days=1))
    assert "Postgres" in take(cli)["transcript"]


def test_a_paid_distillation_reads_a_correction_before_an_older_session(cli, talk, member):
    talk("Add a cache.", "I added one.")
    talk(
        "Add a queue.", "I added Redis.", "No, take Postgres.", session="s2", start=START + timedelta(days=1)
    )

    planned = json.dumps(cli("session", "distill", *TEAM, "--model", MODEL)["requests"])
    page = member.get("/distill/", {"model": MODEL})

    assert planned.index("take Postgres") < planned.index("I added one")
    assert [one.ident for one in page.context["sessions"]] == ["s2", "s1"]


def test_what_was_left_out_of_a_log_cannot_be_quoted(cli, talk):
    talk("\n".join(["Look:", *LOG]), "Seen.")
    given = take(cli)
    assert "worker 700 " not in given["transcript"]
    claim = {"kind": "semantic", "text": "A worker picks up jobs.", "quotes": [LOG[700]]}
    assert submit(cli, claim, ident=given["id"])["kept"] == 0
