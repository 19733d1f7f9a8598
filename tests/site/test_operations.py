import logging
import subprocess
import sys

import pytest
from django.db import OperationalError

from foundation.jobs.models import Job
from foundation.web import middleware, rates
from tests.support.factories import MODEL, ROOT, claude_lines, hire, write_files
from tests.support.installation import wait_for


def test_the_deployment_check_is_clean_with_a_servers_settings(installation):
    env = installation.env | {
        "ALEMBIC_PUBLIC_URL": "https://alembic.example.com",
        "ALEMBIC_SECRET_KEY": "0123456789abcdef" * 4,
    }
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]

    done = subprocess.run(
        command,
        env=env | {"DJANGO_SETTINGS_MODULE": "alembic_site.settings"},
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0
    assert done.stderr == ""


def test_readiness_reports_database_broker_and_worker(installation):
    api = installation.serve("--no-worker").api("viewer")
    before = api.get("/ready")

    installation.start("worker")

    assert before.status_code == 503
    assert before.json() == {"database": True, "broker": True, "worker": False, "index": True}
    assert wait_for(lambda: api.get("/ready").status_code == 200)


def test_a_database_that_is_down_is_a_503_that_says_so(api, monkeypatch):
    def down(*headers):
        raise OperationalError

    monkeypatch.setattr(middleware, "authenticate_header", down)

    response = api.get("/api/v1/ready")

    assert response.status_code == 503
    assert response.json()["database"] is False


def test_too_many_requests_are_refused_for_that_person_only(api_as, settings, monkeypatch):
    settings.REQUESTS_PER_MINUTE = 3
    monkeypatch.setattr(rates, "monotonic", lambda: 100)
    monkeypatch.setattr(middleware, "REQUESTS", rates.RateLimit())
    busy = api_as("member")

    responses = [busy.get("/api/v1/me") for _ in range(4)]

    assert [one.status_code for one in responses] == [200, 200, 200, 429]
    assert responses[-1]["Retry-After"] == "20"
    assert api_as("viewer").get("/api/v1/me").status_code == 200


def test_mcp_has_the_same_limit_on_requests(installation):
    installation.env["ALEMBIC_REQUESTS_PER_MINUTE"] = "0"
    server = installation.serve("--no-worker")

    response = server.api().post(f"{server.url}/mcp?employee=ana", json={})

    assert response.status_code == 429
    assert "Retry-After" in response.headers


def test_the_log_names_an_error_and_its_place_but_never_quotes_it():
    private, key = "what someone typed", "sk-ant-api03-" + "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0Lm" * 2
    [handler] = [one for one in logging.getLogger().handlers if one.name == "stderr"]
    try:
        try:
            {}[private]
        except KeyError as error:
            raise ValueError(private) from error
    except ValueError:
        message = f"Failed at /join/abc123/ with {key} \x1b[2J\nDETAIL: {private}"
        record = logging.LogRecord("x", logging.ERROR, "", 0, message, (), sys.exc_info())

    logged = handler.format(record)

    assert all(part in logged for part in ("Failed at", "KeyError", "ValueError", "test_operations.py"))
    assert not any(part in logged for part in (private, key, "abc123", "\x1b"))


@pytest.mark.parametrize("what", ["turn", "chat", "distillation", "schedule"])
def test_a_request_that_spends_is_carried_out_once_for_its_key(cli, api, provider, work, tmp_path, what):
    hire(schedule=[{"cron": "0 9 * * 1", "goal": "Go", "online": True}])
    cli(
        "import",
        write_files(tmp_path, {"a.jsonl": claude_lines("We never deploy on Fridays.", "Noted.")}),
        "--write",
    )
    choice = {"agent": "team", "model": MODEL}
    route, body = {
        "turn": (
            "/employees/ana/runs",
            {"goal": "Go", "digest": cli("employee", "run", "ana", "--goal", "Go")["digest"]},
        ),
        "chat": ("/employees/ana/chat", {"message": "Hi"}),
        "distillation": (
            "/distillations",
            choice | {"digest": api.send("POST", "/distillations/dry-run", choice).json()["digest"]},
        ),
        "schedule": (f"/schedules/{cli('schedule', 'list')[0]['id']}/runs", {}),
    }[what]

    def send(route, body):
        response = api.post(f"/api/v1{route}", body, "application/json", headers={"Idempotency-Key": "k"})
        work()
        return response

    assert send(route, body).json() == send(route, body).json()
    assert Job.objects.count() == 1
    assert len(provider.requests) == 1
    assert send("/employees/ana/chat", {"message": "Other"}).status_code == 422
