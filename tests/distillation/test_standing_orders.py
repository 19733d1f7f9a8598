import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from distillation import pool
from distillation.models import Batch, StandingOrder
from foundation.accounts.models import User
from foundation.gateway.models import Call
from operations.sweeper import sweep
from tests.distillation.test_distillation import honest
from tests.support.factories import MODEL, claude_lines, write_files
from tests.support.installation import wait_for
from tests.support.provider import Reply

AUTO = ("distill", "auto", "--agent", "team")


@pytest.fixture
def arrive(cli, tmp_path, provider):
    provider.default = honest

    def load(*names, run=cli, **options):
        files = {
            f"{name}.jsonl": claude_lines(f"We chose plan {name} for good.", session=name, **options)
            for name in names
        }
        run("import", write_files(tmp_path / "h", files), "--write")

    return load


@pytest.fixture
def tick(work):
    return lambda: [(sweep(), work()) for _ in range(3)]


def test_a_real_worker_distils_quiet_sessions_as_they_arrive(installation, arrive, provider):
    installation(*AUTO, "--model", MODEL, "--monthly-usd", "1")
    installation.serve()
    arrive("live", run=installation, start=timezone.now() - timedelta(minutes=5))
    arrive("quiet", run=installation)

    wait_for(lambda: installation.execute("SELECT 1 FROM memory_record WHERE origin = 'distilled'"))

    assert [one["session"] for one in installation("review", "list")] == ["quiet"]


def test_it_stops_at_its_cap_says_so_and_goes_on_when_that_is_raised(cli, arrive, provider, member, tick):
    arrive("a")
    ceiling = cli("session", "distill", "--agent", "team", "--model", MODEL)["max_cost_usd"]
    arrive("b", "c")
    cli(*AUTO, "--model", MODEL, "--monthly-usd", ceiling)

    tick()

    assert len(provider.requests) == 1
    assert "monthly cap" in cli(*AUTO)["stopped"]
    assert "monthly cap" in member.get("/").text
    cli(*AUTO, "--off")
    cli(*AUTO, "--model", MODEL, "--monthly-usd", ceiling)
    tick()
    assert len(provider.requests) == 1
    member.post("/distill/orders/", {"agent": "team", "model": MODEL, "monthly_usd": "1"})
    tick()
    assert len(provider.requests) == 3
    assert len(cli("review", "list")) == 3
    assert cli(*AUTO)["stopped"] is None


def test_a_useless_reply_is_paid_for_once_and_an_order_that_is_off_sends_nothing(cli, arrive, provider, tick):
    arrive("a")
    provider.will("Not JSON")
    cli(*AUTO, "--model", MODEL, "--monthly-usd", "1")
    tick()
    assert len(provider.requests) == 1
    assert len(cli("job", "list")) == 1

    arrive("b")
    sweep()
    cli(*AUTO, "--off")
    tick()
    assert len(provider.requests) == 1


def test_it_stops_when_its_person_may_no_longer_spend(cli, api, arrive, provider, tick):
    api.send("PUT", "/distillations/orders", {"agent": "team", "model": MODEL, "monthly_usd": "1"})
    User.objects.filter(name="mel").update(role="viewer")
    arrive("a")

    tick()

    assert provider.requests == []
    assert "may no longer" in cli(*AUTO)["stopped"]


def test_several_requests_go_at_once_and_fewer_once_the_provider_is_busy(cli, arrive, provider, monkeypatch):
    monkeypatch.setattr(pool, "GAP_SECONDS", 0.01)
    arrive(*"abcde")
    together = threading.Barrier(pool.MAX_AT_ONCE, timeout=30)
    provider.will(Reply('{"records": []}'))
    provider.default = lambda request: (together.wait(), honest(request))[1]

    result = cli("session", "distill", "--agent", "team", "--model", MODEL, "--online", "--write")

    assert result["sent"] == 5
    assert result["new"] == 4
    assert together.broken is False

    arrive(*"fghijk")
    provider.default = honest
    provider.will(*[Reply(status=429)] * 3)
    result = cli("session", "distill", "--agent", "team", "--model", MODEL, "--online", "--write")
    assert result["sent"] == 6
    assert Call.objects.filter(state="settled").count() == 11


