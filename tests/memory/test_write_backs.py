"""A write-back may repeat what its turn saw, so it goes out with it."""

import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from hypothesis import given
from hypothesis import strategies as st

from memory.core.lineage import Ancestor, choose_bases
from memory.models import Basis, Exposure, Record
from tests.support.factories import hire, propose, remember, write_files
from tests.support.provider import Reply

FACT = "Refunds are allowed for 90 days"
BOUND = {"stores": ["semantic", "episodic"], "agents": ["ana", "team"]}
KEY = "sk-ant-api03-" + "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0Lm" * 2
TEAM = ("--agent", "team")


@pytest.fixture(params=["run", "chat"])
def say(request, cli, provider):
    def say(text, reply):
        provider.will(reply)
        command = (
            ("employee", "run", "ana", "--goal") if request.param == "run" else ("chat", "ana", "--message")
        )
        return cli(*command, text, "--online")

    return say


def reaches(cli, api, employee="ana"):
    """By a run's prompt, a chat's prompt, and the tools."""
    shown = (
        cli("employee", "run", employee, "--goal", "Refunds?")["request"],
        cli("chat", employee, "--message", "Refunds?")["request"],
        api.send(
            "POST", f"/employees/{employee}/tools/memory_search", {"input": {"query": "refunds"}}
        ).json(),
    )
    [answer] = {"90 days" in json.dumps(one) for one in shown}
    return answer


@pytest.mark.parametrize(
    "how", [("retract", "--reason", "Wrong"), ("supersede", "--record", {"fact": "30 now"})]
)
def test_write_backs_and_their_descendants_go_out_with_a_withdrawn_record(cli, api, member, say, how):
    hire(**BOUND)
    say("Greet me", "Hello there.")
    fact = remember(FACT, agent="team", id="fact")
    for _ in range(4):
        say("Refunds?", f"{FACT}.")

    cli("memory", how[0], "fact", *TEAM, *how[1:])

    assert not reaches(cli, api)
    assert cli("memory", "search", "refunds", "--agent", "ana") == []
    preview = cli("employee", "run", "ana", "--goal", "Greet")
    assert "Hello there" in str(preview)
    assert preview["left_out"]["withdrawn"] == 5
    assert [one.get("outdated") for one in cli("memory", "episodic", "list", "--agent", "ana")] == [
        True
    ] * 4 + [None]
    assert len(cli("memory", "show", "fact", *TEAM)["write_backs"]) == 4
    assert member.get(fact.get_absolute_url()).text.count(">outdated<") == 4
    say("Refunds?", "I know of no rule.")
    assert "no rule" in str(cli("employee", "run", "ana", "--goal", "Refunds?")["request"])


@pytest.mark.parametrize("binding", [BOUND | {"agents": ["ana"]}, BOUND | {"stores": ["episodic"]}])
def test_they_stay_out_while_what_they_saw_is_unbound(cli, api, say, binding):
    remember(FACT, agent="team")
    hire(**BOUND)
    for _ in range(3):
        say("Refunds?", f"{FACT}.")

    hire(**binding)
    hire("bob", **binding)

    assert reaches(cli, api) is False
    assert reaches(cli, api, "bob") is False
    assert cli("employee", "run", "ana", "--goal", "Go")["left_out"] == {
        "unbound": 4,
        "unreviewed": 0,
        "withdrawn": 0,
        "over_budget": 0,
    }
    hire(**BOUND)
    assert len(cli("employee", "run", "ana", "--goal", "Go")["memory"]) == 4


def test_they_follow_a_verdict_and_its_undoing(cli, api, say):
    propose(FACT, agent="team")
    hire(**BOUND, memory={"includePending": True})
    say("Refunds?", f"{FACT}.")
    hire(**BOUND)

    counts = []
    for step in ("reject", "undo", "approve", "undo"):
        cli("review", step, "proposal", *TEAM)
        counts.append(len(cli("employee", "run", "ana", "--goal", "Go")["memory"]))

    assert counts == [0, 0, 2, 0]


def test_a_chats_later_turns_rest_on_what_a_tool_showed_earlier(cli, api, provider):
    hire(**BOUND)
    chat = cli("chat", "ana", "--message", "Hi", "--online")["conversation"]
    remember(FACT, agent="team", id="fact")
    provider.will(Reply("", tools=[("memory_search", {"query": "refunds"})]), "Found it.", f"{FACT}.")
    for message in ("Look it up", "Refunds?"):
        cli("chat", "ana", "--resume", chat, "--message", message, "--online")

    assert len(cli("memory", "retract", "fact", *TEAM, "--reason", "Wrong")["write_backs"]) == 2
    assert not reaches(cli, api)


def test_a_record_withdrawn_during_the_call_takes_the_write_back_with_it(cli, api, provider):
    remember(FACT, agent="team", id="fact")
    hire(**BOUND)

    def retract_and_reply(request):
        api.send("POST", "/memory/retract", {"agent": "team", "id": "fact", "reason": "Wrong"})
        connection.close()
        return Reply(FACT)

    provider.default = retract_and_reply

    assert cli("employee", "run", "ana", "--goal", "Refunds?", "--online")["recorded"]
    assert not reaches(cli, api)


