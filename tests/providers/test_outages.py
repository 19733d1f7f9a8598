import json
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from employees.schedules.services import tick
from foundation.gateway import retries
from foundation.gateway.models import Call
from foundation.jobs import services
from foundation.jobs.models import Job
from foundation.jobs.runner import carry_out
from operations.sweeper import sweep
from tests.providers.conftest import MODELS
from tests.support.factories import MODEL, claude_lines, hire, remember, write_files
from tests.support.installation import wait_for
from tests.support.provider import Reply
from tests.support.threads import in_background

RUN = ("employee", "run", "ana", "--goal", "Go", "--online")
LATER = Reply(status=429, headers={"retry-after": "900"})


@pytest.fixture
def skip_ahead(monkeypatch):
    """The wall clock jumps, and no other does, as when a machine wakes from sleep."""

    def skip(**amount):
        now = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(**amount))

    return skip


@pytest.fixture
def distillation(cli, api, tmp_path):
    files = {f"{n}.jsonl": claude_lines(f"We chose plan {n} for good.", session=f"s{n}") for n in range(3)}
    cli("import", write_files(tmp_path / "h", files), "--write")
    body = {"agent": "team", "model": MODEL}
    digest = api.send("POST", "/distillations/dry-run", body).json()["digest"]
    return api.send("POST", "/distillations", body | {"digest": digest}).json()["id"]


def claim(number):
    said = f"We chose plan {number} for good."
    return json.dumps({"records": [{"kind": "decision", "text": said, "quote": said}]})


def test_a_distillation_gives_its_worker_back_for_as_long_as_the_provider_asks(
    distillation, api, member, provider, skip_ahead, monkeypatch
):
    woken = []
    monkeypatch.setattr(services, "wake_job", woken.append)
    provider.will(claim(0), LATER, claim(1), claim(2))

    carry_out(distillation)
    skip_ahead(seconds=890)
    sweep()
    carry_out(distillation)  # A stray message.

    job = api.read(f"/jobs/{distillation}")
    assert job["state"] == "queued"
    assert bool(job["retry_at"]) is True
    assert len(provider.requests) == 2
    assert woken == []
    assert "It is on hold until" in member.get(f"/jobs/{distillation}/").text
    skip_ahead(seconds=11)
    sweep()
    carry_out(woken.pop().pk)
    result = api.read(f"/jobs/{distillation}")["result"]
    assert [result[key] for key in ("sent", "new", "kept", "remaining")] == [3, 3, 3, 0]
    assert Job.objects.get().attempts == 1


def test_background_work_backs_off_for_six_hours_and_then_says_so(distillation, provider, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_SECONDS", 10)
    provider.default, waits = lambda request: Reply(status=529), []

    carry_out(distillation)
    while (job := Job.objects.get()).is_open:
        waits.append(wait := job.not_before - timezone.now())
        Call.objects.update(created_at=F("created_at") - wait)
        Job.objects.update(not_before=None)
        carry_out(distillation)

    assert waits[:6] == sorted(waits[:6])
    assert max(waits) <= timedelta(minutes=10)
    assert timedelta(hours=5.5) < sum(waits, timedelta()) < timedelta(hours=6)
    assert job.state == "stopped"
    assert "in 6 hours. Nothing was billed" in job.error


def test_a_schedule_that_waited_checks_its_records_again(cli, api, provider, skip_ahead):
    remember("The vault is blue.", id="a")
    hire(stores=["semantic"], schedule=[{"cron": "0 9 1 1 *", "goal": "Vault?", "online": True}])
    provider.will(LATER)
    carry_out(job := api.send("POST", f"/schedules/{cli('schedule', 'list')[0]['id']}/runs").json()["id"])
    cli("memory", "retract", "a", "--agent", "ana", "--reason", "Wrong")
    skip_ahead(hours=1)

    carry_out(job)

    assert "was withdrawn" in Job.objects.get().error
    assert len(provider.requests) == 1


def test_a_chat_gives_up_sooner_and_says_when_to_come_back(chat, provider):
    hire()
    provider.will(LATER)
    assert "Nothing was billed. Try again in 15 minutes, as the provider asks." in chat.refusal("Hi")

    provider.default = lambda request: Reply(status=529)
    assert "It was tried" in chat.refusal("Hi")


@pytest.mark.parametrize(
    ("name", "code"), [("anthropic", "enforced_spend_limit_reached"), ("openai", "insufficient_quota")]
)
def test_a_spend_limit_is_not_busy(cli, provider, name, code):
    hire(model=MODELS[name])
    provider.will(Reply(status=429, code=code))

    refusal = cli.refusal(*RUN)

    assert "spend limit" in refusal
    assert "busy" not in refusal
    assert len(provider.requests) == 1


def test_a_live_job_outlasts_the_machines_sleep(api, provider, skip_ahead):
    hire()
    provider.will(Reply(gate=(gate := provider.gate())))
    job = api.send("POST", "/employees/ana/chat", {"message": "Hi"}).json()["id"]
    with in_background(carry_out, job):
        wait_for(lambda: Job.objects.get().output)
        skip_ahead(hours=8)
        sweep()
        gate.set()

    assert Job.objects.get().state == "done"
    assert Job.objects.get().attempts == 1
    assert Call.objects.get().state == "settled"


def test_sleep_does_not_use_up_the_patience(distillation, provider, skip_ahead):
    provider.will(LATER, Reply(status=529), claim(0), claim(1), claim(2))
    carry_out(distillation)
    skip_ahead(hours=8)

    carry_out(distillation)

    assert Job.objects.get().state == "done"
    assert Job.objects.get().result["new"] == 3


def test_a_waiting_distillation_sends_what_it_showed_though_the_model_list_changes(
    distillation, cli, provider, skip_ahead
):
    provider.will(claim(0), LATER, claim(1), claim(2))
    carry_out(distillation)
    provider.models = [{"id": MODEL, "max_tokens": 9000}]
    cli("model", "list", "--online")
    skip_ahead(hours=1)

    carry_out(distillation)

    assert Job.objects.get().result["new"] == 3
    assert Job.objects.get().result["remaining"] == 0


@pytest.mark.parametrize("change", ["paused", "offline", "removed"])
def test_a_waiting_schedule_that_is_no_longer_wanted_spends_nothing(cli, provider, skip_ahead, change):
    schedule = {"cron": "*/5 * * * *", "goal": "Go", "online": True}
    hire(schedule=[schedule])
    provider.will(LATER)
    skip_ahead(minutes=5)
    tick()
    carry_out(Job.objects.get().pk)
    if change == "paused":
        cli("schedule", "pause", cli("schedule", "list")[0]["id"])
    else:
        hire(schedule=[schedule | {"online": False}] if change == "offline" else [])
    skip_ahead(hours=1)

    carry_out(Job.objects.get().pk)

    assert Job.objects.get().state == "failed"
    assert len(provider.requests) == 1
