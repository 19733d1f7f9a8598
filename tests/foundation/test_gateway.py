import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.utils import timezone

from employees import runs
from employees.dryrun import dry_run
from foundation.accounts.actors import COMMAND_LINE
from foundation.gateway.models import Call
from foundation.jobs.models import Job
from foundation.jobs.runner import carry_out
from memory.models import Record
from operations.sweeper import sweep
from tests.support.factories import hire
from tests.support.installation import wait_for
from tests.support.provider import Reply

ONLINE = ("employee", "run", "ana", "--goal", "Go", "--online")


def queue_turn(employee):
    preview = dry_run(employee, "Go", COMMAND_LINE)
    return runs.start_run(actor=COMMAND_LINE, preview=preview, digest=preview.digest).job


def test_the_ledger_row_is_committed_before_the_call_is_sent(cli, provider):
    hire()
    seen = []

    def look(request):
        seen.extend(Call.objects.values_list("state", "charged_usd"))  # From another thread's connection.
        connection.close()
        return Reply()

    provider.default = look

    ran = cli(*ONLINE)

    assert seen == [("reserved", Decimal(ran["max_cost_usd"]))]


@pytest.mark.parametrize(
    ("extra", "cost"),
    [
        ({}, "0.017"),
        ({"cache_creation": {"ephemeral_1h_input_tokens": 2000, "ephemeral_5m_input_tokens": 2000}}, "0.02"),
    ],
)
def test_a_call_is_settled_from_reported_usage_with_cache_reads_and_writes_apart(cli, provider, extra, cost):
    hire()
    usage = {
        "input_tokens": 1000,
        "output_tokens": 200,
        "cache_read_input_tokens": 30_000,
        "cache_creation_input_tokens": 4000,
    }
    provider.will(Reply(usage=usage | extra))

    ran = cli(*ONLINE)

    assert ran["usage"] == usage
    assert ran["cost_usd"] == cost
    assert cli("spend").items() >= {"spent_usd": cost, "reserved_usd": "0"}.items()


def test_a_reply_with_no_usage_is_charged_its_worst_case(cli, provider):
    hire()
    provider.will(Reply(usage={}))

    ran = cli(*ONLINE)

    assert ran["cost_usd"] == ran["max_cost_usd"]


def test_an_unpriced_model_is_refused_until_an_admin_sets_a_price(cli, member, admin, provider):
    hire(model="local.gguf")
    price = {"model": "local.gguf", "input": 0, "output": 0}

    assert member.post("/spend/prices/", price).status_code == 403
    assert "no known price" in cli.refusal(*ONLINE)
    assert provider.requests == []
    admin.post("/spend/prices/", price)
    assert cli(*ONLINE)["cost_usd"] == "0"


@pytest.mark.parametrize("cap", ["monthly", "own"])
def test_calls_made_at_once_cannot_overshoot_a_cap(cli, provider, settings, cap):
    worst = dry_run(hire(), "Go", COMMAND_LINE).max_cost_usd
    budget = round(worst * Decimal("3.5"), 6)
    employee = hire(limits={"monthlyBudgetUsd": budget} if cap == "own" else {})
    settings.MONTHLY_BUDGET_USD = budget if cap == "monthly" else Decimal(25)
    gate = provider.gate()
    provider.default = lambda request: Reply(gate=gate)
    jobs = [queue_turn(employee) for _ in range(8)]

    with ThreadPoolExecutor(8) as pool:
        for job in jobs:
            pool.submit(lambda job=job: (carry_out(job.pk), connection.close()))
        try:
            wait_for(lambda: Job.objects.filter(state="failed").count() + len(provider.requests) == 8)
            assert "monthly budget" in cli.refusal(*ONLINE)
        finally:
            gate.set()

    assert len(provider.requests) == Call.objects.count() == 3


