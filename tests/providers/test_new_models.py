"""A model that is newer than the release."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from foundation.gateway.models import PriceList
from tests.providers.conftest import MODELS
from tests.support.factories import hire

RUN = ("employee", "run", "ana", "--goal", "Go")
NEW = "claude-saga-9"


def entry(name, **prices):
    return {"id": name, "match": {"equals": name}, "context_window": 300_000, "prices": prices}


ENTRIES = [
    entry(NEW, input_mtok=10, output_mtok=50),
    entry("claude-haiku-4-5", input_mtok=7, output_mtok=7),
    entry("claude-unpriced"),
    entry("claude-negative", input_mtok=-1, output_mtok=1),
    {"id": "claude-unreadable"},
]
LIST = json.dumps({"units": {}, "providers": [{"id": "anthropic", "models": ENTRIES}, {"id": "other"}]})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_prices_a_new_model_and_the_others_keep_their_prices(cli, tmp_path, encoding):
    hire(model=NEW)
    assert "alembic price update" in cli.refusal(*RUN, "--online")
    (tmp_path / "prices.json").write_text(LIST, encoding)

    assert cli("price", "update", tmp_path / "prices.json") == {"models": 2, "new": [NEW], "skipped": 3}

    listed = {one["name"]: one for one in cli("model", "list")}
    assert cli(*RUN, "--online")["cost_usd"] == "0.002"
    assert (listed[NEW]["window"], listed[NEW]["efforts"][-1]) == (300_000, "max")
    assert listed["claude-haiku-5-5"]["input"] == "0.1"


def test_an_upgrade_of_the_library_wins_over_an_earlier_update(cli, admin):
    hire(model="claude-haiku-4-5")
    admin.post("/spend/prices/update/", {"file": SimpleUploadedFile("prices.json", LIST.encode())})
    assert cli(*RUN, "--online")["cost_usd"] == "0.00084"
    assert "last updated them" in admin.get("/spend/prices/").text

    PriceList.objects.update(library="0.1", set_at="2026-01-01T00:00Z")

    assert cli(*RUN, "--online")["cost_usd"] == "0.0002"


def test_the_list_is_fetched_only_when_asked_and_a_failure_keeps_the_last(
    cli, provider, monkeypatch, tmp_path
):
    provider.price_list = json.loads(LIST)["providers"]
    monkeypatch.setenv("ALEMBIC_PRICES_URL", f"{provider.url}/prices")
    assert "--online" in cli.refusal("price", "update")
    assert cli("price", "update", "--online")["new"] == [NEW]

    provider.price_list = None
    assert "(404)" in cli.refusal("price", "update", "--online")
    for text in ("", "<html>", "7", '{"providers": [{"id": []}]}'):
        (tmp_path / "bad.json").write_text(text)
        assert cli.refusal("price", "update", tmp_path / "bad.json")

    assert NEW in [one["name"] for one in cli("model", "list")]


def test_limits_that_are_set_win_over_the_providers_list_until_they_are_cleared(cli, admin, provider):
    name = MODELS["local"]
    hire(model=name)
    provider.models = [{"id": "qwen3:8b", "max_model_len": 32_000}]
    admin.post("/spend/models/", {"model": name, "window": 8000, "efforts": "none"})
    admin.post("/spend/models/refresh/")

    assert cli(*RUN)["request"]["max_tokens"] == 2000
    assert cli("model", "set", name, "--efforts", "Low, high")["efforts"] == ["low", "high"]
    assert [cli("model", "set", name)[key] for key in ("window", "efforts")] == [32_000, None]
    assert "'low'" in cli.refusal("model", "set", name, "--efforts", "huge")
