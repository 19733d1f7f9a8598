from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice

import pytest
from django.db import connection
from django.utils import timezone

from employees.core import cron
from employees.models import Employee, Firing, Schedule
from employees.schedules.services import tick
from foundation.accounts.models import User
from foundation.jobs.models import Job
from foundation.jobs.results import read_result
from tests.employees.test_definitions import FORM
from tests.support.factories import MODEL, employee_file, hire, remember, upload, write_files
from tests.support.installation import wait_for
from tests.support.pages import button
from tests.support.provider import Reply

HOURLY = {"cron": "0 * * * *", "goal": "Report."}
ONLINE = HOURLY | {"online": True}


def make_due(**ago):
    Schedule.objects.exclude(next_at=None).update(next_at=timezone.now() - timedelta(**ago))


@pytest.fixture
def fire(work):
    def fire(**ago):
        make_due(**ago)
        tick()
        return work()

    return fire


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("0 9 * * *", "03-27T12:00", ["03-28T09:00", "03-29T08:00"]),
        ("30 1 * * *", "03-28T12:00", ["03-29T01:00", "03-30T00:30"]),  # 01:30 doesn't exist on the 29th.
        ("30 1 * * *", "10-24T12:00", ["10-25T00:30", "10-26T01:30"]),  # It comes twice on the 25th.
        ("30 1 * * *", "10-25T01:10", ["10-26T01:30", "10-27T01:30"]),
        ("0 * * * *", "10-24T23:30", ["10-25T00:00", "10-25T01:00"]),
    ],
)
def test_times_follow_the_zone_through_daylight_saving(expression, after, expected):
    times = cron.times_after(expression, "Europe/Lisbon", datetime.fromisoformat(f"2026-{after}Z"))

    assert [f"{time:%m-%dT%H:%M}" for time in islice(times, 2)] == expected


@pytest.mark.parametrize(
    ("expression", "most"), [("0 9 * * 1", 5), ("0 9 * * 1-5", 23), ("* * * * *", 44_640), ("0 0 29 2 *", 1)]
)
def test_the_busiest_month(expression, most):
    assert cron.most_in_a_month(expression, "UTC") == most


def test_a_schedule_is_a_dry_run_unless_it_says_online(fire, provider, member, cli):
    hire(stores=["episodic"], schedule=[HOURLY])
    tick()
    assert not Firing.objects.exists()
    job = fire()
    assert provider.requests == []
    assert "This was a dry run" in member.get(f"/jobs/{job.pk}/").text

    hire(stores=["episodic"], schedule=[ONLINE])
    preview = cli("employee", "run", "ana", "--goal", "Report.")

    assert read_result(fire())["recorded"] is True
    assert provider.requests == [preview["request"]]
    assert [run["cost_usd"] for run in cli("schedule", "runs", Schedule.objects.get().pk)] == ["0.0004", "0"]


def test_a_due_time_fires_once_with_many_schedulers_and_downtime_gives_one_catch_up():
    hire(schedule=[HOURLY])
    make_due(days=9)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (tick(), connection.close()), range(8)))

    assert Firing.objects.count() == 1
    assert Schedule.objects.get().next_at > timezone.now()


def test_runs_never_overlap(api, work):
    hire(schedule=[HOURLY])
    route = f"/schedules/{Schedule.objects.get().pk}/runs"
    assert [api.send("POST", route).status_code for _ in range(2)] == [202, 409]

    make_due()
    tick()
    work()

    assert [run["state"] for run in api.read(route)["items"]] == ["skipped", "done"]


def test_repeated_failures_pause_it_and_the_home_page_says_so(fire, provider, member, viewer):
    hire(schedule=[ONLINE])
    provider.will(Reply(status=400), "Fine.", Reply(status=400), Reply(status=500), Reply(status=400))
    for _ in range(7):
        fire()
    assert len(provider.requests) == 5
    assert "It failed 3 times in a row" in member.get("/").text
    resume = f"/schedules/{Schedule.objects.get().pk}/resume/"

    assert viewer.post(resume).status_code == 403
    member.post(resume)

    assert fire().state == "done"
    assert "is paused" not in member.get("/").text


def test_a_spent_budget_pauses_it_at_once(fire, provider, member):
    hire(schedule=[ONLINE], limits={"monthlyBudgetUsd": 0})

    fire()
    fire()

    assert Firing.objects.count() == 1
    assert provider.requests == []
    assert "Its budget is spent" in member.get("/").text


@pytest.mark.parametrize("how", ["paused", "archived", "removed"])
def test_it_stops_firing(cli, fire, how):
    hire(schedule=[HOURLY])
    if how == "paused":
        cli("schedule", "pause", Schedule.objects.get().pk)
        hire(schedule=[HOURLY | {"goal": "An edit keeps the pause."}])
    else:
        cli("employee", "archive", "ana") if how == "archived" else hire()

    assert fire() is None


def test_a_pause_stays_with_its_entry_when_others_go_or_its_time_changes(cli):
    hire(schedule=[HOURLY | {"goal": goal} for goal in "abc"])
    cli("schedule", "pause", Schedule.objects.get(goal="c").pk)

    hire(schedule=[HOURLY | {"goal": "b"}, {"goal": "c", "cron": "5 * * * *"}])

    assert [(one["goal"], bool(one["paused"])) for one in cli("schedule", "list")] == [
        ("b", False),
        ("c", True),
    ]


