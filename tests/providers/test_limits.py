"""Small windows, and limits that must not move by themselves."""

import pytest

from tests.providers.conftest import MODELS
from tests.support.factories import claude_lines, employee_file, hire, remember, write_files
from tests.support.provider import Reply


@pytest.fixture
def window(cli, provider):
    def set_to(tokens):
        provider.models, provider.max_request_bytes = (
            [{"id": "qwen3:8b", "max_model_len": tokens}],
            tokens * 4,
        )
        cli("model", "list", "--online")

    return set_to


def test_a_chat_that_has_outgrown_its_window_recovers(cli, chat, provider, window):
    window(8192)
    hire(model=MODELS["local"], stores=["semantic"])
    chat.allows_refusals = True
    chat("Hi")
    for number in range(12):
        remember(f"The vault {number} " + "has many words. " * 80)
    provider.will(Reply("", tools=[("memory_search", {"query": "vault"})] * 6))
    assert cli.run(*chat.arguments("Look"), "--online").status == 1

    assert chat("Next")["response"] == "Done."


def test_distillation_fits_a_small_window_and_pays_for_nothing_twice(cli, provider, tmp_path, window):
    window(4096)
    cli(
        "import",
        write_files(tmp_path / "h", {"a.jsonl": claude_lines("Long words here. " * 1100)}),
        "--write",
    )
    command = ("session", "distill", "--agent", "team", "--model", MODELS["local"])
    provider.default = lambda request: Reply('{"records": []}')

    assert cli(*command, "--online", "--write")["sent"] == len(provider.requests) == 6
    assert provider.refused == []
    assert sum(request["messages"][-1]["content"].count("Long") for request in provider.requests) == 1100
    window(100_000)
    assert cli(*command)["requests"] == []


def test_an_unchanged_file_keeps_the_limit_that_was_once_the_default(api):
    schedule = [{"cron": "0 9 * * 1", "goal": "Go", "online": True}]
    hire(schedule=schedule, limits={"maxOutputTokens": 4096})

    saved = api.send("PUT", "/employees/ana", employee_file(schedule=schedule)).json()

    assert saved["version"] == 1
    assert saved["limits"]["maxOutputTokens"] == 4096


def test_a_chat_takes_the_price_that_its_dry_run_gave(api):
    hire()
    price = api.send("POST", "/employees/ana/chat/dry-run", {"message": "Hi"}).json()["max_cost_usd"]

    assert (
        api.send("POST", "/employees/ana/chat", {"message": "Hi", "max_cost_usd": price}).status_code == 202
    )


def test_a_local_models_name_with_no_prefix_sends_nothing_to_anthropic(cli, monkeypatch):
    hire(model="ollama:llama3")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")  # With no price set either, nothing could be sent.

    assert "would go to Anthropic" in cli.refusal("employee", "run", "ana", "--goal", "Go", "--online")


def test_a_free_call_that_breaks_off_waits_for_nobody(cli, provider):
    cli("price", "set", MODELS["local"], "--input", 0, "--output", 0)
    hire(model=MODELS["local"])
    provider.will(Reply(fault="cut"))

    assert "billed" not in cli.refusal("employee", "run", "ana", "--goal", "Go", "--online")
    assert cli("spend")["unresolved"] == []
