"""Cues as people read, try, change and hold them, and as models write them for records that have none."""

import json

import pytest

from foundation.accounts.actors import COMMAND_LINE
from foundation.gateway.models import Call
from memory.core.cues import When
from memory.cues.models import CueSet
from memory.models import Record
from memory.projects.models import Project
from memory.spaces.shares import share_record
from operations.sweeper import sweep
from tests.support.factories import MODEL, claude_call, claude_lines, remember, write_files
from tests.support.pages import button

TEAM = ("--agent", "team")
SAID = "We never force a push, because it lost a day of work."
RARE, FREQUENT = "git push --force*", "git status"
WHEN = {"asks": ["overwrite the remote branch"], "commands": [RARE, FREQUENT]}
RAN = [*["git status -s"] * 8, "cd a && git push --force origin", 'git commit -m "no git push --force"']
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def talk(cli, tmp_path):
    def load(session="s1", space="team", commands=RAN):
        lines = claude_lines(SAID, "Understood.", session=session)
        for number, command in enumerate(commands):
            lines += claude_call(number, "Bash", {"command": command}, session=session)
        folder = write_files(tmp_path / session, {"s.jsonl": lines})
        cli("import", folder, "--agent", space, "--write")

    return load


def answer(cli, *records, space="team"):
    ident = cli("distill", "next", "--agent", space)["id"]
    reply = json.dumps({"records": records}).encode()
    return cli("distill", "submit", ident, "--agent", space, "--model", "mine", stdin=reply)


def distil(cli, when=WHEN, space="team"):
    answer(
        cli,
        {"kind": "decision", "text": "Pushes are never forced.", "quote": SAID, "when": when},
        space=space,
    )
    return Record.objects.get(origin="distilled", space=space)


def show(cli, record):
    return cli("memory", "show", record.ident, "--agent", record.space)


def found(cli, query, space="team"):
    return [one["id"] for one in cli("memory", "search", query, "--agent", space)]


def cue(cli, record, when):
    return cli("memory", "cue", record.ident, "--agent", record.space, "--when", when)


def test_a_bad_cue_is_dropped_and_its_claim_is_kept(cli, talk):
    talk()

    claim = distil(
        cli, {"asks": ["overwrite it", 3, "x" * 400], "commands": ["*", f"login {TOKEN}"], "code": "x"}
    )

    assert show(cli, claim)["when"] == {"asks": ["overwrite it"]}


def test_review_tries_cues_on_the_commands_that_the_reviewer_may_read(cli, talk, member, api):
    talk()
    cli("space", "create", "own", "--private")
    talk("s2", "own", ["git push --force secret-remote"])
    claim = distil(cli)

    page = member.get("/review/").text
    rare, frequent = api.send("POST", "/cues/try", {"agent": "team", "id": claim.ident}).json()["items"]

    assert "1 of 10" in page
    assert "git push --force origin" in page
    assert "secret-remote" not in page
    assert [one["command"] for one in frequent["examples"]] == ["git status -s"]
    assert not rare["often"]
    assert frequent["often"]
    assert cli("memory", "try", claim.ident, *TEAM)[0]["stopped"] == 2


@pytest.mark.parametrize(
    "label", ["Approve A", "Save in my words", "Approve and share these", "Approve ticked"]
)
def test_an_approval_holds_a_frequent_cue_and_one_act_turns_it_on(cli, talk, member, label):
    cli("space", "create", "own", "--private", "--member", "mel")
    remember("Hello", "episodic", "team")
    talk(space="own")
    claim = distil(cli, space="own")

    page = member.get("/review/list/" if "ticked" in label else "/review/")
    told = button(page, label).press(records=claim.pk).text

    [held] = cli("review", "held")
    assert "Not turned on" in told
    assert held["when"]["commands"] == [RARE]
    assert held["held"] == {"commands": [FREQUENT]}
    button(member.get("/review/cues/"), "Turn them on").press()
    assert cli("review", "held") == []
    assert cli("memory", "show", held["id"], "--agent", held["agent"])["when"] == WHEN


