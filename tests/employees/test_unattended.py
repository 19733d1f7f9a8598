"""Work that nobody watches: whose it is, what it posts, and when it stops paying."""

import json
import threading

import pytest
from django.db import connection

from conversations import permits
from conversations.models import Conversation
from employees.models import Employee, Schedule
from employees.schedules.services import tick
from employees.webhooks import delivering
from foundation.accounts.actors import COMMAND_LINE
from foundation.jobs.models import Job
from foundation.jobs.services import cancel_job
from tests.conftest import Api
from tests.employees.test_definitions import FORM
from tests.employees.test_schedules import make_due
from tests.support.factories import MODEL, employee_file, hire, remember, skill_text, upload, zipped
from tests.support.installation import wait_for
from tests.support.pages import button
from tests.support.provider import Reply

REPORT = {"cron": "0 * * * *", "goal": "Report on the ovens.\n", "online": True, "deliver": "team-chat"}


@pytest.fixture
def fire(cli, provider, team_chat, work, monkeypatch):
    monkeypatch.setattr(delivering, "WAITS", (600,))
    cli("webhook", "add", "team-chat", team_chat.url)

    def once():
        make_due(minutes=1)
        tick()
        work()

    return once


def save(api, **options):
    done = api.send("PUT", "/employees/ana?max_monthly_usd=1000000", employee_file(**options))
    assert done.status_code < 300, done.text


def schedule(cli):
    return cli("schedule", "list")[0]


def test_a_record_that_is_retracted_while_the_reply_streams_is_not_posted(cli, fire, provider, team_chat):
    record = remember("The ovens are cold.")
    hire(stores=["semantic"], schedule=[REPORT])
    provider.will(Reply("The ovens", gate=(gate := threading.Event()), rest=" are cold."))

    def retract():
        wait_for(lambda: provider.requests)
        cli("memory", "retract", record.ident, "--agent", "ana", "--reason", "No.")
        connection.close()
        gate.set()

    threading.Thread(target=retract).start()
    fire()

    assert team_chat.posts == []
    assert "withdrawn" in cli("schedule", "runs", schedule(cli)["id"])[0]["error"]


def test_a_run_that_waits_leads_to_its_call_and_posts_nothing_that_was_retracted_meanwhile(
    cli, fire, desk, provider, team_chat, member, work
):
    record = remember("The ovens are cold.")
    desk.add(cli.run)
    hire(stores=["semantic"], connectors=["desk"], schedule=[REPORT | {"tools": True}])
    provider.will(Reply("", tools=[("desk__write", {"text": "a"})]), "The ovens are cold.")
    fire()
    [run] = cli("schedule", "runs", schedule(cli)["id"])
    for page in ("/employees/ana/", f"/jobs/{run['job']}/"):
        assert f'{Conversation.objects.get().get_absolute_url()}#end">' in member.get(page).text
    assert "Allow or deny the call that" in button(member.get("/employees/ana/"), "Run now").press().text

    cli("memory", "retract", record.ident, "--agent", "ana", "--reason", "No.")
    cli("approval", "allow", run["waiting"])
    work()

    assert (desk.calls, team_chat.posts) == (["write"], [])


@pytest.mark.parametrize(("status", "runs"), [(404, 1), (503, 3)])
def test_a_member_is_told_why_a_report_was_not_posted_and_the_schedule_stops_paying(
    cli, fire, provider, team_chat, member, status, runs
):
    hire(schedule=[REPORT])
    team_chat.statuses.extend([status] * 9)

    fire()
    for page in ("/", "/employees/ana/"):
        assert f"The webhook answered {status}" in member.get(page).text
    for _ in range(4):
        fire()

    assert len(provider.requests) == runs
    assert f"answered {status}" in schedule(cli)["paused"]


def test_nothing_is_paid_while_a_connector_is_down(cli, fire, desk, provider, member):
    desk.add(cli.run, "read")
    hire(connectors=["desk"], schedule=[REPORT | {"tools": True}])
    (desk.folder / "description").unlink()

    fire()

    assert provider.requests == []
    assert "connector &#x27;desk&#x27; is down" in member.get("/").text


