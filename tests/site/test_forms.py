"""What holds for every form."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from foundation.jobs.models import Job, RememberedRequest
from foundation.jobs.results import read_result
from memory.models import Record
from operations.sweeper import sweep
from tests.site.test_access import every_path
from tests.support.factories import claude_lines, hire, remember, upload
from tests.support.pages import button

KEY = "sk-ant-api03-" + "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0Lm" * 2


def test_a_double_click_adds_one_record_and_both_clicks_lead_to_it(member):
    add = button(member.get("/memory/add/semantic/"), "Add to memory")

    with ThreadPoolExecutor(4) as pool:
        places = set(
            pool.map(lambda _: (add.press(False, fact="Kale.").url, connection.close())[0], range(4))
        )

    assert places == {Record.objects.get().get_absolute_url()}


def test_other_words_or_a_fresh_page_are_another_sending(member):
    add = button(member.get("/memory/add/semantic/"), "Add to memory")

    add.press(fact="Kale.")
    add.press(fact="Leeks.")
    button(member.get("/memory/add/semantic/"), "Add to memory").press(fact="Kale.")

    assert Record.objects.count() == 3


def test_a_late_repeat_says_that_it_did_nothing_and_old_ones_are_forgotten(member):
    send = button(member.get("/import/sessions/"), "Preview")

    send.press(files=upload("a.jsonl", claude_lines("Hi")))
    RememberedRequest.objects.update(at=timezone.now() - timedelta(days=8))
    again = send.press(files=upload("a.jsonl", claude_lines("Hi")))
    sweep()

    assert "not carried out again" in again.text
    assert Job.objects.count() == 1
    assert RememberedRequest.objects.count() == 0


def test_a_changed_file_of_the_same_name_and_size_is_another_sending(member, work):
    send = button(member.get("/import/sessions/"), "Preview")

    for text in ("30 days", "90 days"):
        send.press(files=upload("a.jsonl", claude_lines(text)))

    assert read_result(work())["listing"][0]["title"] == "90 days"


def test_a_refused_button_leads_back_to_its_page_and_can_be_pressed_again(cli, member, work):
    hire(schedule=[{"cron": "0 9 * * 1", "goal": "Go"}])
    button(member.get("/employees/ana/"), "Run now").press()
    second = button(member.get("/employees/ana/"), "Run now")

    refused = second.press()
    work()
    second.press()

    assert refused.redirect_chain == [("/employees/ana/", 302)]
    assert "running already" in refused.text
    assert Job.objects.count() == 2


def test_a_form_that_was_cut_off_is_not_carried_out_again(member):
    add = button(member.get("/memory/add/semantic/"), "Add to memory")
    add.press(fact="Kale.")
    RememberedRequest.objects.update(reply={}, at=timezone.now() - timedelta(minutes=2))

    assert "whether it took effect" in add.press(fact="Kale.").text
    assert Record.objects.count() == 1


def test_a_person_is_warned_before_a_secret_is_stored_and_a_script_when_it_is(cli, member, api):
    warned = button(member.get("/memory/add/procedural/"), "Add to memory").press(
        procedure="Log in", steps=KEY
    )
    assert "looks like a secret" in warned.text
    assert Record.objects.count() == 0
    button(warned, "Add to memory").press(anyway="on")
    assert Record.objects.get().data == {"steps": [KEY]}

    old = remember("Old.", id="old")
    given = {"agent": "ana", "record": {"fact": KEY}}
    assert "looks like a secret" in member.post(f"/memory/{old.pk}/supersede/", {"fact": KEY}).text
    assert (
        "Warning: This looks like"
        in cli.run("memory", "semantic", "add", "--agent", "a", "--record", {"fact": KEY}).err
    )
    for path, body in (
        ("semantic", given),
        ("supersede", given | {"id": "old"}),
        ("semantic/batch", {"agent": "ana", "records": [{"fact": KEY}]}),
    ):
        assert "looks like a secret" in api.send("POST", f"/memory/{path}", body).json()["warning"]
    assert (
        "warning"
        not in api.send("POST", "/memory/semantic", {"agent": "a", "record": {"fact": "Kale"}}).json()
    )


def test_no_long_value_passes_for_an_outage(admin, api_as):
    api, long = api_as("admin"), "x" * 70_000
    remember("Kale")
    query = dict.fromkeys(
        ("q", "agent", "model", "employee", "id", "session", "project", "skill", "path"), long
    )

    assert api.send("POST", "/tokens", {"name": long}).status_code == 404
    for path in every_path():
        if path != "/api/v1/ready":
            client = api if path.startswith("/api/") else admin
            assert client.get(path.replace("/1", f"/{long}"), query).status_code < 500, path
    assert api.delete(f"/api/v1/prices?model={long}").status_code == 404
