import threading

import pytest
from django.db import connection

from employees.models import Run
from foundation.gateway.models import Call
from foundation.gateway.provider import find_provider
from foundation.jobs.models import Job
from memory import storage
from memory.models import Record
from tests.support.factories import hire, remember
from tests.support.installation import wait_for
from tests.support.pages import button
from tests.support.provider import Reply

ONLINE = ("employee", "run", "ana", "--goal", "Plan the month", "--online")


def agreed(client, goal="Go"):
    return button(client.post("/employees/ana/dry-run/", {"goal": goal}), "Run online").fields


def test_what_is_sent_is_what_was_shown_and_the_run_is_kept(cli, api, member, provider):
    record = remember("Invoices close on the 5th.")
    hire(stores=["semantic"])
    preview = cli(*ONLINE[:-1])
    provider.will("Close on the 5th.")

    ran = cli(*ONLINE, "--digest", preview["digest"])

    assert provider.requests == [preview["request"]]
    assert (
        ran.items()
        >= {**preview, "response": "Close on the 5th.", "cost_usd": "0.0004", "recorded": False}.items()
    )
    kept = api.read(f"/runs/{ran['run']}")
    assert kept["request"] == preview["request"]
    assert kept["memory"] == [record.ident]
    assert kept["usage"]["output_tokens"] == 20
    assert [run["run"] for run in api.read("/runs", agent="ana", record=record.ident)["items"]] == [
        ran["run"]
    ]
    assert f"/runs/{ran['run']}/" in member.get(record.get_absolute_url()).text
    assert Record.objects.count() == 1


def test_with_episodic_bound_the_real_goal_and_a_real_excerpt_are_written_back(cli, provider):
    hire(stores=["episodic"])
    provider.will("First, close the books. " + "x" * 5000)

    assert cli(*ONLINE)["recorded"] is True

    [episode] = cli("memory", "episodic", "list", "--agent", "ana")
    assert episode["origin"] == "observed"
    assert episode["episode"].startswith(
        "Goal: Plan the month\nThe employee said (its words, not checked as fact): First, close"
    )
    assert len(episode["episode"]) < 700
    assert cli(*ONLINE[:-1])["memory"] == [episode["id"]]


def test_a_failed_write_back_is_logged_and_does_not_fail_the_turn(cli, provider, monkeypatch, caplog):
    hire(stores=["episodic"])
    monkeypatch.setattr(storage, "append", lambda drafts: 1 / 0)

    ran = cli(*ONLINE)

    assert ran["response"] == "Done."
    assert ran["recorded"] is False
    assert "Could not write run" in caplog.text


@pytest.mark.parametrize(("stop_reason", "words"), [("refusal", "refused"), ("max_tokens", "cut off")])
def test_a_refusal_or_a_cut_off_reply_is_shown_as_one(cli, member, provider, stop_reason, words):
    hire(stores=["episodic"])
    provider.will(Reply("I", stop_reason=stop_reason))

    result = cli.run(*ONLINE)

    assert words in result.err
    assert words in member.get(Run.objects.get().get_absolute_url()).text
    assert [words in record.data["context"] for record in Record.objects.all()] == [True] * (
        words == "cut off"
    )


def test_without_a_key_there_is_a_plain_message_and_no_job(cli):
    hire()

    assert "Set ANTHROPIC_API_KEY" in cli.refusal(*ONLINE)
    assert not Job.objects.exists()


def test_the_page_shows_the_difference_and_asks_again_when_anything_has_changed(member, provider, work):
    hire(stores=["semantic"])
    stale = agreed(member)
    remember("A new fact.")

    asked = member.post("/employees/ana/run/", stale)

    assert asked.status_code == 409
    assert Run.objects.count() == 0
    assert any(line.startswith("+") and "A new fact." in line for line in asked.context["changes"])
    member.post("/employees/ana/run/", button(asked, "Run online").fields)
    assert work().state == "done"
    assert len(provider.requests) == 1