def test_the_logs_carry_what_a_write_back_rests_on(cli, installation, provider, tmp_path):
    remember(FACT, agent="team", id="fact")
    hire(**BOUND)
    for _ in range(3):
        cli("employee", "run", "ana", "--goal", "Refunds?", "--online")
    cli("memory", "export", tmp_path / "a")

    installation("memory", "import", tmp_path / "a", "--write")
    installation("memory", "export", tmp_path / "b")

    assert (tmp_path / "a/episodic.jsonl").read_text() == (tmp_path / "b/episodic.jsonl").read_text()
    assert len(installation("memory", "retract", "fact", *TEAM, "--reason", "Wrong")["write_backs"]) == 3


def test_the_migration_finds_the_same_bases_for_stored_write_backs(cli, say):
    hire(**BOUND)
    for number in range(3):
        remember(f"Fact {number}", agent="team")
        turn = say("Refunds?", "Yes.")
        if "conversation" in turn:
            cli("chat", "ana", "--resume", turn["conversation"], "--message", "Again", "--online")
    live = set(Basis.objects.values_list("record", "source"))
    Basis.objects.all().delete()

    former = MigrationLoader(None).project_state(("memory", "0019_free_erased_claims")).apps
    renamed = {"Sighting": Exposure, "Record": former.get_model("memory", "Record")}
    then = SimpleNamespace(get_model=lambda app, name: renamed.get(name) or apps.get_model(app, name))
    import_module("conversations.migrations.0002_bases_of_write_backs").fill_bases(then, None)

    assert len(live) > 4
    assert set(Basis.objects.values_list("record", "source")) == live


@given(
    st.lists(st.sets(st.integers(0, 40), max_size=6), max_size=25), st.sets(st.integers(0, 40), max_size=4)
)
def test_bases_reach_every_ancestor_and_stand_for_every_store_and_unsound_one(turns, unsound):
    def describe(keys):
        return {
            Ancestor(key, f"agent {key % 3}", "semantic" if key < 10 else "episodic", key not in unsound)
            for key in keys
        }

    bases, ancestors, reached = {}, {}, {}
    for key, seen in enumerate(turns, 10):
        seen = {one for one in seen if one < key}
        ancestors[key] = seen.union(*(ancestors.get(one, ()) for one in seen))
        bases[key] = choose_bases(
            describe(seen), describe(set().union(*(bases.get(one, ()) for one in seen)))
        )
        reached[key] = bases[key].union(*(reached.get(one, ()) for one in bases[key]))

        assert reached[key] == ancestors[key]
        assert bases[key] >= ancestors[key] & unsound
        assert {one[1:3] for one in describe(bases[key])} == {one[1:3] for one in describe(ancestors[key])}


def test_a_key_that_was_typed_or_repeated_is_masked_in_the_write_back(say):
    hire(stores=["episodic"])

    say(f"Use {KEY} and password=Xk29fjs8Qp", f"So it is Xk29fjs8Qp. {'.' * 460} {KEY}")

    text = Record.objects.get().text
    assert "sk-ant" not in text
    assert "Xk29" not in text
    assert text.count("[redacted") == 4


def test_a_secret_from_earlier_in_a_chat_is_masked_too(cli, provider):
    hire(stores=["episodic"])
    provider.will("Noted.", "It was Xk29fjs8Qp.")

    chat = cli("chat", "ana", "--message", "DB_PASSWORD=Xk29fjs8Qp", "--online")["conversation"]
    cli("chat", "ana", "--resume", chat, "--message", "What was it?", "--online")

    assert ["Xk29" in record.text for record in Record.objects.all()] == [False, False]


def test_a_write_back_that_was_stored_unmasked_is_masked_in_prompts(cli, tmp_path):
    line = {
        "agent": "ana",
        "id": "old",
        "at": "2026-03-02T10:00:00Z",
        "origin": "observed",
        "episode": f"Goal: {KEY}",
    }
    cli("memory", "import", write_files(tmp_path, {"episodic.jsonl": [line]}), "--write")
    hire(stores=["episodic"])

    preview = cli("employee", "run", "ana", "--goal", "Go")

    assert preview["memory"] == ["old"]
    assert "sk-ant" not in str(preview)


def test_a_proposal_is_masked_and_goes_out_with_what_its_turn_saw_until_it_is_approved(cli, api, provider):
    remember(FACT, agent="team", id="fact")
    hire(**BOUND, memory={"includePending": True})
    provider.will(
        Reply("", tools=[("memory_propose", {"store": "semantic", "text": f"{FACT}, with Xk29fjs8Qp"})])
    )
    chat = cli("chat", "ana", "--message", "DB_PASSWORD=Xk29fjs8Qp", "--online")["conversation"]

    cli("memory", "retract", "fact", *TEAM, "--reason", "Wrong")

    [proposal] = cli("review", "list")
    assert "Xk29" not in proposal["fact"]
    assert proposal["outdated"] is True
    assert reaches(cli, api) is False
    assert cli("conversation", "show", chat)["write_backs_outdated"]
    cli("review", "approve", proposal["id"], "--agent", "ana")
    cli("employee", "run", "ana", "--goal", "Refunds?", "--online")
    assert len(cli("employee", "run", "ana", "--goal", "Refunds?")["memory"]) == 2
