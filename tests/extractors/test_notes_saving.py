"""What a decision is about, and saving a meeting's decisions more than once."""

import hashlib

import pytest

from tests.support.factories import remember

MEETING = "Rui: We decided to keep the current supplier.\nAna: We agreed to raise the price of rye.\n"


def notes(cli, text):
    return cli("notes", "-", stdin=text.encode())


def save(cli, text):
    return cli("notes", "-", "--save", "all", stdin=text.encode())["saved"]


@pytest.mark.parametrize(
    ("asked", "decided"),
    [
        ("Should we move the billing service to Kafka?", "We decided not to do that."),
        ("We could open a second bakery in Porto.", "We decided against it."),
        ("Devemos mudar de fornecedor de farinha?", "Decidimos não fazer isso."),
    ],
)
def test_a_decision_that_points_back_is_saved_with_its_question(cli, asked, decided):
    text = f"Ana: {asked}\nEva: I don't know.\nRui: {decided}\n"

    save(cli, text)

    [record] = cli("memory", "decision", "list", "--space", "team")
    assert record["decision"] == f"{asked} {decided}"
    assert f"Ana said in a meeting, at line 1: “{asked}”" in record["rationale"]
    assert notes(cli, text)["questions"] == []


def test_the_same_words_about_two_questions_are_two_decisions(cli):
    text = "".join(
        f"Ana: Should we {idea}?\nRui: We decided not to do that.\n" for idea in ("sell cakes", "hire Tom")
    )

    assert save(cli, text)["new"] == 2


@pytest.mark.parametrize(
    "text",
    [
        "Ana: Should we move the launch to May?\nEva: I'm not sure.\nRui: We decided to launch in June.",
        "Ana: Which database should we use?\nEva: No idea.\nRui: Let's go with Postgres as the database.",
        "Open question: do we renew the flour contract?\nDecision: renew the flour contract for a year.",
        "Ana: We still need to decide whether to renew.\nRui: We decided to renew.",
    ],
)
def test_a_question_that_was_decided_is_not_open(cli, text):
    found = notes(cli, text)

    assert len(found["decisions"]) == 1
    assert found["questions"] == []


def test_a_decision_on_something_else_leaves_a_question_open(cli):
    text = "Ana: Should we move the launch to May?\nEva: I'm not sure.\nRui: We decided to buy linen bags."

    assert [one["line"] for one in notes(cli, text)["questions"]] == [1]


def test_a_line_added_above_doubles_no_decision(cli):
    first = save(cli, MEETING)

    again = save(cli, "Eva: Good morning to you all.\n" + MEETING)

    assert again["new"] == 0
    assert again["records"] == first["records"]


def test_a_decision_that_an_earlier_release_saved_is_known_on_any_line(cli):
    said = "We decided to keep the current supplier."
    rationale = f"Rui said in a meeting, at line 7: “{said}”"
    ident = f"notes-{hashlib.sha256(rationale.encode()).hexdigest()[:16]}"
    remember(said, store="decision", agent="team", id=ident, rationale=rationale)

    saved = save(cli, MEETING)

    assert saved["new"] == 1
    assert saved["records"][0] == ident


@pytest.mark.parametrize(("verb", "status"), [("retract", "retracted"), ("erase", "erased")])
def test_a_withdrawn_decision_stays_out_and_the_others_are_saved(cli, member, verb, status):
    [ident] = save(cli, MEETING.splitlines()[0])["records"]
    cli("memory", verb, ident, "--space", "team", "--reason", "Wrong")
    ticked = notes(cli, MEETING)["decisions"][0]["id"]

    saved = save(cli, MEETING)
    page = member.post("/notes/", {"text": MEETING, "agent": "team", "decisions": [ticked], "save": ""}).text

    assert saved["new"] == 1
    assert saved["left_out"] == [{"id": ident, "line": 1, "status": status}]
    assert f"saved before and then {status}" in page
    assert "already in" not in page
