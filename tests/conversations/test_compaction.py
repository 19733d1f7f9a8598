import json
from datetime import timedelta

import pytest
from django.utils import timezone

from conversations.core.summary import Sizes
from conversations.models import Conversation, Segment
from tests.conversations.conftest import is_summary, measured
from tests.support.factories import hire, remember
from tests.support.long_chat import check_long_chat
from tests.support.provider import Reply, system_of

SMALL = {"compactAtTokens": 3000}
LONG = "We talked at length about the garden. " * 25


def drift_lines(caplog):
    return [record.getMessage() for record in caplog.records if "drifted" in record.getMessage()]


def test_a_dry_run_is_the_next_request_and_stores_nothing(chat, provider):
    hire(stores=["semantic"])
    for message in ("First", "Second"):
        preview = chat.dry_run(message)
        assert Conversation.objects.count() == (message == "Second")

        chat(message)

        assert provider.requests[-1] == preview["request"]


def test_an_unchanged_builder_logs_no_drift_and_with_nothing_to_summarise_is_free(chat, provider, caplog):
    remember("A fact.")
    hire(stores=["semantic", "episodic"])
    assert chat("Hello")["recorded"] is True

    compressed = chat("/compress")
    chat("Again")

    assert compressed["compacted"] is True
    assert compressed["drifted"] is False
    assert compressed["cost_usd"] == "0"
    assert drift_lines(caplog) == []
    assert provider.requests[0]["system"] == provider.requests[1]["system"]


def test_a_memory_saved_mid_life_appears_after_the_next_compaction_and_not_before(
    chat, provider, member, caplog
):
    hire(stores=["semantic"])
    chat("Hello")
    remember("The gate code changed.")
    chat("Still frozen")
    assert "The gate code changed." in member.get(f"/chats/{chat.ident}/").text

    assert chat("/compress")["drifted"] is True
    chat("Up to date")

    first, frozen, rebuilt = map(system_of, provider.requests)
    assert frozen == first
    assert "gate code" not in frozen
    assert "gate code" in rebuilt
    assert drift_lines(caplog) == [
        f"Compaction rebuilt a drifted system prompt (session={chat.ident}, {len(first)} -> {len(rebuilt)} chars)"
    ]
    assert "prompt is out of date" not in member.get(f"/chats/{chat.ident}/").text
    assert '"added">+- [semantic' in member.get(f"/chats/{chat.ident}/compactions/1/").text


@pytest.mark.parametrize("change", ["retract", "erase", "unbind"])
@pytest.mark.parametrize("seen_in", ["prompt", "tool result"])
def test_a_withdrawn_record_is_gone_by_the_next_turn_for_free(cli, chat, provider, change, seen_in):
    hire(stores=["semantic"])
    if seen_in == "tool result":
        chat("Hello")
    remember("The gate code is quokka.", id="a")
    provider.will(
        Reply("", tools=[("memory_search", {"query": "gate"})]) if seen_in == "tool result" else "Hello."
    )
    chat("What do you know?")
    assert "quokka" in json.dumps(provider.requests[-1])
    sent = len(provider.requests)

    hire() if change == "unbind" else cli("memory", change, "a", "--agent", "ana", "--reason", "Wrong")
    preview, turn = chat.dry_run("Next"), chat("Next")

    assert turn["compacted"] is True
    assert provider.requests[sent:] == [preview["request"]]
    assert "quokka" not in json.dumps(preview)
    assert chat("And next")["compacted"] is False


def test_a_summary_is_labelled_updated_and_joined_by_the_persons_own_words(chat, provider, api):
    hire(limits=SMALL)
    for number in range(5):
        chat(f"{LONG} See src/bed_{number}.py")

    chat("/compress the beds")
    chat(LONG * 3)
    chat(LONG)
    chat("/compress")

    first, second = (
        request["messages"][0]["content"] for request in provider.requests if is_summary(request)
    )
    assert 'about: "the beds"' in first
    assert "bed_0" in first
    assert "bed_0" not in second
    assert 'Previous summary: "The summary."' in second
    recap = provider.requests[6]["messages"][0]["content"][0]["text"]
    assert recap.startswith("[A model's summary of the earlier conversation")
    assert all(part in recap for part in ("own earlier words", LONG[:100], '"src/bed_0.py"'))
    receipt = api.read(f"/conversations/{chat.ident}/compactions/1")
    assert receipt["covered"] == [1, 6]
    assert receipt["tokens_after"] < receipt["tokens_before"]
    assert receipt["cost_usd"] != "0"


