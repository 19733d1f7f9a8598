import shutil
import sys
import tomllib
from unittest.mock import Mock

import pytest
from django.apps import apps

from conversations.models import Message
from foundation.gateway.models import Call
from memory.models import Record
from operations.demo import add_examples
from skills import services as skill_services
from tests.support.factories import ROOT, hire, remember, write_files
from tests.support.provider import Reply, system_of


@pytest.fixture
def call(chat, provider):
    def call(tool, **given):
        provider.will(Reply("", tools=[(tool, given)]))
        turn = chat("Use a tool")
        [receipt] = turn["tools"]
        assert turn["response"] == "Done."
        assert provider.requests[-1]["messages"][-1]["content"][0]["content"] == receipt["result"]
        return ("Error: " if receipt["is_error"] else "") + receipt["result"]

    return call


def test_tools_obey_the_binding_as_it_is_now(cli, call):
    add_examples()
    claim = cli("review", "list")[2]
    hire(stores=["decision"], agents=["example"], skills=["example-release-check"])
    assert call("memory_search", query="booking") == "No record matches."
    assert call("memory_source", id=claim["id"]).startswith("Error: No record")
    cli("review", "approve", claim["id"], "--agent", "example")

    found = call("memory_search", query="booking")
    assert all(part in found for part in ("distilled", "status: approved", claim["quote"], claim["id"]))
    assert "a lock can expire" not in call("memory_source", id=claim["id"])
    assert call("skill_list").count("\n") == 0
    assert "List what blocks" in call("skill_view", name="example-release-check")
    assert call("skill_view", name="example-support-reply").startswith("Error")

    hire(stores=["decision", "transcript"], agents=["example"])
    assert "a lock can expire" in call("memory_source", id=claim["id"])
    assert call("skill_list") == "You have no skills."


def test_a_proposal_only_joins_the_review_queue(cli, call, member, chat):
    hire(stores=["semantic", "transcript"])

    assert "until a person approves" in call("memory_propose", store="semantic", text="The gate sticks.")

    [proposed] = cli("review", "list")
    assert proposed["origin"] == "proposed"
    assert proposed["confidence"] == 0.4
    assert proposed["agent"] == "ana"
    assert "It has no quote" in member.get("/review/").text
    assert "The gate sticks." in member.get(f"/chats/{chat.ident}/").text
    cli("review", "reject", proposed["id"], "--agent", "ana")
    assert "is rejected" in call("memory_propose", store="semantic", text="the gate sticks")
    for bad in ({"store": "decision"}, {"store": "transcript"}, {"store": "semantic", "status": "approved"}):
        assert call("memory_propose", text="Other.", **bad).startswith("Error")
    assert Record.objects.count() == 1


def test_archived_messages_can_be_searched(chat, call):
    hire(limits={"compactAtTokens": 3000})
    for text in ("The boiler code is 4417.", *["Filler words here. " * 60] * 4, "/compress"):
        chat(text)

    assert "The boiler code is 4417." in call("conversation_search", query="boilers")


def test_the_loop_has_a_limit_and_each_step_is_in_the_ledger(chat, provider):
    hire()
    provider.default = lambda request: Reply("", tools=[("skill_list", {}), ("no_such_tool", {})])

    turn = chat("Loop")

    assert len(provider.requests) == 8
    assert Call.objects.count() == 8
    assert "limit of steps" in turn["warning"]
    assert provider.requests[-1]["tool_choice"] == {"type": "none"}
    provider.will("Fine.")
    assert chat("Go on")["response"] == "Fine."


def test_each_step_passes_the_budget(chat, provider):
    hire(limits={"monthlyBudgetUsd": 1})
    chat("Hello")
    provider.will(Reply("", tools=[("skill_list", {})], usage={"input_tokens": 1, "output_tokens": 99_000}))

    assert "monthly budget" in chat.refusal("Spend")
    assert len(provider.requests) == 2


@pytest.mark.parametrize(
    "reply", [Reply(""), Reply("Half", "max_tokens", tools=[("skill_list", {})]), Reply("", "refusal")]
)
def test_an_odd_reply_leaves_a_conversation_that_works(chat, provider, reply):
    hire()
    provider.will(reply)
    chat("First")

    assert chat("Second")["response"] == "Done."


def test_a_call_whose_result_was_never_stored_leaves_a_conversation_that_works(chat, call):
    hire()
    call("skill_list")
    Message.objects.filter(number__gt=2).delete()

    assert chat("Next")["response"] == "Done."


