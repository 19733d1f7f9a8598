import os
import signal

import pytest

from foundation.jobs.models import Job
from foundation.jobs.runner import carry_out
from tests.conversations.conftest import is_summary, measured
from tests.support.factories import employee_file, hire
from tests.support.installation import finished, wait_for
from tests.support.provider import Reply


def said(request):
    return [
        block["text"]
        for message in request["messages"]
        for block in message["content"]
        if block["type"] != "thinking"
    ]


def test_a_later_message_waits_even_if_a_worker_takes_it_first(chat, api, provider, work):
    hire()
    chat("One")
    jobs = [
        api.send("POST", "/employees/ana/chat", {"conversation": chat.ident, "message": text}).json()["id"]
        for text in ("Two", "Three")
    ]

    carry_out(jobs[1])
    waiting = Job.objects.get(pk=jobs[1])
    assert waiting.state == "queued"
    assert waiting.attempts == 0
    chat("Four")  # With no worker, the command runs the earlier ones itself.

    assert said(provider.requests[-1])[::2] == ["One", "Two", "Three", "Four"]


def test_the_terminal_chat_goes_on_over_lines_and_errors(cli, provider):
    hire()
    provider.will("Hi \x1b[2J", Reply(status=400), "Again.")

    result = cli.run("chat", "ana", "--online", stdin=b"One\n\nRefused\nTwo\n/compress\n")

    assert result.status == 0
    assert result.out.split() == ["Hi", "\\x1b[2J", "Again."]
    assert "Compacted" in result.err
    assert said(provider.requests[-1]) == ["One", "Hi \x1b[2J", "Two"]


def test_a_turn_stops_rather_than_pass_the_ceiling_on_its_button(member, viewer, provider, work):
    hire()
    ceiling = member.get("/employees/ana/chat/").context["preview"].ceiling_usd
    provider.will(Reply("", tools=[("skill_list", {})], usage={"input_tokens": 1, "output_tokens": 70_000}))
    assert viewer.post("/employees/ana/chat/", {"message": "Go"}).status_code == 403

    member.post("/employees/ana/chat/", {"message": "Go", "max_cost_usd": ceiling})

    assert "agreed" in work().error
    assert len(provider.requests) == 1


def test_two_messages_sent_at_once_to_a_real_worker_run_in_order(installation, provider):
    api = installation.serve().api()
    api.put("/employees/ana", json=employee_file())
    provider.will(Reply("First reply", gate=(gate := provider.gate())))
    first = api.post("/employees/ana/chat", json={"message": "One"})
    second = api.post(
        "/employees/ana/chat", json={"message": "Two", "conversation": first.json()["conversation"]}
    )

    wait_for(lambda: api.get(f"/jobs/{first.json()['id']}").json()["output"])
    gate.set()

    assert finished(api, second)["state"] == "done"
    assert [said(request) for request in provider.requests] == [["One"], ["One", "First reply", "Two"]]


@pytest.mark.parametrize("during", ["a turn", "a compaction"])
def test_a_killed_worker_leaves_a_conversation_that_works_and_pays_nothing_twice(
    installation, provider, during
):
    server = installation.serve()
    api = server.api()
    api.put("/employees/ana", json=employee_file(limits={"compactAtTokens": 3000}))
    provider.default, body = measured, {}
    for _ in range(4):
        job = finished(api, api.post("/employees/ana/chat", json={"message": "Words. " * 150, **body}))
        body = {"conversation": job["result"]["conversation"]}
    provider.will(Reply("Half", gate=provider.gate()))
    started = api.post(
        "/employees/ana/chat", json={"message": "Doomed" if during == "a turn" else "/compress", **body}
    )
    wait_for(lambda: len(provider.requests) == 5)

    os.kill(server.worker, signal.SIGKILL)
    installation.execute("UPDATE jobs_job SET lease_until = created_at WHERE state = 'running'")
    following = api.post("/employees/ana/chat", json={"message": "Still there?", **body})

    assert [finished(api, one)["state"] for one in (started, following)] == ["waiting", "done"]
    assert len(provider.requests) == 6
    assert is_summary(provider.requests[4]) == (during != "a turn")
    assert provider.refused == []