@pytest.mark.parametrize(
    "reply",
    [
        Reply(" "),
        Reply("Half", "max_tokens"),
        Reply("No", "refusal"),
        Reply(LONG * 9),
        Reply(status=400),
        Reply(fault="cut"),
    ],
)
def test_a_failed_compaction_changes_nothing(chat, provider, caplog, reply):
    hire(stores=["semantic"], limits=SMALL)
    for _ in range(4):
        chat(LONG)
    remember("New since.")
    before = chat.dry_run("Next")["request"]
    provider.will(reply)

    chat.refusal("/compress")
    chat("Next")

    assert provider.requests[-1] == before
    assert Segment.objects.count() == 1
    assert drift_lines(caplog) == []


def test_after_a_failed_automatic_pass_the_turn_goes_on_and_the_next_waits(chat, provider):
    hire(limits=SMALL)
    provider.default = lambda request: Reply(" ") if is_summary(request) else measured(request)

    answers = [chat(LONG)["response"] for _ in range(14)]

    assert answers == ["Done."] * 14
    assert sum(map(is_summary, provider.requests)) == 1
    provider.default = measured
    assert chat("/compress")["compacted"] is True


def test_two_futile_passes_stop_automatic_compaction_until_a_trial(chat, provider, cli):
    hire(limits=SMALL)
    provider.default = lambda request: Reply(
        usage={"input_tokens": 1, "cache_read_input_tokens": 5000, "output_tokens": 1}
    )

    assert [chat("Hi")["compacted"] for _ in range(5)] == [False, True, True, False, False]
    assert "Two compactions in a row" in cli("conversation", "show", chat.ident)["warning"]
    Conversation.objects.update(wait_until=timezone.now())
    assert [chat("Hi")["compacted"] for _ in range(2)] == [True, False]


def test_a_request_that_is_too_long_compacts_once_and_an_impossible_one_spoils_nothing(chat, provider):
    hire()
    provider.max_request_bytes, chat.allows_refusals = 12_000, True

    assert any([chat(LONG)["compacted"] for _ in range(12)])  # noqa: C419 (every message must be sent)
    assert "too long" in chat.refusal(LONG * 20)
    assert chat("Shorter")["response"] == "Done."


def test_a_tool_result_that_is_too_long_spoils_only_its_own_turn(chat, provider, api):
    hire(stores=["semantic"])
    chat("Hello")
    remember("Words. " * 900, id="big")
    provider.max_request_bytes, chat.allows_refusals = 7000, True
    provider.will(Reply("", tools=[("memory_source", {"id": "big"})]))
    assert "too long" in chat.refusal("Read it")

    assert chat("Hi")["response"] == "Done."
    assert "stopped or failed" in json.dumps(provider.requests[-1])
    assert [turn["warning"] for turn in api.read(f"/conversations/{chat.ident}/turns")["items"]] == [None] * 3


def test_too_little_to_summarise_is_free_and_another_refusal_compacts_nothing(chat, provider):
    hire()
    chat("Hi")
    chat(LONG * 50)
    provider.will(Reply(status=400, error="max_tokens is too large"))
    chat.refusal("Next")

    assert Segment.objects.count() == 1
    assert chat("/compress")["cost_usd"] == "0"
    assert len(provider.requests) == 3


def test_the_clock_keeps_the_start_and_gains_a_line_on_a_later_day(chat, provider, monkeypatch):
    hire()
    chat("Hello")
    start, real_now = timezone.now(), timezone.now
    monkeypatch.setattr(timezone, "now", lambda: real_now() + timedelta(days=40))

    assert [chat("/compress")["drifted"] for _ in range(2)] == [True, False]
    chat("Later")

    first, later = (system_of(request).rpartition("\n\n")[2].split("\n") for request in provider.requests)
    assert first == later[:2] == ["Time zone: UTC", f"Conversation started: {start:%Y-%m-%d}"]
    assert later[2].endswith(f"{timezone.now():%Y-%m-%d}")


@pytest.mark.parametrize(
    ("window", "cap", "expected"),
    [(200_000, None, (150_000, 10_000)), (10**6, None, (500_000, 25_000)), (200_000, 8000, (8000, 2000))],
)
def test_the_trigger_and_the_tail_follow_the_window(window, cap, expected):
    sizes = Sizes.of(window, cap)

    assert (sizes.trigger, sizes.tail) == expected


def test_in_a_long_chat_the_prompt_changes_only_at_commits(provider):
    """`benchmarks.conversations` holds the same over a thousand turns."""
    check_long_chat(provider, turns=80)
