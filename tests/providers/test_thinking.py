import json

import httpx2
import pytest

from conversations.models import Message
from tests.providers.conftest import MODELS
from tests.support.factories import MODEL, employee_file, hire
from tests.support.provider import Reply, effort_of

RUN = ("employee", "run", "ana", "--goal", "Go")


def thoughts(request):
    return json.dumps(request).count('"signature"')


def with_effort(effort, model=MODEL, **keys):
    return hire(
        soul={"identity": "You think.", "modelPreferences": {"primary": model, "effort": effort}}, **keys
    )


def test_thinking_goes_back_untouched_and_the_server_refuses_it_after_any_edit(chat, provider):
    hire()
    provider.will(Reply("", tools=[("skill_list", {})]))
    chat("One")
    chat("Two")
    last = provider.requests[-1]

    edits = [
        {},
        {"system": "Another."},
        {"tools": last["tools"][1:]},
        {"messages": json.loads(json.dumps(last["messages"]).replace("One", "Won"))},
    ]

    assert [thoughts(request) for request in provider.requests] == [0, 1, 2]
    assert [httpx2.post(f"{provider.url}/v1/messages", json=last | edit).status_code for edit in edits] == [
        200,
        400,
        400,
        400,
    ]
    provider.refused.clear()


def test_a_chat_whose_thinking_is_of_unknown_binding_drops_it_and_keeps_the_next(chat, provider):
    hire()
    chat("One")
    Message.objects.update(bound_to="")

    chat("Two")
    chat("Three")

    assert [thoughts(request) for request in provider.requests] == [0, 0, 1]


def test_thinking_that_the_provider_refuses_all_the_same_is_dropped(chat, provider):
    hire()
    chat("One")
    provider.will(Reply(status=400, error="messages.1.content.0: Invalid `signature` in `thinking` block"))

    assert chat("Two")["response"] == "Done."
    assert [thoughts(request) for request in provider.requests] == [0, 1, 0]
    provider.will(*[Reply(status=400, error="Invalid `signature` in `thinking` block")] * 2)
    assert "Invalid `signature`" in chat.refusal("Three")


def test_a_reply_of_nothing_but_thinking_is_not_sent_back(chat, provider):
    hire()
    provider.will(Reply(thinks_for=20_000))

    assert "cut off" in chat("One")["warning"]
    assert chat("Two")["response"] == "Done."


def test_the_default_leaves_room_to_think_and_an_old_limit_gets_a_warning(cli, provider):
    hire()
    provider.will(Reply("Here.", thinks_for=6000))
    run = cli(*RUN, "--online")
    hire(limits={"maxOutputTokens": 4096})

    assert run["response"] == "Here."
    assert run["warnings"] == []
    assert run["request"]["max_tokens"] == 16_000
    assert "may be cut or empty" in cli(*RUN)["warnings"][0]


@pytest.mark.parametrize("name", MODELS)
def test_an_employees_effort_is_sent_in_runs_and_chats(cli, chat, provider, name):
    with_effort("Medium", MODELS[name])

    cli(*RUN, "--online")
    chat("Hi")

    assert [effort_of(one) for one in provider.requests] == ["medium"] * 2


@pytest.mark.parametrize(
    "name", ["claude-haiku-4-5", "claude-sonnet-4-5-20250929", "claude-opus-4-20250514", "openai:gpt-4o"]
)
def test_no_effort_goes_to_a_model_that_refuses_it(cli, chat, provider, name):
    with_effort("high", name, limits={"compactAtTokens": 8000})
    for _ in range(6):
        chat("Filler words here. " * 100)

    assert chat("/compress")["cost_usd"] != "0"
    assert "effort" not in json.dumps(provider.requests)
    assert "doesn't take the effort" in cli(*RUN, "--online")["warnings"][0]


def test_a_summary_asks_for_low_effort_whatever_the_employees(chat, provider):
    with_effort("max", limits={"compactAtTokens": 8000})
    for _ in range(6):
        chat("Filler words here. " * 100)

    request = chat.dry_run("/compress")["request"]

    assert request["output_config"] == {"effort": "low"}
    assert request["max_tokens"] == 16_000


def test_an_unknown_effort_is_refused(api):
    file = employee_file(soul={"identity": "You think.", "modelPreferences": {"effort": "huge"}})

    assert "'low', 'medium'" in api.send("POST", "/employees", file).json()["detail"]


def test_malformed_arguments_are_an_error_that_the_model_sees(chat, provider):
    hire(model=MODELS["local"])
    provider.will(Reply("", tools=[("memory_search", '{"query": "cut')]))

    [receipt] = chat("Look")["tools"]

    assert receipt["is_error"] is True
    assert receipt["input"] == {"malformed_arguments": '{"query": "cut'}