def test_the_example_plugin_comes_fails_and_goes_at_compactions(
    chat, call, provider, api, tmp_path, monkeypatch
):
    hire()
    chat("Hello")
    groups = tomllib.loads((ROOT / "examples/plugin/pyproject.toml").read_text())["project"]["entry-points"]
    listed = "".join(
        f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in entries.items())
        for group, entries in groups.items()
    )
    write_files(
        tmp_path,
        {"house-1.dist-info/entry_points.txt": listed, "house-1.dist-info/METADATA": "Name: house\n"},
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples/plugin")

    def offered():
        request = provider.requests[-1]
        return "weekday" in [tool["name"] for tool in request["tools"]], "## House style" in system_of(
            request
        )

    chat("Frozen")
    assert offered() == (False, False)
    chat("/compress")
    assert call("weekday", day="2026-03-02") == "Monday"
    assert offered() == (True, True)

    monkeypatch.setattr(sys.modules["house_plugin"], "house_style", lambda employee: 1 / 0)
    monkeypatch.setitem(vars(sys.modules["house_plugin"].WEEKDAY), "run", lambda *_: 1 / 0)
    assert chat("/compress")["drifted"] is False
    assert "keeps its last good text" in api.read(f"/conversations/{chat.ident}/compactions/2")["notes"][0]
    assert call("weekday", day="2026-03-02") == "Error: The tool failed with ZeroDivisionError."

    shutil.rmtree(tmp_path / "house-1.dist-info")
    assert call("weekday", day="2026-03-02")[:23] == "Error: There is no tool"
    assert offered() == (True, True)
    chat("/compress")
    chat("Gone")
    assert offered() == (False, False)


def test_erasure_reaches_prompts_results_replies_summaries_and_proposals(cli, chat, provider):
    remember("The vault phrase is quokkazebra.", id="a")
    hire(stores=["semantic", "episodic"], limits={"compactAtTokens": 3000})
    tools = [
        ("memory_search", {"query": "quokkazebra"}),
        ("memory_propose", {"store": "semantic", "text": "Use quokkazebra."}),
    ]
    provider.will(Reply("", tools=tools), "It is quokkazebra.")
    for text in ("Open the vault", *["Filler words here. " * 60] * 3):
        chat(text)
    provider.will("They asked about quokkazebra.")
    chat("/compress")

    cli("memory", "erase", "a", "--agent", "ana", "--reason", "A secret")

    assert [model for model in apps.get_models() if "quokkazebra" in str(list(model.objects.values()))] == []
    assert chat("Next")["response"] == "Done."


@pytest.fixture
def schema_tool(tmp_path, monkeypatch):
    def install(schema):
        run = "lambda _, given: str(given['n'] * 2)"
        source = f"from employees.tools import Tool\nTOOL = Tool('double', 'Double it.', {schema}, {run})"
        files = {
            "d-1.dist-info/entry_points.txt": "[alembic.tools]\nd = doubling:TOOL",
            "d-1.dist-info/METADATA": "Name: d\n",
        }
        monkeypatch.syspath_prepend(write_files(tmp_path, files | {"doubling.py": source}))
        hire()

    yield install
    sys.modules.pop("doubling", None)


def test_a_tool_may_describe_its_input_by_json_schema(schema_tool, call, provider):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "title": "N"}}, "required": ["n"]}
    schema_tool(schema)

    assert call("double", n=21) == "42"
    assert call("double", n="x") == "Error: 'n': 'x' is not of type 'integer'."
    assert call("double") == "Error: 'n' is a required property."
    assert provider.requests[0]["tools"][-1] == {
        "name": "double",
        "description": "Double it.",
        "input_schema": schema,
    }


@pytest.mark.parametrize("schema", [{"type": "object", "required": 5}, {"type": "array"}])
def test_a_tool_with_a_bad_schema_is_left_out(schema_tool, call, schema):
    schema_tool(schema)

    assert call("double", n=1).startswith("Error: There is no tool 'double'")


def test_a_schemas_reference_is_never_fetched(schema_tool, call, provider, monkeypatch):
    asked = []
    monkeypatch.setattr(provider.RequestHandlerClass, "do_GET", asked.append, raising=False)
    schema_tool({"type": "object", "properties": {"n": {"$ref": f"{provider.url}/schema.json"}}})

    assert call("double", n=1).startswith("Error: The tool failed") is True
    assert asked == []


def test_erasure_reaches_a_proposal_of_a_turn_that_was_interrupted(cli, chat, provider, monkeypatch):
    remember("The vault phrase is quokkazebra.", id="a")
    hire(stores=["semantic"])
    monkeypatch.setattr(skill_services, "list_skills", Mock(side_effect=KeyboardInterrupt))
    provider.will(
        Reply(
            "",
            tools=[("memory_propose", {"store": "semantic", "text": "Say quokkazebra."}), ("skill_list", {})],
        )
    )
    assert cli.run(*chat.arguments("Go"), "--online").status != 0

    assert cli("memory", "erase", "a", "--agent", "ana", "--reason", "A secret")["derived"] == 1
    assert Record.objects.get(origin="proposed").text == "[erased]"