def test_it_leaves_what_an_agent_has_taken_until_that_is_overdue(cli, arrive, provider, tick):
    arrive("a")
    cli("distill", "next", "--agent", "team")
    cli(*AUTO, "--model", MODEL, "--monthly-usd", "1")
    tick()
    assert provider.requests == []

    Batch.objects.update(handed_out_at=timezone.now() - timedelta(hours=1))
    tick()
    assert len(cli("review", "list")) == 1


def test_a_useless_reply_that_is_handed_out_again_leaves_no_words_in_the_ledger(cli, arrive, provider):
    arrive("a")
    provider.will("It says quokkazebra")
    cli("session", "distill", "--agent", "team", "--model", MODEL, "--online")

    assert cli("distill", "next", "--agent", "team")["id"]
    assert "quokkazebra" not in str(Call.objects.get().response)


def refuse(word, status=400):
    """Replies of a provider whose filter turns away the requests that hold a word."""
    return lambda request: Reply(status=status, error="Filtered") if word in str(request) else honest(request)


@pytest.mark.parametrize("status", [400, 413])
def test_a_refused_session_is_named_and_holds_up_no_other(cli, arrive, provider, member, api, tick, status):
    arrive("old", "older", start=timezone.now() - timedelta(days=3))
    arrive("quokka", start=timezone.now() - timedelta(days=1))
    provider.default = refuse("quokka", status)
    cli(*AUTO, "--model", MODEL, "--monthly-usd", "1")

    tick()

    assert {one["session"] for one in cli("review", "list")} == {"old", "older"}
    assert len(provider.requests) == 3
    assert cli(*AUTO)["stopped"] is None
    assert [one["session"] for one in api.read("/distillations/orders")["items"][0]["refused"]] == ["quokka"]
    assert "left out the session quokka" in cli.run(*AUTO).out
    assert "Filtered" in member.get("/distill/orders/").text
    assert "quokka" in member.get("/").text


def test_a_refused_session_is_offered_again_each_day_and_reported_once(cli, arrive, provider, tick):
    arrive("quokka")
    provider.default = refuse("quokka")
    cli(*AUTO, "--model", MODEL, "--monthly-usd", "1")
    tick()

    Call.objects.update(created_at=timezone.now() - timedelta(hours=25))
    tick()
    assert len(provider.requests) == 2
    assert [job["state"] for job in cli("job", "list")] == ["done", "stopped"]

    provider.default = honest
    Call.objects.update(created_at=timezone.now() - timedelta(hours=25))
    tick()
    assert len(cli("review", "list")) == 1
    assert cli(*AUTO)["refused"] == []


def test_a_wrong_key_stops_the_order_and_is_blamed_on_no_session(cli, arrive, provider, tick):
    arrive("a", "b")
    provider.default = refuse("plan", 401)
    cli(*AUTO, "--model", MODEL, "--monthly-usd", "1")

    tick()

    assert len(provider.requests) == 1
    assert "401" in cli(*AUTO)["stopped"]
    assert cli(*AUTO)["refused"] == []


def test_many_refusals_in_a_row_pause_the_order_and_it_then_goes_past_them(cli, arrive, provider, tick):
    arrive("old", start=timezone.now() - timedelta(days=3))
    arrive(*(f"quokka{number}" for number in range(15)), start=timezone.now() - timedelta(days=1))
    provider.default = refuse("quokka")
    cli(*AUTO, "--model", MODEL, "--monthly-usd", "1")
    tick()
    assert "10 sessions in a row" in cli(*AUTO)["stopped"]

    StandingOrder.objects.update(stopped_until=timezone.now())
    tick()

    assert [one["session"] for one in cli("review", "list")] == ["old"]
    assert len(cli(*AUTO)["refused"]) == 15

    Call.objects.update(created_at=timezone.now() - timedelta(hours=25))
    tick()
    assert cli(*AUTO)["stopped"] is None


def test_a_distillation_by_hand_also_goes_past_a_refused_session(cli, arrive, provider):
    arrive("a", "quokka", "z")
    provider.default = refuse("quokka")

    done = cli.run("session", "distill", "--agent", "team", "--model", MODEL, "--online", "--write")

    assert done.status == 1
    assert "quokka" in done.err
    assert {one["session"] for one in cli("review", "list")} == {"a", "z"}