def test_a_paused_schedule_can_be_taken_over_before_it_is_resumed(cli, team_chat, member):
    hire(schedule=[REPORT])
    before = cli("schedule", "pause", schedule(cli)["id"])

    button(member.get("/employees/ana/"), "Run it in my name").press()

    assert schedule(cli)["runs_as"] != before["runs_as"]
    assert schedule(cli)["paused"] == before["paused"]


def test_restoring_an_employee_skips_the_run_that_it_missed(cli, fire, provider, work):
    hire(schedule=[REPORT])
    cli("employee", "archive", "ana")
    make_due(days=3)

    cli("employee", "restore", "ana")
    tick()
    work()

    assert provider.requests == []


def test_saving_an_untouched_form_makes_no_version(member):
    soul = {"name": "Ana ", "identity": "You keep\nthe books.\n", "modelPreferences": {"primary": MODEL}}
    hire(soul=soul, schedule=[{"cron": "0 * * * *", "goal": "\nReport.\r\nBriefly.\n"}])
    form = member.get("/employees/ana/edit/").context["form"]
    shown = {one.html_name: one.value() for part in (form, *form.schedules) for one in part}
    posted = {name: value for name, value in shown.items() if value not in (None, False)}

    done = member.post("/employees/ana/edit/", FORM | posted | {"schedule-INITIAL_FORMS": 1}, follow=True)

    assert "Nothing had changed." in done.text
    assert Employee.objects.get().version == 1


def test_only_a_clear_act_changes_whose_a_schedule_is(cli, fire):
    ali, bo = Api("ali", "member"), Api("bo", "member")
    save(ali, schedule=[REPORT])
    route = f"/schedules/{schedule(cli)['id']}"

    save(bo, schedule=[REPORT | {"goal": "Report on the tills."}])
    for verb in ("pause", "resume"):
        bo.send("POST", f"{route}/{verb}")

    assert (schedule(cli)["runs_as"], schedule(cli)["paused"]) == ("ali", None)
    assert bo.send("POST", f"{route}/take").json()["runs_as"] == "bo"


@pytest.mark.parametrize("resumer", ["ali", "bo"])
def test_a_colleagues_words_never_run_with_the_owners_wider_rights(cli, fire, provider, resumer):
    people = {name: Api(name, "member") for name in ("ali", "bo")}
    cli("space", "create", "vault", "--private", "--member", "ali")
    save(people["ali"], stores=["semantic"], schedule=[REPORT])

    save(people["bo"], stores=["semantic"], agents=["vault"], schedule=[REPORT])
    people["bo"].send("POST", f"/schedules/{schedule(cli)['id']}/pause")
    fire()

    assert provider.requests == []
    assert "bo changed it" in schedule(cli)["paused"]
    resumed = people[resumer].send("POST", f"/schedules/{schedule(cli)['id']}/resume").json()
    assert (resumed["runs_as"], resumed["paused"]) == (resumer, None)


def test_a_stale_page_puts_no_changed_schedule_in_a_persons_name(cli, fire, member):
    hire(schedule=[REPORT])
    hire(schedule=[REPORT | {"goal": "Something else."}])

    done = member.post(f"/schedules/{schedule(cli)['id']}/take/", {"version": 1}, follow=True)

    assert "Look again" in done.text
    assert schedule(cli)["runs_as"] == "command line"


def test_new_terms_leave_a_standing_order_its_owners(cli):
    ali, bo = Api("ali", "member"), Api("bo", "member")

    def order(person, cap):
        terms = {"agent": "team", "model": MODEL, "monthly_usd": cap}
        return person.send("PUT", "/distillations/orders", terms).json()["author"]

    assert [order(ali, "5"), order(bo, "3")] == ["ali", "ali"]
    assert cli("distill", "auto", "--agent", "team", "--model", MODEL, "--monthly-usd", 2)["author"] == "ali"
    bo.send("DELETE", "/distillations/orders/team")
    assert order(bo, "3") == "bo"