def test_the_command_line_says_what_an_approval_held(cli, talk):
    talk()
    claim = distil(cli)

    assert "review turn-on" in cli.run("review", "approve", claim.ident, *TEAM).out
    assert cli("review", "turn-on", claim.ident, *TEAM)["when"] == WHEN


def test_the_editor_asks_twice_for_a_frequent_cue_and_refuses_a_stale_page(cli, talk, member):
    talk()
    record = remember(
        "Use the dashboard.", agent="team", when={"code": [" log(", "a\nb"], "errors": ["boom"]}
    )
    page = member.get(f"/memory/{record.pk}/cues/")

    warned = button(page, "Save").press(commands=FREQUENT)
    assert "commands" not in show(cli, record)["when"]
    button(warned, "Save anyway").press()
    stale = button(page, "Save").press()

    assert "have changed since" in stale.text
    assert show(cli, record)["when"] == {
        "commands": [FREQUENT],
        "code": [" log(", "a\nb"],
        "errors": ["boom"],
    }


def test_a_record_is_added_with_cues_and_pinned_on_its_page(cli, member):
    adding = button(member.get("/memory/add/decision/"), "Add to memory")
    assert "must name a program" in adding.press(decision="No force.", agent="team", commands="*").text

    page = button(member.get("/memory/add/decision/"), "Add to memory").press(
        decision="No force.", agent="team", commands=RARE
    )
    button(page, "Pin to the brief").press()

    [record] = cli("memory", "decision", "list", *TEAM)
    assert record["when"] == {"commands": [RARE]}
    assert record["pinned"]
    assert "pinned" not in cli("memory", "unpin", record["id"], *TEAM)


def test_search_follows_asks_through_a_change_a_move_and_an_erasure(cli, talk):
    talk()
    claim = distil(cli)
    assert found(cli, "overwrite") == [claim.ident]

    cue(cli, claim, {"asks": ["clobber history"]})
    cli("space", "create", "other")
    cli("session", "move", "s1", *TEAM, "--to", "other")
    assert found(cli, "overwrite", "other") == []
    assert found(cli, "clobber", "other") == [claim.ident]

    cli("memory", "erase", claim.ident, "--agent", "other", "--reason", "Wrong")
    assert cli("memory", "search", "clobber", "--agent", "other", "--status", "retracted") == []
    assert not CueSet.objects.exists()


def test_cues_held_cues_pins_and_history_come_back_from_the_logs(cli, talk, tmp_path, installation):
    talk()
    claim = distil(cli)
    cli("review", "approve", claim.ident, *TEAM)
    cli("memory", "export", tmp_path / "early")
    cli("memory", "pin", claim.ident, *TEAM)
    cli("memory", "export", tmp_path / "late")

    for folder in ("early", "late", "early"):
        installation("memory", "import", tmp_path / folder, "--write")

    restored = installation("memory", "show", claim.ident, *TEAM)
    assert restored == show(cli, claim)
    assert restored["pinned"]
    assert len(restored["cue_history"]) == 3


def test_a_record_that_outlives_its_session_keeps_only_a_persons_cues(cli, talk):
    talk()
    claim = distil(cli)
    talk("s2")
    distil(cli, {})
    cli("review", "approve", claim.ident, *TEAM)
    cue(cli, claim, {"asks": [*WHEN["asks"], "clobber history"]})

    cli("session", "erase", "s1", *TEAM, "--reason", "Private", "--keep-shared")

    assert show(cli, claim)["when"] == {"asks": ["clobber history"]}
    assert "overwrite" not in json.dumps(show(cli, claim))
    assert found(cli, "overwrite") == []
    assert found(cli, "clobber") == [claim.ident]


def test_the_scan_finds_a_secret_in_an_earlier_cue(cli):
    record = remember("Log in first.", agent="team", when={"errors": ["denied"]})
    CueSet.objects.update(when={"errors": [f"use {TOKEN}"]})  # As if an older rule had missed it.
    cue(cli, record, {})

    assert record.ident in cli.run("secret", "scan", "--json").out


