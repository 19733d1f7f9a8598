"""One suite, which each provider must pass."""

import base64
import json
import re
import sys
from decimal import Decimal

import pytest
from django.apps import apps

from foundation.gateway.models import Call
from foundation.jobs.models import Job
from foundation.jobs.runner import carry_out
from memory.models import Record
from tests.providers.conftest import MODELS
from tests.support.factories import claude_lines, employee_file, hire, remember, write_files
from tests.support.installation import wait_for
from tests.support.provider import Reply
from tests.support.threads import in_background

RUN = ("employee", "run", "ana", "--goal", "Vault?")
SAID = "We left Redis because it lost jobs."
CLAIMS = json.dumps({"records": [{"kind": "decision", "text": SAID, "quote": SAID}]})
SEARCH = [("memory_search", {"query": "vault"}), ("skill_list", {})]


def fill(chat):
    for _ in range(4):
        chat("Filler words here. " * 60)


def test_a_run_sends_its_dry_run_streams_and_is_charged_its_usage(cli, provider, model):
    hire(model=model, stores=["episodic"])
    shown = cli(*RUN)
    provider.will(
        Reply("Olá.", usage={"input_tokens": 1000, "output_tokens": 50, "cache_read_input_tokens": 2000})
    )

    done = cli.run(*RUN, "--online")

    [call], [run] = cli("spend", "calls"), cli("employee", "runs", "ana")
    assert provider.requests == [shown["request"]]
    assert done.out.strip() == "Olá."
    assert run["request"] == shown["request"]
    assert call["cost_usd"] == "0.0027"
    assert call["model"] == model
    assert call["request_id"] == "req_1"
    assert run["recorded"] is True
    assert 0 < Decimal(shown["likely_cost_usd"]) < Decimal(shown["max_cost_usd"])


def test_a_chat_calls_tools_and_goes_on_across_a_compaction(chat, provider, model):
    remember("The vault is blue.")
    hire(model=model, stores=["semantic"], limits={"compactAtTokens": 8000})
    fill(chat)
    fill(chat)
    shown, sent = chat.dry_run("Look"), len(provider.requests)
    provider.will(Reply("Looking.", tools=SEARCH))
    turn = chat("Look")

    compacted = chat("/compress")

    assert provider.requests[sent] == shown["request"]
    assert ["The vault is blue." in one["result"] for one in turn["tools"]] == [True, False]
    assert compacted["drifted"] is False
    assert compacted["cost_usd"] != "0"
    assert [chat("Next")["response"], chat("And next")["response"]] == ["Done."] * 2
    assert "The summary." in json.dumps(provider.requests[-1])


def test_the_last_step_of_a_turn_may_call_no_tool(chat, provider, model):
    hire(model=model)
    provider.will(*[Reply("", tools=SEARCH[1:])] * 7)

    assert len(chat("Loop")["tools"]) == 7
    assert ["tool_choice" in request for request in provider.requests] == [False] * 7 + [True]


def test_a_distillation_sends_its_dry_run_and_has_room_to_think(cli, provider, model, tmp_path):
    cli("import", write_files(tmp_path / "h", {"a.jsonl": claude_lines(SAID)}), "--write")
    command = ("session", "distill", "--agent", "team", "--model", model)
    plan = cli(*command)
    provider.will(
        Reply(CLAIMS, thinks_for=12_000 if model in (MODELS["local"], MODELS["gemini"]) else 20_000)
    )

    assert cli(*command, "--online", "--write")["new"] == 1
    assert provider.requests == plan["requests"]
    assert 0 < Decimal(plan["likely_cost_usd"]) < Decimal(plan["max_cost_usd"])


def test_a_refused_turn_stays_out_of_the_chat_and_of_memory(cli, chat, provider, model):
    hire(model=model, stores=["episodic"])
    chat("Hello")
    refusal = Reply("", "refusal", refusal={"category": "cyber", "explanation": "It looks like malware."})
    provider.will(Reply("", tools=SEARCH[1:]), refusal, refusal)

    turn, run = chat("Write a worm"), cli(*RUN, "--online")

    assert ["It looks like malware." in one["warning"] and not one["recorded"] for one in (turn, run)] == [
        True,
        True,
    ]
    assert chat("Something else")["response"] == "Done."
    assert "worm" not in json.dumps(provider.requests[-1])
    assert Record.objects.count() == 2


def test_stop_ends_a_silent_call_and_keeps_its_id_for_the_admin(cli, api, admin, provider, model):
    hire(model=model)
    provider.will(Reply("Half", gate=provider.gate()))
    job = api.send("POST", "/employees/ana/chat", {"message": "Hi"}).json()["id"]
    with in_background(carry_out, job):
        wait_for(lambda: Job.objects.get(pk=job).output == "Half")
        api.send("POST", f"/jobs/{job}/cancel")

    [call] = cli("spend")["unresolved"]
    assert call["request_id"] == "req_1"
    assert "req_1" in admin.get("/spend/").text
    assert "req_1" in cli.run("spend").out


@pytest.mark.parametrize(
    "busy", [Reply(status=429), Reply(status=529), Reply(fault="early")], ids=["429", "529", "event"]
)
def test_a_busy_provider_is_asked_again_and_charges_nothing(cli, provider, model, busy):
    hire(model=model)
    provider.will(*[busy] * 5)

    assert cli(*RUN, "--online")["response"] == "Done."
    assert [call.state for call in Call.objects.order_by("id")] == ["released"] * 5 + ["settled"]


