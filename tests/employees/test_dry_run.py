import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from employees import dryrun
from foundation.core.tokens import estimate_tokens
from memory.core.rendering import Memory, render_memory
from tests.support.factories import START, hire, propose, remember, skill_text, write_files
from tests.support.provider import system_of


def dry_run(cli, goal="Plan the month"):
    return cli("employee", "run", "ana", "--goal", goal)


def test_the_prompt_is_identity_then_whole_playbooks_then_memory(cli, tmp_path, provider):
    body = "Step {{ one }}.\n\n" + "Then go on. " * 500 + "The end."
    cli("import", "--skills", write_files(tmp_path, {"a/SKILL.md": skill_text("audit", body)}), "--write")
    remember("Invoices close on the 5th.", at="2026-01-05")
    hire(stores=["semantic"], skills=["audit"], connectors=["github"])

    request = dry_run(cli)["request"]

    system = system_of(request)
    line = '- [semantic | 2026-01-05 | written] "Invoices close on the 5th."'
    places = [
        system.index(part)
        for part in ("You keep the books.", "no tools", "## Skill Playbooks", body, "## Memory", line)
    ]
    assert places == sorted(places)
    assert request["messages"] == [{"role": "user", "content": "Plan the month"}]
    assert ["cache_control" in block for block in request["system"]] == [True, False]
    assert "github" not in json.dumps(request)
    assert "tools" not in request
    assert provider.requests == []


def test_only_bound_and_standing_records_go_in_and_the_rest_are_counted(cli):
    remember("Month: bound.", id="own")
    remember("Month: the team's.", agent="team", id="team")
    remember("Month: unbound store.", store="decision")
    remember("Month: unbound agent.", agent="bob")
    remember("Month: retracted.", id="gone")
    cli("memory", "retract", "gone", "--agent", "ana", "--reason", "Wrong")
    propose("Month: unreviewed.")
    hire(stores=["semantic"], agents=["ana", "team"])

    preview = dry_run(cli)

    assert sorted(preview["memory"]) == ["own", "team"]
    assert system_of(preview["request"]).count("Month:") == 2
    assert preview["left_out"] == {"unbound": 2, "unreviewed": 1, "withdrawn": 1, "over_budget": 0}


def test_with_no_binding_there_is_no_memory_section(cli):
    remember("Month end is hard.")
    hire()

    assert "## Memory" not in system_of(dry_run(cli)["request"])


def test_an_employee_that_opts_in_sees_pending_records_labelled(cli):
    propose("Perhaps the 5th.")
    hire(stores=["semantic"], memory={"includePending": True})

    assert "| proposed, a model's interpretation | unreviewed]" in system_of(dry_run(cli)["request"])


def test_an_old_relevant_record_beats_recent_ones_within_the_budget(cli):
    remember(
        "Filler. " * 400 + "The boiler code is 4417." + " Filler." * 400,
        store="transcript",
        id="old",
        at="2020-01-01",
    )
    for number in range(200):
        remember(f"Unrelated note number {number}.")
    hire(stores=["semantic", "transcript"], limits={"memoryTokens": 600})

    preview = dry_run(cli, "What is the boiler code?")

    section = "## Memory" + system_of(preview["request"]).partition("## Memory")[2]
    assert preview["memory"][0] == "old"
    assert "The boiler code is 4417." in section
    assert 500 < estimate_tokens(section) <= 600
    assert preview["left_out"]["over_budget"] == 201 - len(preview["memory"])


@given(
    st.text(st.characters(codec="utf-8") | st.sampled_from('\n\r\u2028\x85"\\#[]'), min_size=1, max_size=200)
)
def test_a_records_text_stays_one_quoted_line(text):
    line = render_memory(Memory("semantic", "written", "active", START, text, {}), [])

    assert len(line.splitlines()) == 1
    assert json.loads(line.removeprefix("- [semantic | 2026-03-02 | written] ")) == text


def test_the_same_inputs_give_the_same_bytes_at_every_entrance(cli, api, viewer):
    for number in range(30):
        remember(f"Month note {number % 3}.", at="2026-01-01")
    hire(stores=["semantic"])

    preview = dry_run(cli, "Plan\nthe month")

    assert dry_run(cli, "Plan\nthe month") == preview
    assert api.send("POST", "/employees/ana/dry-run", {"goal": "Plan\nthe month"}).json() == preview
    assert preview["digest"] in viewer.post("/employees/ana/dry-run/", {"goal": "Plan\r\nthe month"}).text
    assert dry_run(cli, "Plan the week")["digest"] != preview["digest"]


@pytest.mark.parametrize(
    ("preferences", "expected"),
    [({"primary": "a", "fallback": "b"}, "a"), ({"fallback": "b"}, "b"), ({}, "c")],
)
def test_the_model_is_primary_else_fallback_else_the_installations(cli, settings, preferences, expected):
    settings.FALLBACK_MODEL = "c"
    hire(soul={"identity": "x", "modelPreferences": preferences})

    preview = dry_run(cli)

    assert preview["request"]["model"] == expected
    assert preview["max_cost_usd"] is None


def test_no_model_or_no_goal_is_refused_with_the_way_out(cli):
    hire(model=None)

    assert "ALEMBIC_FALLBACK_MODEL" in cli.refusal("employee", "run", "ana", "--goal", "Work")
    assert "goal is empty" in cli.refusal("employee", "run", "ana", "--goal", " ")
    assert "Did you mean 'ana'?" in cli.refusal("employee", "run", "anna", "--goal", "Work")


def test_the_highest_cost_covers_a_token_a_byte_and_the_longest_reply(cli):
    hire(limits={"maxOutputTokens": 3000})

    preview = dry_run(cli, "地" * 1000)

    assert Decimal(preview["max_cost_usd"]) >= Decimal(3000 * 2 + 3000 * 10) / 10**6
    assert Decimal(preview["likely_cost_usd"]) == Decimal(preview["input_tokens"] * 2 + 2000 * 10) / 10**6


def test_if_memory_fails_its_section_is_empty_and_the_dry_run_says_why(cli, member, monkeypatch):
    remember("Month end.")
    hire(stores=["semantic"])
    monkeypatch.setattr(dryrun, "recall", lambda *_: 1 / 0)

    preview = dry_run(cli)

    assert preview["memory"] == []
    assert "Month end" not in system_of(preview["request"])
    assert preview["memory_error"] in member.post("/employees/ana/dry-run/", {"goal": "Go"}).text


def test_htmx_gets_the_fragment_and_a_plain_message_that_there_is_no_key(member):
    remember("<script>alert(1)</script>")
    hire(stores=["semantic"])

    fragment = member.post("/employees/ana/dry-run/", {"goal": "Go"}, headers={"HX-Request": "true"}).text

    assert fragment.startswith('<div id="preview">')
    assert "<script>" not in fragment
    assert "There is no API key" in fragment
    assert "It is the employee&#x27;s primary model." in fragment


def test_text_does_not_act_on_the_terminal(cli):
    remember("\x1b]0;title\x07 [bold]x[/bold]")
    hire(stores=["semantic"], identity="\x1b[2Jidentity")

    printed = (
        cli.run("employee", "run", "ana", "--goal", "Go").out
        + cli.run("memory", "semantic", "list", "--agent", "ana").out
    )

    assert "\x1b" not in printed
    assert "\\x1b]0;title\\x07 [bold]x[/bold]" in printed