WRITTEN = {"id": "1", "when": {"asks": ["add logging"], "code": ["zerolog"], "paths": ["*.go"]}}


def test_a_coding_agent_is_offered_each_record_once_and_its_stops_are_held(cli, member):
    remember("Passed over.", agent="team")
    record = remember(f"Logs use slog. {TOKEN}", "decision", "team", project="github.com/acme/shop")
    remember("It has cues.", agent="team", when={"asks": ["anything"]})
    assert (
        "2 records that agents may be given here wait"
        in member.get(Project.objects.get().get_absolute_url()).text
    )

    handed = cli("distill", "next", *TEAM)
    result = answer(cli, WRITTEN)

    assert len(handed["transcript"].splitlines()) == 2
    assert TOKEN not in handed["transcript"]
    assert all(f'"{kind}"' in handed["instructions"] for kind in When.model_fields)
    assert result["cued"] == 1
    assert cli("distill", "next", *TEAM)["id"] is None
    assert show(cli, record)["when"] == {"asks": ["add logging"]}
    assert show(cli, record)["held"] == {"code": ["zerolog"], "paths": ["*.go"]}
    assert not show(cli, record)["cue_history"][-1]["vouched"]


def test_a_late_reply_leaves_a_persons_cues_alone(cli):
    record = remember("Logs use slog.", agent="team")
    ident = cli("distill", "next", *TEAM)["id"]
    cue(cli, record, {"asks": ["mine"]})

    cli("distill", "submit", ident, *TEAM, "--model", "m", stdin=json.dumps({"records": [WRITTEN]}).encode())

    assert show(cli, record)["when"] == {"asks": ["mine"]}


def test_paying_for_cues_sends_the_dry_run_once_and_keeps_no_reply(cli, member, provider, work):
    record = remember("Logs use slog.", agent="team")
    provider.will(json.dumps({"records": [WRITTEN]}))
    plan = cli("distill", "cues", "--model", MODEL)
    page = member.get("/distill/cues/", {"model": MODEL})
    assert provider.requests == []

    button(page, "Write cues online").press()
    job = work()

    assert plan["records"] == 1
    assert "got cues" in member.get(f"/jobs/{job.pk}/").text
    assert show(cli, record)["held"]["code"] == ["zerolog"]
    assert "zerolog" not in json.dumps(Call.objects.get().response)
    assert cli("distill", "cues", "--model", MODEL, "--online")["sent"] == 0
    assert len(provider.requests) == 1


def test_a_standing_order_pays_once_for_a_record_even_if_the_reply_is_useless(cli, provider, work):
    provider.will("Not JSON", json.dumps({"records": [WRITTEN]}))
    cli("distill", "auto", *TEAM, "--model", MODEL, "--monthly-usd", "1")

    for text in ("Tabs, not spaces.", "Logs use slog."):
        record = remember(text, agent="team")
        for _ in range(3):
            sweep()
            work()

    assert len(provider.requests) == 2
    assert show(cli, record)["when"] == {"asks": ["add logging"]}
    assert cli("distill", "cues", "--model", MODEL)["records"] == 1


def test_the_supersede_page_offers_the_old_cues(member):
    old = remember("We use uv.", "decision", "team", when={"commands": ["pip install*"]})

    button(member.get(f"/memory/{old.pk}/supersede/"), "Supersede").press(
        decision="We use uv 2.", text="We use uv 2."
    )

    assert Record.objects.with_status().get(text="We use uv 2.").when == {"commands": ["pip install*"]}


def test_sharing_onto_the_same_record_keeps_the_cues_of_both(cli):
    team = remember("We use uv.", "decision", "team", when={"commands": ["pip install*"]})
    cli("space", "create", "mine", "--private")
    own = remember("We use uv.", "decision", "mine", when={"commands": ["poetry add*"]})

    share_record(actor=COMMAND_LINE, space="mine", ident=own.ident, to="team")

    assert show(cli, team)["when"] == {"commands": ["pip install*", "poetry add*"]}