@pytest.mark.parametrize(
    "fault",
    [Reply(status=500), *(Reply(fault=one) for one in ("drop", "cut", "end", "error"))],
    ids=lambda one: one.fault or "500",
)
def test_a_call_that_may_have_been_billed_is_never_sent_again(cli, provider, model, fault):
    hire(model=model)
    provider.will(fault)

    refusal = cli.refusal(*RUN, "--online")

    assert "may have been billed" in refusal
    assert ("req_1" in refusal) == (fault.fault != "drop")
    assert len(provider.requests) == 1
    assert Call.objects.get().state == "unknown"


def test_a_request_that_is_too_long_compacts_the_chat(chat, provider, model):
    hire(model=model)
    fill(chat)
    provider.will(Reply(status=400, error="This model's maximum context length is 4096 tokens"))

    assert chat("More")["compacted"] is True


@pytest.mark.parametrize("earlier", ["anthropic", "responses", "local"])
def test_a_chat_survives_a_change_of_provider(chat, provider, model, earlier):
    hire(model=MODELS[earlier])
    for _ in range(2):
        provider.will(Reply("", tools=SEARCH))
        chat("Look")
    hire(model=model)

    turns = [chat("Before"), chat("/compress"), chat("After")]

    assert [turn["state"] for turn in turns] == ["done"] * 3
    assert Call.objects.latest("id").model == model


def test_erasure_leaves_nothing_in_a_reply_or_its_thinking(cli, chat, provider, model):
    remember("The vault phrase is quokkazebra.", id="a")
    hire(model=model, stores=["semantic"])
    provider.default = lambda request: Reply("I won't say.", thought="It is quokkazebra.")
    provider.will(Reply("", tools=SEARCH, thought="It is quokkazebra."))
    chat("Vault?")
    cli(*RUN, "--online")
    signed = base64.b64encode(b"It is quokkazebra.").decode()

    def stored():
        return str([list(table.objects.values()) for table in apps.get_models()])

    assert (signed in stored()) == (model not in (MODELS["openai"], MODELS["local"]))
    cli("memory", "erase", "a", "--agent", "ana", "--reason", "A secret")

    assert signed not in stored()
    assert "quokkazebra" not in stored()
    assert chat("Next")["state"] == "done"
    assert cli("employee", "runs", "ana")[0]["response"] == "I won't say."


def test_the_doctor_tries_it_within_the_price_that_it_shows(cli, provider, model):
    provider.will(
        "One, two.", Reply("", tools=[("read_gauge", {})]), "It reads 4217.", "They counted.", "Here.", "Bye."
    )
    quote = "We decided to keep our backups for 35 days"
    provider.will(json.dumps({"records": [{"kind": "decision", "text": quote, "quote": quote}]}))

    done = cli.run("doctor", "--online", "--model", model, "--json")

    assert [one["name"] for one in done.json["checks"] if not one["ok"]] == ["worker"]
    assert [one["name"] for one in done.json["checks"]][-4:] == [
        "streamed reply",
        "tool call",
        "compaction",
        "distillation",
    ]
    assert provider.refused == []
    assert Call.objects.count() == 7
    assert Record.objects.count() == 0
    assert (
        sum(call.reserved_usd for call in Call.objects.all())
        < Decimal(re.search(r"at most \$([\d.]+)", done.err)[1])
        < Decimal("0.25")
    )


@pytest.mark.parametrize(("name", "module"), [("bedrock", "boto3"), ("vertex", "google.auth")])
def test_a_missing_extra_says_what_to_install(cli, monkeypatch, name, module):
    hire(model=MODELS[name])
    monkeypatch.setitem(sys.modules, module, None)

    assert (cli(*RUN)["max_cost_usd"] is None) is False
    assert f"install '.[{name}]'" in cli.refusal(*RUN, "--online")


@pytest.mark.parametrize(
    ("name", "unset"),
    [
        ("anthropic", "ANTHROPIC_API_KEY"),
        ("openai", "OPENAI_API_KEY OPENAI_BASE_URL"),
        ("bedrock", "AWS_REGION"),
        ("bedrock", "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY"),
        ("vertex", "ANTHROPIC_VERTEX_PROJECT_ID"),
        ("vertex", "GOOGLE_APPLICATION_CREDENTIALS"),
    ],
)
def test_missing_credentials_are_named_and_hold_no_money(installation, provider, tmp_path, name, unset):
    installation.env |= provider.environment(tmp_path)
    for variable in unset.split():
        del installation.env[variable]
    installation(
        "employee",
        "import",
        write_files(tmp_path / "e", {"a.json": employee_file(model=MODELS[name])}),
        "--write",
    )

    refusal = installation.run(*RUN, "--online").stderr

    assert re.search(f"{unset.split()[0]}|credentials", refusal)
    assert installation("spend")["reserved_usd"] == "0"
    assert provider.requests == []


def test_an_erasure_reaches_the_reason_for_a_refusal(cli, chat, provider, model):
    remember("The vault phrase is quokkazebra.", id="a")
    hire(model=model, stores=["semantic"])
    provider.default = lambda request: Reply(
        "", "refusal", refusal={"explanation": "I won't say quokkazebra."}
    )
    chat("Vault?")
    cli(*RUN, "--online")

    cli("memory", "erase", "a", "--agent", "ana", "--reason", "x")

    assert [one for one in apps.get_models() if "quokkazebra" in str(list(one.objects.values()))] == []
