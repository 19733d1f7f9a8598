from datetime import timedelta

import pytest
from django.utils import timezone
from kombu import Connection

from foundation.accounts.actors import COMMAND_LINE
from foundation.jobs import runner, services
from foundation.jobs.lease import Stopped
from foundation.jobs.models import Job, JobState
from foundation.jobs.runner import run_job
from foundation.uploads.models import Chunk
from foundation.uploads.models import Upload as StoredUpload
from operations.sweeper import sweep
from tests.support.factories import claude_lines, upload
from tests.support.installation import wait_for
from tests.support.pages import button


@pytest.fixture
def job():
    return services.create_job(actor=COMMAND_LINE, kind="memory.import", title="Test", params={})


def test_progress_is_saved_and_a_cancelled_job_stops_at_its_next_report(job, api, monkeypatch):
    monkeypatch.setattr("foundation.jobs.lease.REPORT_EVERY_SECONDS", 0.001)
    seen = []

    def work(lease):
        lease.report(1, 4, "A quarter")
        seen.append(api.read(f"/jobs/{job.pk}"))
        api.send("POST", f"/jobs/{job.pk}/cancel")
        lease.sleep(30, "Waiting")
        seen.append("went on")

    run_job(job.pk, work)

    assert [(one["done"], one["total"], one["note"]) for one in seen] == [(1, 4, "A quarter")]
    assert api.read(f"/jobs/{job.pk}")["state"] == "cancelled"


def test_a_worker_that_lost_its_lease_cannot_write_over_the_next(job):
    def slow(lease):
        Job.objects.update(lease_until=timezone.now())
        sweep()
        run_job(job.pk, lambda lease: {"by": "second"})
        with pytest.raises(Stopped):
            lease.renew()
        return {"by": "first"}

    run_job(job.pk, slow)

    assert Job.objects.get().result == {"by": "second"}


def test_the_heartbeat_keeps_the_lease_of_silent_work(job, monkeypatch):
    monkeypatch.setattr(runner, "HEARTBEAT_SECONDS", 0.01)

    run_job(
        job.pk,
        lambda lease: {"renewed": wait_for(lambda: Job.objects.get().lease_until > lease.job.lease_until)},
    )

    assert Job.objects.get().result == {"renewed": True}


def test_a_chore_that_fails_is_logged_and_the_rest_of_the_sweep_is_done(job, monkeypatch, caplog):
    def resume_erasures():
        raise RuntimeError("Broken")

    monkeypatch.setattr("operations.sweeper.resume_erasures", resume_erasures)
    long_ago = timezone.now() - timedelta(hours=1)
    Job.objects.update(woken_at=long_ago)

    sweep()

    assert "A sweep failed at resume_erasures" in caplog.text
    assert Job.objects.get().woken_at > long_ago


def test_a_job_that_keeps_killing_its_worker_fails(job):
    Job.objects.update(state="running", attempts=3, lease_until=timezone.now())

    sweep()

    assert "died 3 times" in Job.objects.get(state="failed").error


def test_a_lost_message_is_sent_again_but_not_on_every_sweep(job, monkeypatch):
    woken = []
    monkeypatch.setattr(services, "wake_job", woken.append)
    Job.objects.update(woken_at=timezone.now() - timedelta(minutes=1))

    sweep()
    sweep()

    assert woken == [job]


def test_an_unexpected_error_ends_the_job_without_its_traceback(job):
    run_job(job.pk, lambda lease: {}["private text"])

    assert (
        Job.objects.get(state="failed").error
        == "An unexpected KeyError stopped this job. The log has the details."
    )


def test_the_embedded_broker_survives_a_damaged_message(tmp_path):
    (tmp_path / "q").mkdir()
    (tmp_path / "q" / "0.json").touch()
    with Connection(
        transport="foundation.jobs.transport:Transport", transport_options={"folder": tmp_path}
    ) as broker:
        queue = broker.SimpleQueue("q", no_ack=True)
        queue.put({"job": 1})

        assert queue.get(timeout=5).payload == {"job": 1}
    assert list((tmp_path / "q").iterdir()) == []


def test_an_upload_goes_when_its_import_ends_or_its_preview_expires(member, work):
    for _ in range(2):
        member.post("/import/sessions/", {"files": upload("a.jsonl", claude_lines("Hi")), "agent": "team"})
    second = work()
    member.post(f"/jobs/{second.pk}/confirm/")
    work()
    assert Chunk.objects.count() == 1

    StoredUpload.objects.update(expires_at=timezone.now())
    sweep()

    assert Chunk.objects.count() == 0
    assert "has expired" in member.get(f"/jobs/{second.pk - 1}/").text


def test_a_lease_that_ran_out_while_nobody_could_write_is_not_taken(job):
    last_writable = timezone.now() - timedelta(minutes=2)
    Job.objects.update(state="running", attempts=1, lease_until=timezone.now() - timedelta(minutes=1))

    sweep(last_writable)
    assert Job.objects.get().state == "running"
    sweep(timezone.now())
    assert Job.objects.get().state == "queued"


def fail(error):
    job = services.create_job(actor=COMMAND_LINE, kind="memory.import", title="Test", params={}, inline=True)
    services.end_jobs(Job.objects.filter(pk=job.pk), JobState.FAILED, error=error)


def test_home_has_one_notice_for_failures_and_each_person_dismisses_their_own(viewer, admin):
    for error in ["The disk is full.", *["The key is wrong."] * 5]:
        fail(error)
    home = viewer.get("/")
    assert "6 jobs</a> did not finish" in home.text
    assert home.text.count("The key is wrong.") == 1
    assert "The disk is full." in home.text

    fail("This came after the page was drawn.")
    after = button(home, "Dismiss").press()

    assert "1 job</a> did not finish" in after.text
    assert "The key is wrong." not in after.text
    assert "The key is wrong." in admin.get("/").text
    assert "The key is wrong." in viewer.get("/jobs/").text


def test_the_api_dismisses_for_one_person_and_the_command_line_for_all(cli, api, member, admin):
    fail("The key is wrong.")

    assert api.send("POST", "/jobs/dismiss").json() == {"dismissed": 1}
    assert "did not finish" not in member.get("/").text
    assert "did not finish" in admin.get("/").text
    assert cli("job", "dismiss") == {"dismissed": 1}
    assert "did not finish" not in admin.get("/").text

    services.end_jobs(Job.objects.all(), JobState.FAILED, error="It was tried again.")
    assert "It was tried again." in member.get("/").text