def test_last_months_spending_does_not_count(cli, provider, settings):
    hire()
    settings.MONTHLY_BUDGET_USD = Decimal(cli(*ONLINE)["max_cost_usd"])
    assert "ALEMBIC_MONTHLY_BUDGET_USD" in cli.refusal(*ONLINE)

    Call.objects.update(created_at=timezone.now() - timedelta(days=32))

    assert cli(*ONLINE)["response"] == "Done."


def test_what_was_certainly_not_billed_is_retried(cli, provider):
    hire()
    provider.will(Reply(status=429), Reply(status=529), "At last.")

    assert cli(*ONLINE)["response"] == "At last."
    assert [call["state"] for call in cli("spend", "calls")] == ["settled", "released", "released"]


@pytest.mark.parametrize(("status", "is_repeated"), [(400, False), (401, False), (402, False), (429, True)])
def test_a_rejected_call_costs_nothing(cli, provider, status, is_repeated):
    hire()
    provider.default = lambda request: Reply(status=status)

    assert "Nothing was billed" in cli.refusal(*ONLINE)
    assert (len(provider.requests) > 1) == is_repeated
    assert cli("spend")["remaining_usd"] == "25"


def test_a_provider_that_cannot_be_reached_costs_nothing(cli, provider, monkeypatch):
    hire()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")

        assert "could not be reached" in cli.refusal(*ONLINE)
    assert cli("spend")["remaining_usd"] == "25"


@pytest.mark.parametrize(
    "reply", [Reply(status=500), *(Reply(fault=f) for f in ("drop", "cut", "end", "error"))], ids=repr
)
def test_a_call_that_may_have_been_billed_keeps_its_reservation_and_is_not_repeated(
    cli, provider, work, reply
):
    hire(stores=["episodic"])
    provider.will(reply)

    assert "may have been billed" in cli.refusal(*ONLINE)
    sweep()
    work()

    spend = cli("spend")
    assert len(provider.requests) == 1
    assert Job.objects.get().state == "waiting"
    assert Record.objects.count() == 0
    assert spend["reserved_usd"] == spend["unresolved"][0]["reserved_usd"] != "0"


@pytest.mark.parametrize("billed", ["yes", "no"])
def test_an_admin_resolves_such_a_call(cli, admin, member, provider, billed):
    hire()
    provider.will(Reply(status=500))
    cli.refusal(*ONLINE)
    call = Call.objects.get()
    assert "may have been billed" in member.get("/").text

    assert member.post(f"/spend/calls/{call.pk}/resolve/", {"billed": billed}).status_code == 403
    admin.post(f"/spend/calls/{call.pk}/resolve/", {"billed": billed})

    spend = cli("spend")
    assert spend["reserved_usd"] == "0"
    assert spend["unresolved"] == []
    assert Decimal(spend["spent_usd"]) == (call.reserved_usd if billed == "yes" else 0)


def test_a_job_that_is_run_again_reuses_its_stored_reply(provider, work):
    job = queue_turn(hire(stores=["episodic"]))
    work()
    Job.objects.update(state="running", lease_until=timezone.now())  # As if its worker died at the last step.

    sweep()
    work()
    carry_out(job.pk)  # A repeated message.

    assert Job.objects.get().state == "done"
    assert Job.objects.get().attempts == 2
    assert len(provider.requests) == 1
    assert Record.objects.count() == 1


def test_the_spend_page_charts_by_day_employee_and_purpose(cli, viewer, provider):
    for name, tokens in (("ana", 10_000), ("bob", 40_000)):
        hire(name)
        provider.will(Reply(usage={"input_tokens": 0, "output_tokens": tokens}))
        cli("employee", "run", name, "--goal", "Go", "--online")

    page = viewer.get("/spend/")

    assert [(bar["name"], bar["percent"]) for bar in page.context["breakdowns"]["employee"]] == [
        ("bob", "100.0"),
        ("ana", "25.0"),
    ]
    assert [(bar["name"], bar["cost_usd"]) for bar in page.context["breakdowns"]["purpose"]] == [
        ("turn", "0.5")
    ]
    assert f"{timezone.now():%Y-%m-%d}: $0.50, 2 calls" in page.text
