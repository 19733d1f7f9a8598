"""One chat with new facts, tool calls and compactions along the way, for a test and a benchmark to share."""

import json
from itertools import pairwise

from conversations import services
from conversations.shapes import turn_out
from foundation.accounts.actors import COMMAND_LINE
from foundation.jobs.runner import carry_out
from tests.conversations.conftest import measured
from tests.support.factories import hire, remember
from tests.support.provider import Reply, system_of

FILLER = "We talked at length about the garden. " * 4


def check_long_chat(provider, turns):
    provider.default = measured
    employee = hire("long", stores=["semantic"], limits={"compactAtTokens": 3000, "memoryTokens": 200})
    conversation, seen = services.new_conversation(employee), []
    for number in range(turns):
        if number % 50 == 9:
            remember(f"Fact {number}.", agent="long")
        if number % 37 == 5 and not services.preview(conversation, "x" * 200, COMMAND_LINE).compaction:
            provider.will(Reply("Looking.", tools=[("skill_list", {})]))
        text = f"Turn {number}. {FILLER}"
        carry_out(services.send(actor=COMMAND_LINE, conversation=conversation, text=text, inline=True).job_id)
        conversation = services.get_conversation(
            conversation.ident, actor=COMMAND_LINE
        )  # Loaded anew, as after a restart.
        request = provider.requests[-1]
        segment = conversation.latest_segment().number
        seen.append((segment, system_of(request), request["tools"], len(json.dumps(request))))

    assert all(before[1:3] == after[1:3] for before, after in pairwise(seen) if before[0] == after[0])
    assert seen[-1][0] > turns * 0.03
    assert len({system for _, system, _, _ in seen}) > turns * 0.015
    assert max(size for *_, size in seen) < 3000 * 4.5
    assert len({system.partition("Conversation started")[2][:12] for _, system, _, _ in seen}) == 1
    said = map(turn_out, services.list_turns(conversation).reverse())
    assert [(turn["message"].partition(".")[0], turn["state"]) for turn in said] == [
        (f"Turn {n}", "done") for n in range(turns)
    ]
    assert provider.refused == []
