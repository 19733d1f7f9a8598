"""Which of OpenAI's two APIs a model gets, and the reasoning that goes back to it."""

import json

import pytest

from conversations.models import Message
from foundation.gateway.models import Call
from tests.providers.conftest import MODELS
from tests.providers.test_thinking import with_effort
from tests.support.factories import hire
from tests.support.provider import Reply, effort_of

RUN = ("employee", "run", "ana", "--goal", "Go")
LOOK = Reply("Looking.", tools=[("skill_list", {}), ("skill_list", {})])


@pytest.mark.parametrize(
    ("url", "name", "is_response"),
    [
        ("https://api.openai.com/v1", "gpt-4o", True),
        ("https://eu.api.openai.com/v1", "a-new-name", True),
        ("https://api.openai.com/v1", "gpt-4o-search-preview", False),
        ("https://gateway.example.test", "gpt-5.2", False),
        ("https://gateway.example.test", "gpt-5.1-codex", True),
        ("https://shop.openai.azure.com/openai/v1", "GPT-5.4-mini", True),
        ("https://shop.openai.azure.com/openai/v1", "gpt-35-turbo", False),
        ("https://gateway.example.test", "gpt-10", True),
        ("https://openrouter.ai/api/v1", "openai/gpt-6-sol", False),
        ("http://127.0.0.1:11434/v1", "gpt-oss:20b", False),
    ],
)
def test_the_dry_run_goes_by_the_host_and_the_model(cli, monkeypatch, url, name, is_response):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    hire(model=f"openai:{name}")

    assert ("input" in cli(*RUN)["request"]) == is_response


@pytest.mark.parametrize(
    ("choice", "name", "effort"),
    [
        ("", "gpt-5.4", "high"),
        ("", "gpt-5.6-sol", "high"),
        ("responses", "gpt-4o", None),
        ("chat", "gpt-5.5", None),
        ("chat", "gpt-5.6-sol", "none"),
        ("chat", "gpt-6-sol", "none"),
    ],
)
def test_a_chat_is_sent_only_what_its_model_takes(chat, provider, monkeypatch, choice, name, effort):
    monkeypatch.setenv("ALEMBIC_OPENAI_API", choice)
    with_effort("high", f"openai:{name}")
    provider.will(LOOK)

    assert chat("Look")["response"] == "Looking.\n\nDone."
    assert list(map(effort_of, provider.requests)) == [effort] * 2


def test_a_wrong_choice_of_api_names_the_way_out(chat, provider, monkeypatch):
    hire(model=MODELS["responses"])
    provider.has_responses = False
    assert "ALEMBIC_OPENAI_API=chat" in chat.refusal("Hi")
    monkeypatch.setenv("ALEMBIC_OPENAI_API", "chat")
    assert "only through the Responses API" in chat.refusal("Hi")
    monkeypatch.setenv("ALEMBIC_OPENAI_API", "both")
    assert "must be" in chat.refusal("Hi")
    assert {call.state for call in Call.objects.all()} == {"released"}


def test_reasoning_goes_back_until_it_is_refused_or_the_api_changes(chat, provider, monkeypatch):
    hire(model="openai:gpt-6-sol")
    provider.will(LOOK)
    chat("One")
    provider.will(Reply(status=400, error="The encrypted content gAAA could not be verified."))
    chat("Two")
    monkeypatch.setenv("ALEMBIC_OPENAI_API", "chat")
    chat("Three")

    assert [json.dumps(one).count('"rs_') // 2 for one in provider.requests] == [0, 1, 2, 0, 0]
    assert provider.requests[1]["input"][2]["phase"] == "commentary"
    assert "You have only the tools" not in str(list(Call.objects.values("response")))


@pytest.mark.parametrize(
    ("fault", "code", "state"),
    [
        ("early", "context_length_exceeded", "released"),
        ("early", "insufficient_quota", "released"),
        ("early", "server_error", "unknown"),
        ("error", "bio_policy", "unknown"),
    ],
)
def test_a_failed_response_is_free_only_if_it_was_turned_away(cli, provider, fault, code, state):
    hire(model=MODELS["responses"])
    provider.will(Reply(fault=fault, code=code))

    assert "Scripted failure" in cli.refusal(*RUN, "--online")
    assert Call.objects.get().state == state


def test_an_incomplete_response_is_said_to_be_cut_off(chat, provider):
    hire(model=MODELS["responses"])
    provider.will(Reply("", "max_tokens", tools=[("memory_search", '{"que')]))

    assert "cut off" in chat("One")["warning"]
    assert chat("Two")["response"] == "Done."


@pytest.mark.parametrize("name", ["google/gemini-3-pro", "gemini-3-pro"])
def test_gemini_gets_its_signatures_back_or_is_told_that_they_are_gone(cli, chat, provider, name):
    cli("price", "set", f"openai:{name}", "--input", 0, "--output", 0)
    hire(model=f"openai:{name}")
    provider.will(LOOK, Reply(status=400, error="Corrupted thought signature."))

    assert chat("Look")["state"] == "done"

    signed, excused = (one["messages"][2] for one in provider.requests[1:])
    assert "signed." in json.dumps(signed)
    assert "signed." not in json.dumps(excused)
    if "/" in name:
        assert signed["reasoning_details"][0] == {
            "type": "reasoning.text",
            "text": "Let me think.",
            "index": 0,
        }
    assert "think" not in "".join(one.text + one.terms for one in Message.objects.all())
