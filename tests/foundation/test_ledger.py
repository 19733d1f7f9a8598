"""What a call is charged when the provider didn't say, and how that is put right."""

import pytest
from django.db import OperationalError

from foundation.gateway import ledger
from foundation.gateway.models import Call
from tests.support.factories import hire
from tests.support.pages import button
from tests.support.provider import Reply

RUN = ("employee", "run", "ana", "--goal", "Go", "--online")


@pytest.fixture
def call(cli, provider):
    hire()
    provider.will(Reply(status=500))
    cli.refusal(*RUN)
    return Call.objects.get()


def totals(cli):
    spend = cli("spend")
    return spend["spent_usd"], spend["estimated_usd"], spend["reserved_usd"]


def test_a_billed_call_takes_its_true_amount(cli, admin, call):
    billed = button(admin.get("/spend/"), "It was billed")

    billed.press(usd="0.02")

    assert totals(cli) == ("0.02", "0", "0")
    assert "needs no decision" in billed.press(usd="0.03").text  # From a colleague's older page, say.
    assert totals(cli) == ("0.02", "0", "0")


@pytest.mark.parametrize("way", ["command", "api", "page"])
def test_an_estimate_is_marked_and_corrected_by_a_new_entry(cli, admin, api_as, call, way):
    ceiling = cli("spend", "resolve", call.pk, "--billed")["cost_usd"]
    assert totals(cli) == (ceiling, ceiling, "0")
    assert "is estimated" in admin.get("/spend/").text
    assert ">estimate<" in admin.get("/runs/").text

    for usd in ("0.03", "0.02"):
        if way == "command":
            cli("spend", "resolve", call.pk, "--billed", "--usd", usd)
        elif way == "api":
            api_as("admin").send("POST", f"/calls/{call.pk}/resolve", {"billed": True, "usd": usd})
        else:
            button(admin.get(f"/spend/calls/{call.pk}/correct/"), "Add the correction").press(usd=usd)

    entries = cli("spend", "calls")
    assert totals(cli) == ("0.02", "0", "0")
    assert [(one["corrects"], one["estimated"]) for one in entries] == [(call.pk, False)] * 2 + [(None, True)]
    assert entries[0]["cost_usd"] == "-0.01"
    assert entries[2]["cost_usd"] == ceiling
    assert cli("spend")["by_employee"] == [{"name": "ana", "cost_usd": "0.02", "calls": 1}]
    assert cli("employee", "runs", "ana")[0].items() >= {"cost_usd": "0.02", "estimated_usd": "0"}.items()
    assert "already" in cli.refusal("spend", "resolve", call.pk, "--billed", "--usd", "0.02")


def test_a_correction_counts_against_the_month_of_its_call(cli, call):
    Call.objects.update(created_at="2026-01-15T00:00Z")
    cli("spend", "resolve", call.pk, "--billed")

    cli("spend", "resolve", call.pk, "--billed", "--usd", 0)

    assert cli("spend")["remaining_usd"] == "25"
    assert cli("spend", "--month", "2026-01")["spent_usd"] == "0"


@pytest.mark.parametrize(
    "flags", [("--billed", "--usd", "-1"), ("--billed", "--usd", "lots"), ("--not-billed", "--usd", "1")]
)
def test_a_senseless_amount_is_refused(cli, call, flags):
    assert cli.refusal("spend", "resolve", call.pk, *flags)
    assert len(cli("spend")["unresolved"]) == 1


def test_a_price_applies_in_any_letter_case_and_an_unknown_name_is_doubted(cli):
    hire(model="claude-haiku-5-5")

    assert cli("price", "set", "Claude-Haiku-5-5", "--input", 1, "--output", 1)["warning"] is None
    cli("price", "set", "CLAUDE-haiku-5-5", "--input", 0, "--output", 0)

    assert cli(*RUN[:-1])["max_cost_usd"] == "0"
    assert len(cli("price", "list")) == 1
    assert (
        "Did you mean 'claude-haiku-5-5'"
        in cli("price", "set", "claude-haiku-5.5", "--input", 1, "--output", 1)["warning"]
    )


def test_a_paid_reply_outlasts_a_database_that_is_busy(cli, provider, monkeypatch):
    hire()
    failures, settle = [OperationalError("database is locked")], ledger.settle

    def settle_at_last(*arguments):
        if failures:
            raise failures.pop()
        return settle(*arguments)

    monkeypatch.setattr(ledger, "settle", settle_at_last)

    assert cli(*RUN)["response"] == "Done."
    assert failures == []
    assert len(provider.requests) == 1


@pytest.mark.parametrize("field", ["input", "output", "cache_read", "cache_write"])
def test_a_price_for_one_token_is_refused_with_the_price_for_a_million(cli, admin, api_as, field):
    price = {"input": "0.15", "output": "0.6", field: "0.00000015"}
    flags = [word for name, usd in price.items() for word in (f"--{name.replace('_', '-')}", usd)]

    refusals = [
        cli.refusal("price", "set", "local", *flags),
        admin.post("/spend/prices/", {"model": "local", **price}).text,
        api_as("admin").send("PUT", "/prices", {"model": "local", **price}).text,
    ]

    for refusal in refusals:
        assert "per million tokens, which would be 0.15," in refusal
    assert cli("price", "list") == []