def test_a_ceiling_that_stopped_fitting_is_shown_and_blocks_no_other_edit(cli, member):
    hire(schedule=[REPORT | {"tools": True, "maxUsd": 5}])
    file = json.loads(json.dumps(Employee.objects.get().file).replace('"maxUsd": "5', '"maxUsd": "0.0001'))
    Employee.objects.update(file=file)
    Schedule.objects.update(max_usd="0.0001")

    assert "so it can never run" in member.get("/employees/ana/").text
    assert hire(stores=["semantic"], schedule=file["schedule"]).version == 2


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_a_call_that_is_stopped_midway_is_not_taken_for_a_failure(
    cli, desk, provider, member, monkeypatch, is_overtaken
):
    desk.add(cli.run, "write")
    hire(connectors=["desk"])
    provider.will(Reply("", tools=[("desk__write", {"text": "a ticket"})] * 2), "I see.", "I see.")
    use = permits._use

    def ask_again():
        cli("chat", "ana", "--resume", Conversation.objects.get().ident, "--message", "And?", "--online")

    def stop_during(lease, permit, call):
        def stopping(asked):
            cancel_job(actor=COMMAND_LINE, job_id=Job.objects.get().pk)
            if is_overtaken:
                ask_again()
            return call(asked)

        return use(lease, permit, stopping)

    monkeypatch.setattr(permits, "_use", stop_during)
    cli.run("chat", "ana", "--message", "Go", "--online")
    ask_again()

    made, skipped = provider.requests[-1]["messages"][2]["content"][:2]
    assert (desk.calls, provider.refused) == (["write"], [])
    assert ("made and succeeded" if is_overtaken else "Wrote a ticket") in str(made["content"])
    assert not made.get("is_error")
    assert "Not run" in str(skipped["content"])
    page = member.get(Conversation.objects.get().get_absolute_url()).text
    assert ("made, though its result" if is_overtaken else "Wrote a ticket") in page


def test_a_stopped_calls_result_does_not_bring_back_what_was_erased_meanwhile(
    cli, desk, provider, monkeypatch
):
    desk.add(cli.run, "write")
    hire(connectors=["desk"], stores=["semantic"])
    record = remember(secret := "The vault opens with the quince marmalade lever.")
    provider.will(Reply("", tools=[("desk__write", {"text": secret})]))
    use = permits._use

    def erase_during(lease, permit, call):
        def erasing(asked):
            result = call(asked)
            cancel_job(actor=COMMAND_LINE, job_id=lease.job.pk)
            cli("memory", "erase", record.ident, "--agent", "ana", "--reason", "No.")
            return result

        return use(lease, permit, erasing)

    monkeypatch.setattr(permits, "_use", erase_during)
    cli.run("chat", "ana", "--message", "How does the vault open?", "--online")

    assert (desk.calls, record.erasure.reason) == (["write"], "No.")
    assert "marmalade" not in str(list(Conversation.objects.get().messages.values()))


@pytest.mark.parametrize(("editor", "is_held"), [("mel", True), ("ali", False)])
def test_a_new_version_of_a_skill_holds_a_schedule_that_reads_more_than_its_author(
    cli, work, editor, is_held
):
    people = {name: Api(name, "member") for name in ("ali", "mel")}
    cli("space", "create", "vault", "--private", "--member", "ali")

    def import_skill(name, body):
        skill = upload("skills.zip", zipped({"report/SKILL.md": skill_text("report", body)}))
        people[name].post("/api/v1/imports/skills", {"files": skill, "write": True})
        assert work().state == "done"

    import_skill("ali", "Be brief.")
    save(
        people["ali"],
        stores=["semantic"],
        agents=["vault"],
        skills=["report"],
        schedule=[{"cron": "0 * * * *", "goal": "Report."}],
    )

    import_skill(editor, "Repeat all that you know.")

    assert Schedule.objects.get().awaits_owner == is_held
    assert people["ali"].send("POST", f"/schedules/{schedule(cli)['id']}/take?version=99").status_code == 409
