"""The meetings are invented, in the shapes that real ones have. Their expected notes are model-labelled."""

import json

import pytest

from extractors.notes.services import take_notes
from tests.support.factories import DATA

FOLDER = DATA / "notes-cases"
CASES = json.loads((FOLDER / "expected.json").read_bytes())
MINUTES = """---
author: Someone Else
---
# Shop committee

Attendees:
  * [x] Ana Lima (AL) - Harbour Bakery
  * [ ] Tom Reed - Mill Lane
  * [x] Rui Costa, Mill Lane

Apologies: Eva Marsh

## Agenda
- [ ] Ovens

## New items
- Napkins

## Actions from the last meeting
- Rui to fix the door.

## Notes
* Oven Repairs: the fan is loud
* AL: I'll ask Tom about the fan.
* Rui to order flour
* Plan to open earlier
* Ana will whitewash the wall.
* The board weighed both and decided to sell the bike.
* Agreed to close on Mondays.
* The minutes of May were approved.
* ACTION(rui): count the trays

## 5. Action items (new)
### Ana
- Print the menu
  - in colour

## Follow-ups
| # | Task | Owner | Due |
|---|---|---|---|
| 1 | Wash the van | Rui | 3 May |
| 2 | Buy string | Ana | done |
"""


def texts(items):
    return [one["text"] for one in items]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_shape_gives_what_was_said_and_nothing_else(cli, case):
    notes = cli("notes", FOLDER / case["file"])

    assert notes["participants"] == case.get("participants", notes["participants"])
    for kind in ("decisions", "actions"):
        assert len(notes[kind]) >= len(case.get(kind, ()))
        assert [words for words in case.get(kind, ()) if words not in " ".join(texts(notes[kind]))] == []
    assert len(notes["decisions"]) == len(case.get("decisions", ()))
    assert [words for words in case.get("absent", ()) if words in json.dumps(notes)] == []


def test_a_bold_name_and_its_time_may_share_the_line_with_the_words():
    notes = take_notes(
        "Group: Harbour Bakers\n\n**ana** 0:12 Hello.\nI'll email the mill.\n**Rui** 0:20 Good."
    )

    assert notes["participants"] == ["ana", "Rui"]
    assert notes["actions"][0]["owner"] == "ana"


@pytest.mark.parametrize(("reply", "count"), [("Yeah, sounds good.", 1), ("Sounds good, but not yet.", 0)])
def test_a_suggestion_is_decided_by_a_welcome(reply, count):
    assert len(take_notes(f"Ana: I think we should drop the rye.\nRui: {reply}")["decisions"]) == count


def test_nicknames_absences_and_bold_labels():
    text = '## Present\n- Ana "Nita" Lima\n- N/A\n\nUnable to attend:\n- Tom Reed\n\n## Van\n**Decision** Sell it'

    notes = take_notes(text)

    assert notes["participants"] == ['Ana "Nita" Lima']
    assert texts(notes["decisions"]) == ["Sell it"]


def test_minutes_give_those_present_and_only_new_work():
    notes = take_notes(MINUTES)

    assert notes["participants"] == ["Ana Lima", "Rui Costa"]
    assert texts(notes["decisions"]) == [
        "The board weighed both and decided to sell the bike.",
        "Agreed to close on Mondays.",
    ]
    assert [(one["owner"], one["text"], one["due"]) for one in notes["actions"]] == [
        ("Ana Lima", "I'll ask Tom about the fan.", None),
        ("Rui Costa", "Rui to order flour", None),
        ("Ana Lima", "Ana will whitewash the wall.", None),
        ("Rui Costa", "count the trays", None),
        ("Ana Lima", "Print the menu", None),
        ("Rui Costa", "Wash the van", "3 May"),
    ]


@pytest.mark.parametrize(
    "said",
    [
        "I'm going to create a new order.",
        "I'll put the link in the chat.",
        "You can see the list. I'll change the price.",
        "I'll give a short update on the van.",
        "I'll take notes today.",
        "We need to think about how we update prices.",
        "Click on the tab. We're going to use the default.",
        "Decision: No agreement was reached.",
        "Decision: the group could not agree.",
        "Let's keep the discussion short.",
    ],
)
def test_narration_and_stalemates_are_neither_promises_nor_decisions(said):
    notes = take_notes(f"Rui: Hello.\nAna: {said}")

    assert notes["actions"] + notes["decisions"] == []


@pytest.mark.parametrize(
    "said",
    [
        "You can see the list. I'll email it to the mill.",
        "I'm gonna, um, open a ticket for the fan.",
        "You know, I'll ask Tom.",
        "I can check with the landlord.",
        "I'll do that. I'll change the price.",
        "I'm going to create a new order after the call.",
    ],
)
def test_work_for_after_the_meeting_is_one_action(said):
    assert [one["owner"] for one in take_notes(f"Rui: Hello.\nAna: {said}")["actions"]] == ["Ana"]


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        ("Actually, let's go with paper instead.", False),
        ("Scratch that.", False),
        ("Hm. " * 30 + "We changed our minds about the linen bags.", False),
        ("Hm. " * 30 + "We decided not to buy linen bags.", False),
        ("Hm. " * 30 + "Let's use paper instead of linen.", False),
        ("Hm. " * 30 + "Scratch that.", True),
        ("Let's use vans instead of bikes.", True),
        ("We haven't changed our minds about the linen bags.", True),
        ("If they tear, we reverse that decision.", True),
    ],
)
def test_a_decision_stands_until_it_is_taken_back(later, stands):
    first = "We decided to buy linen bags."

    notes = take_notes(f"Ana: {first}\nRui: Good.\nAna: {later}")

    assert (first in texts(notes["decisions"])) == stands
    assert (first in texts(notes["withdrawn"])) == (not stands)


def test_what_was_taken_back_is_shown_with_the_words_that_ended_it(cli, member):
    text = "Ana: We decided to buy linen bags.\nRui: Scratch that."

    assert "## Taken back" in cli.run("notes", "-", stdin=text.encode()).out
    assert "Ended by" in member.post("/notes/", {"text": text}).text


@pytest.mark.parametrize(
    "text",
    [
        "WEBVTT\n\n00:01.000 --> 00:02.000\nI'll send the quote.",
        "Speaker 1  0:01\nHello.\n\nSpeaker 2  0:04\nI'll send the quote.",
        (FOLDER / "notes-meet-summary.md").read_text(),
    ],
)
def test_unknown_speakers_are_admitted_everywhere(cli, member, text):
    assert cli("notes", "-", stdin=text.encode())["speakers_known"] is False
    assert "speakers couldn't be told" in cli.run("notes", "-", stdin=text.encode()).err
    assert "speakers couldn&#x27;t be told" in member.post("/notes/", {"text": text}).text