def test_the_api_needs_the_digest_and_a_new_price_changes_it(cli, api, provider, work):
    hire()
    preview = api.send("POST", "/employees/ana/dry-run", {"goal": "Go"}).json()
    cli("price", "set", preview["model"], "--input", 3, "--output", 30)

    stale = api.send("POST", "/employees/ana/runs", {"goal": "Go", "digest": preview["digest"]})
    started = api.send(
        "POST", "/employees/ana/runs", {"goal": "Go", "digest": stale.json()["dry_run"]["digest"]}
    )
    work()

    assert stale.status_code == 409
    assert started.status_code == 202
    assert api.send("POST", "/employees/ana/runs", {"goal": "Go"}).json() == {
        "detail": "'digest' is required."
    }
    assert (
        api.read(f"/jobs/{started.json()['id']}")["result"].items()
        >= {"response": "Done.", "cost_usd": "0.0009"}.items()
    )


def test_a_button_pressed_twice_pays_once(member, provider, work):
    hire()
    fields = agreed(member)

    places = {member.post("/employees/ana/run/", fields).url for _ in range(2)}
    work()

    assert len(places) == 1
    assert len(provider.requests) == 1


def test_a_record_withdrawn_while_the_job_waits_is_not_sent(cli, member, provider, work):
    remember("Wrong.", id="a")
    hire(stores=["semantic"])
    member.post("/employees/ana/run/", agreed(member))
    cli("memory", "retract", "a", "--agent", "ana", "--reason", "Wrong")

    assert "withdrawn" in work().error
    assert provider.requests == []


def test_the_reply_appears_as_it_streams_and_cancelling_keeps_the_reservation(member, provider, work):
    hire()
    provider.will(Reply("First words", gate=(gate := provider.gate())))
    page = member.post("/employees/ana/run/", agreed(member)).url
    worker = threading.Thread(target=lambda: (work(), connection.close()))
    worker.start()

    wait_for(lambda: "First words" in member.get(page).text)
    member.post(f"/jobs/{Job.objects.get().pk}/cancel/")
    gate.set()
    worker.join()

    assert Job.objects.get().state == "cancelled"
    assert Call.objects.get().charged_usd > 0
    assert "Cancelled by mel" in member.get(page).text


@pytest.mark.parametrize("edited", ["Go home", ""])
def test_run_online_just_after_an_edit_never_pays_for_the_old_goal(member, provider, edited):
    hire()
    run = button(member.post("/employees/ana/dry-run/", {"goal": "Go"}), "Run online")

    page = run.press(goal=edited).text

    assert Run.objects.count() == 0
    assert ("+Go home" if edited else "The goal is empty") in page


def test_a_record_unbound_while_the_job_waits_is_not_sent(member, provider, work):
    remember("Private.")
    hire(stores=["semantic"])
    member.post("/employees/ana/run/", agreed(member))
    hire()

    assert "unbound" in work().error
    assert provider.requests == []


def test_stop_on_a_turn_that_has_just_ended_shows_the_turn(member, provider, work):
    hire()
    page = member.post("/employees/ana/run/", agreed(member)).url
    stop = button(member.get(page), "Cancel")
    work()

    shown = stop.press()

    assert shown.redirect_chain == [(page, 302)]
    assert "Done." in shown.text


def test_a_reply_with_a_blank_reason_for_stopping_ends_the_run(cli, provider):
    hire()
    provider.will(Reply("Here.", stop_reason=""))

    assert cli("employee", "run", "ana", "--goal", "Go", "--online")["response"] == "Here."


def test_a_reply_that_its_provider_cannot_decode_is_kept_and_charged_its_ceiling(cli, provider, monkeypatch):
    hire()
    monkeypatch.setattr(type(find_provider("any")[0]), "decode", lambda *_: 1 / 0)

    run = cli("employee", "run", "ana", "--goal", "Go", "--online")

    assert run["warning"] == "The reply stopped early (unreadable)."
    assert run["estimated_usd"] == run["max_cost_usd"]
    assert Call.objects.get().response["content"][-1]["text"] == "Done."
