"""What a model costs and can read."""

from decimal import Decimal

import pytest

from foundation.gateway.catalogue import priced_models, suggest_model
from tests.providers.conftest import MODELS
from tests.support.factories import hire, skill_text, write_files
from tests.support.provider import Reply

RUN = ("employee", "run", "ana", "--goal", "Go")
USAGE = {"input_tokens": 100, "output_tokens": 16_000}


@pytest.mark.parametrize(
    ("place", "cost"), [("us", "0.17622"), ("global", "0.1602"), ("not_available", "0.1602")]
)
def test_a_region_costs_a_tenth_more_and_the_ceiling_covers_it(cli, provider, place, cost):
    hire()
    provider.will(Reply(usage=USAGE | {"inference_geo": place}))

    run = cli(*RUN, "--online")

    assert run["cost_usd"] == cost
    assert Decimal(run["max_cost_usd"]) > Decimal(cost)


@pytest.mark.parametrize("name", ["vertex:claude-sonnet-5-5", "bedrock:us.anthropic.claude-sonnet-5-5"])
def test_a_clouds_region_costs_a_tenth_more_once(cli, provider, monkeypatch, name):
    monkeypatch.setenv("CLOUD_ML_REGION", "us-east5")
    hire(model=name)
    provider.will(Reply(usage=USAGE | {"inference_geo": "us"}))

    assert cli(*RUN, "--online")["cost_usd"] == "0.17622"


@pytest.mark.parametrize(
    ("text", "category", "cost"),
    [("", "cyber", "0"), ("", None, "0"), ("", "bio", "0.0004"), ("Well, ", "cyber", "0.0004")],
)
def test_a_refusal_before_any_output_is_free_in_most_categories(cli, provider, text, category, cost):
    hire()
    provider.will(Reply(text, "refusal", refusal={"category": category}))

    assert cli(*RUN, "--online")["cost_usd"] == cost
    assert cli("spend")["spent_usd"] == cost


def test_a_cost_that_the_server_states_is_the_one_charged(cli, provider):
    hire(model=MODELS["local"])
    provider.will(Reply(usage=USAGE | {"cost": 0.0123}))

    assert cli(*RUN, "--online")["cost_usd"] == "0.0123"


@pytest.mark.parametrize(
    ("name", "cap", "trigger"),
    [
        ("claude-haiku-5-5", None, 75_000),
        ("claude-haiku-5-5", 300_000, 300_000),
        ("claude-sonnet-5-5", None, 500_000),
    ],
)
def test_a_chat_compacts_before_its_tokens_grow_dearer(cli, chat, name, cap, trigger):
    hire(model=name, limits={"compactAtTokens": cap})

    assert cli("conversation", "show", chat("Hi")["conversation"])["compact_at_tokens"] == trigger


def test_a_prompt_that_cannot_fit_is_said_to_be_too_large_and_is_not_sent(
    cli, chat, member, provider, tmp_path
):
    cli(
        "import",
        "--skills",
        write_files(tmp_path / "s", {"big/SKILL.md": skill_text("big", "Words. " * 150_000)}),
        "--write",
    )
    hire(model="claude-haiku-4-5", skills=["big"])

    said = [
        cli(*RUN)["too_large"],
        cli.run(*RUN).out.splitlines()[-1],
        cli.refusal(*RUN, "--online"),
        chat.dry_run("Hi")["too_large"],
        chat.refusal("Hi"),
        member.post("/employees/ana/dry-run/", {"goal": "Go"}).text,
    ]

    assert ["too large" in one and "200,000" in one for one in said] == [True] * 6
    assert provider.requests == []
    hire(skills=["big"])
    assert cli(*RUN)["too_large"] is None


def test_the_providers_own_list_gives_windows_efforts_and_what_is_retired(cli, admin, provider, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY")
    effort = {"supported": True, "low": {"supported": True}, "high": {"supported": False}}
    provider.models = [
        {
            "id": "claude-next",
            "max_input_tokens": 500_000,
            "max_tokens": 9000,
            "capabilities": {"effort": effort},
        },
        {"id": (opus := suggest_model("opus")), "lifecycle": "retired"},
    ]
    assert opus in priced_models()

    listed = {one["name"]: one for one in cli("model", "list", "--online")}
    hire(model="claude-next")

    assert [listed["claude-next"][key] for key in ("window", "efforts", "priced")] == [
        500_000,
        ["low"],
        False,
    ]
    assert listed["claude-haiku-5-5"]["input"] == "0.1"
    assert opus not in listed
    assert cli(*RUN)["request"]["max_tokens"] == 9000
    assert "500,000" in admin.get("/spend/models/").text


def test_a_small_local_window_bounds_the_reply_and_the_chat(cli, chat, provider):
    provider.models = [{"id": "qwen3:8b", "max_model_len": 8192}]
    cli("model", "list", "--online")
    provider.models = [{"id": "qwen3:8b", "max_model_len": "many"}]
    assert "could not be read" in cli.run("model", "list", "--online").err
    hire(model=MODELS["local"])

    assert cli("conversation", "show", chat("Hi")["conversation"])["compact_at_tokens"] == 6144
    assert provider.requests[0]["max_tokens"] == 2048


def test_suggestions_are_the_newest_of_each_line():
    suggested = [name for name in priced_models() if name.startswith("claude")]

    assert len({name.split("-")[1] for name in suggested}) == len(suggested)
    assert max(name for name in suggested if "sonnet" in name) >= "claude-sonnet-5-6"


def test_an_auth_token_serves_as_the_key(cli, provider, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-token")
    hire()
    provider.will(Reply(status=401, error="a-token is wrong"))

    assert "a-token" not in cli.refusal(*RUN, "--online")
    assert provider.secrets == {"Bearer a-token"}
