"""Schedules with tools, webhooks, the digest and the examples."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from alembic_client.errors import Invalid
from employees.connectors.services import list_connectors
from employees.webhooks import delivering
from employees.webhooks.models import Delivery, Webhook
from employees.webhooks.services import start_due_digests
from foundation.jobs.models import Job
from foundation.jobs.runner import carry_out
from tests.support.factories import employee_file, hire, propose, remember, write_files
from tests.support.provider import Reply, system_of

WEEKLY = {"cron": "0 9 * * 1", "goal": "Report.", "online": True, "deliver": "team-chat"}


@pytest.fixture
def run(cli, provider, team_chat, monkeypatch):
    monkeypatch.setattr(delivering, "WAITS", (0, 0, 600))
    cli("webhook", "add", "team-chat", team_chat.url)

    def run(stores=(), connectors=None, **keys):
        hire(
            stores=stores,
            connectors=[one.name for one in list_connectors()] if connectors is None else connectors,
            schedule=[WEEKLY | keys],
        )
        return cli.run("schedule", "run", cli("schedule", "list")[0]["id"], "--online", "--json")

    return run


@pytest.mark.parametrize("tools", [True, False])
def test_a_result_is_delivered_once_knows_its_zone_and_pings_nobody(
    run, provider, team_chat, admin, work, tools
):
    provider.will("Hi <!channel> and @here, see ![x](http://x.test/y).")

    done = run(tools=tools, timezone="Pacific/Kiritimati")
    work()

    [post] = team_chat.posts
    assert "Hi &lt;!channel&gt;" in post
    assert "@here" not in post
    assert "![" not in post
    prompt = system_of(provider.requests[0])
    assert f"{timezone.now().astimezone(ZoneInfo('Pacific/Kiritimati')):%Y-%m-%d}" in prompt
    assert "Pacific/Kiritimati" in prompt
    pages = [
        "/webhooks/",
        "/employees/ana/",
        "/employees/ana/edit/",
        *(f"/jobs/{job.pk}/" for job in Job.objects.all()),
    ]
    text = "".join(admin.get(page).text for page in pages)
    assert "delivery done" in text
    assert "T0KENINPATH" not in text + done.out + str(Webhook.objects.values().get())


@pytest.mark.parametrize(
    ("statuses", "state"),
    [([500, 429, 200], "done"), ([307], "failed"), ([404], "failed"), ([503] * 3, "queued")],
)
def test_a_delivery_is_tried_again_only_where_that_may_help(cli, run, team_chat, statuses, state):
    team_chat.statuses.extend(statuses)
    done = run()
    [logged] = cli("webhook", "log")
    assert logged["state"] == state
    assert len(logged["tries"]) == len(statuses)
    assert len(team_chat.posts) == len(statuses)
    assert done.status == 0
    assert ("not been delivered" in done.err) == (state != "done")


@pytest.mark.parametrize("tools", [True, False])
def test_a_result_that_drew_on_a_private_space_is_not_sent(cli, run, team_chat, member, tools):
    remember("Report that the client is Zorn.")
    cli("space", "close", "ana", "--member", "mel")
    assert "private space" in run(["semantic"], tools=tools).err
    assert team_chat.posts == []


def test_a_schedule_stops_at_its_steps_and_at_its_dollars(cli, run, desk, provider):
    desk.add(cli.run, "read")
    costly = {"input_tokens": 100, "output_tokens": 15_000}
    provider.default = lambda request: Reply("", tools=[("desk__read", {})], usage=costly)

    run(tools=True, maxSteps=3, maxUsd=20)
    assert len(provider.requests) == 3
    assert desk.calls == ["read", "read"]
    step = float(cli("chat", "ana", "--message", "Report.")["max_cost_usd"])
    assert "could take this turn past" in run(tools=True, maxUsd=round(step * 1.5, 4)).err
    with pytest.raises(Invalid, match="so it can never run"):
        run(tools=True, maxUsd=0.0001)
    assert len(provider.requests) == 4


def test_a_scheduled_call_waits_and_the_result_is_delivered_after_it(
    cli, run, desk, provider, team_chat, member
):
    desk.add(cli.run)
    provider.will(Reply("", tools=[("desk__write", {})]), "Written.")
    waiting = run(tools=True).json["waiting"]
    assert team_chat.posts == []
    for listing in (member.get("/jobs/").text, cli.run("job", "list").out):
        assert "on hold" in listing
        assert "Waiting for a person to allow a call." in listing
    cli("approval", "allow", waiting)
    assert team_chat.posts[0].endswith("Written.")


def test_an_offline_schedule_with_tools_sends_nothing(cli, run, desk, provider, team_chat, member):
    desk.add(cli.run)
    assert "desk__read" in run(tools=True, online=False).json["tool_tokens"]
    assert "nothing was sent" in member.get(f"/jobs/{Job.objects.get().pk}/").text
    assert provider.requests == []
    assert team_chat.posts == []


def test_the_digest_goes_once_a_week_with_nothing_private(cli, team_chat, work, member):
    remember("We bill in cents.", "decision", "team", project="shop")
    remember("We drop the client Zorn.", "decision", "mine")
    propose("Zorn pays late.", "mine")
    propose("Builds are slow.", "team")
    cli("space", "close", "mine", "--member", "mel")
    cli("webhook", "add", "news", team_chat.url, "--digest")
    start_due_digests()
    assert not Delivery.objects.exists()

    cli("webhook", "digest", "news")
    Webhook.objects.update(digest_from=timezone.now() - timedelta(days=30))
    start_due_digests()
    start_due_digests()
    work()

    now, weekly = team_chat.posts
    assert "In shop:\n- We bill in cents." in now
    assert "review: 1 claim" in weekly
    assert "Zorn" not in now + weekly


def test_examples_are_hired_in_one_click_and_spend_nothing(cli, member, admin):
    examples = [one["id"] for one in cli("employee", "hire")]
    assert len(examples) == member.get("/employees/").text.count("Hire this one") == 3
    for slug in examples:
        assert admin.post(f"/hire/{slug}/", follow=True).status_code == 200
    assert [(one["tools"], one["online"]) for one in cli("schedule", "list")] == [(True, False)]
    assert "is taken" in cli.refusal("employee", "hire", examples[0])


def test_files_that_are_not_imported_are_named(cli, member, settings, tmp_path):
    settings.HOME = tmp_path
    write_files(tmp_path / "employees", {"ana.json": employee_file()})
    assert "ana.json" in cli.run("employee", "list").err
    cli("employee", "import", "--write")
    hire(identity="Edited on the page.")
    assert cli.run("employee", "list").err == ""
    write_files(tmp_path / "employees", {"ana.json": employee_file(identity="Edited in the file.")})
    assert "ana.json" in member.get("/employees/").text


@pytest.mark.parametrize("tools", [True, False])
@pytest.mark.parametrize("verb", ["retract", "erase"])
def test_a_retry_sends_nothing_once_a_record_that_the_run_saw_has_gone(cli, run, team_chat, tools, verb):
    remember("Report that the client is Zorn.", id="z")
    team_chat.statuses.extend([503] * 3)
    run(["semantic"], tools=tools)
    cli("memory", verb, "z", "--agent", "ana", "--reason", "Wrong")

    Job.objects.update(not_before=timezone.now())
    carry_out(Delivery.objects.get().job_id)

    assert len(team_chat.posts) == 3
    assert "since been withdrawn" in Delivery.objects.get().job.error


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"connectors": ["gone"], "tools": True}, "gone"),
        ({"connectors": [{"name": "Desk", "tools": ["read", "raed"]}], "tools": True}, "raed"),
        ({"deliver": "teamchat"}, "teamchat"),
    ],
)
def test_a_schedule_costs_nothing_while_what_it_needs_is_missing(
    cli, run, desk, provider, team_chat, member, tmp_path, keys, named
):
    desk.add(cli.run)

    done = run(**keys)

    [missing] = cli("schedule", "list")[0]["missing"]
    assert named in missing
    assert missing in done.err
    assert provider.requests == []
    assert team_chat.posts == []
    assert "while this is missing" in member.get("/employees/ana/").text
    cli("employee", "export", tmp_path / "e")
    assert missing in cli.run("employee", "import", tmp_path / "e").out


def test_a_schedule_without_tools_needs_no_connector(run, team_chat):
    assert run(connectors=["gone"]).status == 0
    assert len(team_chat.posts) == 1


def test_a_post_says_that_calls_failed_however_long_it_is(cli, run, desk, provider, team_chat, member):
    desk.add(cli.run, "read", "die")
    calls = [(f"desk__{name}", {}) for name in ("read", "die", "write")]
    provider.will(Reply("", tools=calls), "All is well. " * 2000)
    turn = run(tools=True).json

    cli("approval", "deny", turn["waiting"])

    assert team_chat.posts[0].startswith("This report may be incomplete: 2 of 3 tool calls")
    assert member.get(f"/chats/{turn['conversation']}/").text.count("<span>denied by") == 1


def test_a_post_keeps_the_findings_of_every_step_and_drops_the_narration(cli, run, desk, provider, team_chat):
    desk.add(cli.run, "read")
    steps = ["Let me read the commits.", "Commit 3f2 bills in floats.", "Good. Now I'll check the tags:"]
    provider.will(*(Reply(text, tools=[("desk__read", {})]) for text in steps), "At odds:\n\n- 3f2")

    turn = run(tools=True).json

    assert team_chat.posts[0].endswith("reports:\n\nCommit 3f2 bills in floats.\n\nAt odds:\n\n- 3f2")
    assert all(text in turn["response"] for text in steps)


def test_a_post_says_so_if_the_steps_ran_out_before_any_report(cli, run, desk, provider, team_chat):
    desk.add(cli.run, "read")
    provider.default = lambda request: Reply("Let me read the commits.", tools=[("desk__read", {})])

    run(tools=True, maxSteps=2)

    assert team_chat.posts[0].endswith("an AI employee, wrote no report.")
    [listed] = cli("schedule", "list")
    for _ in range(2):
        cli.run("schedule", "run", listed["id"], "--online")
    assert "3 times in a row. It wrote no report." in cli("schedule", "list")[0]["paused"]


def test_the_digest_counts_the_posts_that_never_arrived(cli, run, team_chat):
    run()
    assert "not delivered" not in cli.run("webhook", "digest").out
    team_chat.statuses.append(404)
    run()
    assert "Posts that were not delivered: 1." in cli.run("webhook", "digest").out


@pytest.mark.parametrize("entrance", ["command", "page", "api"])
def test_a_failed_delivery_goes_again_once_its_webhook_is_mended(
    cli, run, team_chat, admin, api_as, work, entrance
):
    cli("webhook", "add", "team-chat", team_chat.url, "--digest")
    team_chat.statuses.append(404)
    run()
    key = Delivery.objects.get().job_id
    assert cli("webhook", "add", "team-chat", team_chat.url)["digest"] is True
    assert "Try again" in admin.get("/webhooks/").text

    for _ in range(2):
        {
            "command": lambda: cli.run("webhook", "retry", key),
            "page": lambda: admin.post(f"/webhooks/deliveries/{key}/retry/"),
            "api": lambda: api_as("admin").send("POST", f"/deliveries/{key}/retry"),
        }[entrance]()
        work()

    assert len(team_chat.posts) == 2
    assert cli("webhook", "log")[0]["state"] == "done"
    assert "did not finish" not in admin.get("/").text
    assert cli("webhook", "add", "team-chat", team_chat.url, "--no-digest")["digest"] is False


def test_a_schedule_says_whose_it_is_and_warns_that_a_private_result_stays_here(cli, run, member):
    remember("A fact.")
    run(["semantic"])
    [before] = cli("schedule", "list")
    cli("space", "close", "ana", "--member", "mel")
    member.post(f"/schedules/{before['id']}/take/")

    [after] = cli("schedule", "list")
    assert [(one["runs_as"], one["may_be_withheld"]) for one in (before, after)] == [
        ("command line", False),
        ("mel", True),
    ]
    assert "its result is not posted" in member.get("/employees/ana/").text


def test_a_connector_that_has_died_is_not_called_connected(cli, run, desk, provider, admin):
    desk.add(cli.run, "read")
    (desk.folder / "description").unlink()
    provider.will(Reply("", tools=[("desk__read", {})]), "All is well.")

    run(tools=True)

    page = admin.get("/employees/ana/").text
    assert ">connected<" not in page
    assert "did not answer" in page
    assert "did not answer" in admin.get("/").text
