"""A server that shortens a long prompt, and says so only in its usage."""

import pytest

from foundation.gateway.models import Call
from memory.models import Record
from tests.providers.conftest import MODELS
from tests.support.factories import claude_lines, hire, write_files
from tests.support.provider import Reply

ENGLISH = "We moved the nightly build to another machine because the first was slow. " * 400
RUN = ("employee", "run", "ana", "--online", "--goal")


def having_read(tokens, text="Done.", **more):
    return Reply(text, usage={"input_tokens": tokens, "output_tokens": 10, **more})


@pytest.mark.parametrize(
    ("model", "goal", "read"),
    [
        (MODELS["local"], ENGLISH, 2050),
        (MODELS["local"], ENGLISH[:20_000], 4096),
        (MODELS["local"], "我们把夜间构建移到了另一台机器上。" * 800, 2050),
        ("qwen3:8b", ENGLISH, 2050),
    ],
    ids=["half", "exactly the window", "Chinese", "Messages API"],
)
def test_a_cut_run_fails_is_charged_and_leaves_no_reply(cli, provider, model, goal, read):
    cli("price", "set", model, "--input", 1, "--output", 0)
    hire(model=model, stores=["episodic"])
    provider.will(having_read(read, "A guess."))

    refusal = cli.refusal(*RUN, goal)

    call = Call.objects.get()
    assert "OLLAMA_CONTEXT_LENGTH" in refusal
    assert (call.state, call.charged_usd * 10**6, call.response) == ("settled", read, None)
    assert f"read only {read:,}" in call.note
    assert not cli("employee", "runs", "ana")[0]["response"]
    assert Record.objects.count() == 0


@pytest.mark.parametrize(
    ("goal", "reply"),
    [
        (ENGLISH, having_read(5600)),
        (ENGLISH, having_read(1200, cache_read_input_tokens=4400)),
        (ENGLISH, having_read(40)),
        (ENGLISH, Reply(usage={})),
        ("Мы перенесли ночную сборку на другую машину. " * 400, having_read(3300)),
        ("हमने रात का निर्माण दूसरी मशीन पर भेजा। " * 400, having_read(3700)),
        ("我们把夜间构建移到了另一台机器上。" * 800, having_read(7200)),
        (("─" * 100 + " " * 100 + "\n") * 140 + ENGLISH[:5000], having_read(1400)),
    ],
    ids=["thrifty", "cached", "cache not reported", "no usage", "Russian", "Hindi", "Chinese", "rules"],
)
def test_a_whole_prompt_raises_no_alarm(cli, provider, goal, reply):
    hire(model=MODELS["local"])
    provider.fingerprint = "fp_ollama"
    provider.will(reply)

    assert cli(*RUN, goal)["response"] == "Done."


def test_a_chat_that_lost_messages_goes_on_once_its_window_is_set(cli, chat, provider):
    hire(model=MODELS["local"])
    provider.fingerprint = "fp_ollama"
    chat(ENGLISH)
    provider.will(having_read(800))

    assert "alembic model set" in chat.refusal("And then?")
    cli("model", "set", MODELS["local"], "--window", 8192)
    assert chat("And then?")["compacted"] is True


def test_turns_that_were_cut_still_wait_to_be_distilled(cli, provider, tmp_path):
    cli("import", write_files(tmp_path / "h", {"a.jsonl": claude_lines(ENGLISH[:16_000])}), "--write")
    command = ("session", "distill", "--agent", "team", "--model", MODELS["local"])
    waiting = cli(*command)["requests"]
    provider.default = lambda request: having_read(1026, '{"records": []}')

    failed = cli.run(*command, "--online", "--write")

    assert failed.status == 1
    assert "OLLAMA_CONTEXT_LENGTH" in failed.err
    assert cli(*command)["requests"] == waiting != []