def test_switching_online_shows_the_highest_monthly_cost_first(cli, member, api, work, tmp_path):
    file = employee_file(
        stores=["semantic"], schedule=[{"cron": "0 9 * * 1", "goal": "Report.", "online": True}]
    )
    cost = cli("employee", "import", write_files(tmp_path, {"a.json": file}))["employees"][0][
        "max_monthly_usd"
    ]
    assert "a month" in cli.run("employee", "import", tmp_path).out
    member.post("/import/employees/", {"files": upload("a.json", file)})
    assert "a month" in member.get(f"/jobs/{work().pk}/").text
    assert api.send("POST", "/employees", file).json()["max_monthly_usd"] == cost
    form = FORM | {
        "primary": MODEL,
        "schedule-0-cron": "0 9 * * 1",
        "schedule-0-goal": "Report.",
        "schedule-0-online": "on",
    }

    asked = member.post("/hire/", form)
    assert "a month" in asked.text
    assert Employee.objects.count() == 0
    assert member.post("/hire/", form | {"max_monthly_usd": asked.context["monthly_cost"]}).status_code == 302
    assert api.send("PUT", f"/employees/ana?max_monthly_usd={cost}", file).status_code == 200

    for number in range(100):
        remember(f'"\\" {number} ' * 20)
    assert Decimal(cli("employee", "run", "ana", "--goal", "Report.")["max_cost_usd"]) * 5 <= Decimal(cost)


def test_the_page_shows_words_next_times_and_past_runs(member, provider, work):
    hire(schedule=[{"cron": "0 9 * * 1", "timezone": "Asia/Tokyo", "goal": "Report.", "online": True}])

    member.post(f"/schedules/{Schedule.objects.get().pk}/run/", {"online": ""})
    run = work().result["run"]

    page = member.get("/employees/ana/").text
    assert all(
        part in page
        for part in ("At 09:00 on Monday", ", 09:00; Mon ", f"/runs/{run}/", "Run now, for at most $")
    )


def test_serve_fires_schedules_with_no_extra_step(installation, provider, tmp_path):
    installation(
        "employee",
        "import",
        write_files(tmp_path / "e", {"a.json": employee_file(schedule=[ONLINE | {"cron": "0 0 29 2 *"}])}),
        "--write",
    )
    installation.execute("UPDATE employees_schedule SET next_at = resumed_at")

    server = installation.serve()
    installation.start("worker")

    wait_for(lambda: installation.execute("SELECT 1 FROM jobs_job WHERE state = 'done'"))
    assert len(provider.requests) == 1
    assert server.stop() == 0
    assert "Traceback" not in server.log


def test_a_failed_schedule_stays_on_home_until_it_works_again(fire, provider, member, cli):
    hire(schedule=[ONLINE])
    provider.will(*[Reply(status=400)] * 5)
    fire()
    Job.objects.update(ended_at=timezone.now() - timedelta(days=6))
    for _ in range(4):
        cli.refusal("employee", "run", "ana", "--goal", "Go", "--online")

    assert "its last run" in member.get("/").text
    fire()
    assert "its last run" not in member.get("/").text


@pytest.mark.parametrize("cause", ["budget", "key", "owner"])
def test_a_pause_says_when_its_cause_is_gone_and_waits_for_a_person(
    fire, provider, member, admin, cli, monkeypatch, settings, cause
):
    hire(schedule=[ONLINE])
    Schedule.objects.update(owner=User.objects.get(name="mel"))
    if cause == "budget":
        settings.MONTHLY_BUDGET_USD = Decimal(0)
    elif cause == "key":
        monkeypatch.delenv("ANTHROPIC_API_KEY")
    else:
        cli("user", "change", "mel", "--disable")
    for _ in range(3):
        fire()
    reason = {"budget": "budget is spent", "key": "is no API key", "owner": "mel, who has been disabled"}[
        cause
    ]
    assert reason in admin.get("/").text
    assert "You are a viewer" not in admin.get("/employees/ana/").text

    settings.MONTHLY_BUDGET_USD = Decimal(25)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    cli("user", "change", "mel", "--enable")
    fire()

    assert reason not in admin.get("/").text
    assert provider.requests == []
    assert "what stopped it is gone" in cli("schedule", "list")[0]["paused"]


@pytest.mark.parametrize(
    "new", [{"cron": "0 * * * *", "goal": "Other."}, {"cron": "5 * * * *", "goal": "Report."}]
)
def test_a_new_schedule_does_not_inherit_a_deleted_ones_pause(cli, member, new):
    hire(schedule=[HOURLY])
    cli("schedule", "pause", Schedule.objects.get().pk)
    typed = {"schedule-0-DELETE": "on", **{f"schedule-1-{key}": value for key, value in new.items()}}

    button(member.get("/employees/ana/edit/"), "Save").press(**typed)

    assert [(one["cron"], one["goal"], one["paused"]) for one in cli("schedule", "list")] == [
        (*new.values(), None)
    ]


@pytest.mark.parametrize("change", ["goal", "price", "goal, while it waits"])
def test_run_now_pays_only_for_what_its_button_showed(cli, member, provider, work, change):
    hire(schedule=[ONLINE])
    run = button(member.get("/employees/ana/"), "Run now")

    if "waits" in change:
        run.press()
    if change == "price":
        cli("price", "set", MODEL, "--input", 50, "--output", 50)
    else:
        hire(schedule=[ONLINE | {"goal": "Other."}])

    assert "nothing was sent" in (work().error if "waits" in change else run.press().text)
    assert provider.requests == []
