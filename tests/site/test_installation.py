"""The real command, server and worker, each in its own process."""

import os
import signal
import socket
import subprocess
import sys

import httpx2
import psycopg
import pytest
import redis

from tests.environment import REDIS_URL, USER_ENVIRONMENT
from tests.support.factories import ROOT, as_bytes, claude_lines, employee_file
from tests.support.installation import Installation, finished, is_alive, wait_for
from tests.support.provider import Reply


def start_turn(api):
    api.put("/employees/ana", json=employee_file(stores=["transcript", "episodic"], agents=["ana", "team"]))
    digest = api.post("/employees/ana/dry-run", json={"goal": "Which bed?"}).json()["digest"]
    return api.post("/employees/ana/runs", json={"goal": "Which bed?", "digest": digest})


def test_a_worker_imports_and_runs_a_turn_and_is_replaced_when_it_dies(installation, provider):
    server = installation.serve()
    api = server.api()
    files = {"files": ("a.jsonl", as_bytes(claude_lines("Which bed is driest?", "The east bed.")))}
    assert (
        finished(api, api.post("/imports/sessions", files=files, data={"agent": "team", "write": "true"}))[
            "result"
        ]["new"]
        == 2
    )

    os.kill(server.worker, signal.SIGKILL)
    job = finished(api, start_turn(api))

    assert job["state"] == "done"
    assert job["result"]["recorded"] is True
    assert "The east bed." in provider.requests[0]["system"]
    assert "Traceback" not in server.log


def test_a_worker_killed_during_a_call_never_sends_it_again(installation, provider):
    server = installation.serve()
    api = server.api()
    provider.will(Reply("Half", gate=provider.gate()))
    started = start_turn(api)
    wait_for(lambda: api.get(f"/jobs/{started.json()['id']}").json()["output"] == "Half")

    os.kill(server.worker, signal.SIGKILL)
    installation.execute("UPDATE jobs_job SET lease_until = created_at")  # Rather than wait for the lease.

    assert finished(api, started)["state"] == "waiting"
    assert len(provider.requests) == 1
    assert len(installation("spend")["unresolved"]) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_the_server_leaves_no_worker(installation, number):
    server = installation.serve()
    worker = server.worker

    status = server.stop(number)

    wait_for(lambda: not is_alive(worker))
    assert status == (-9 if number == signal.SIGKILL else 0)
    assert "Traceback" not in server.log


def test_the_secret_key_is_kept_and_the_setup_link_is_printed_only_without_an_admin(installation):
    first = installation.serve("--no-worker")
    key = installation.home / "secret-key"
    secret = key.read_text()
    assert "Create the first admin" in httpx2.get(first.setup_link).text
    assert installation("user", "add", "ada", "--role", "admin")["link"].startswith(first.url)
    first.stop()

    second = installation.serve("--no-worker")

    assert second.setup_link is None
    assert key.read_text() == secret
    assert (key.stat().st_mode & 0o077) == 0
    assert second.url.startswith("http://127.0.0.1:")
    assert "URLconf" not in httpx2.get(f"{second.url}/nowhere/").text
    assert httpx2.get(f"{second.url}/sign-in/", headers={"Host": "other.example"}).status_code == 400


def test_a_separate_worker_takes_what_was_queued_before_it_started(installation):
    api = installation.serve("--no-worker").api()
    started = start_turn(api)

    installation.start("worker")

    assert finished(api, started)["state"] == "done"


def test_an_oversized_body_is_refused(installation):
    installation.env["ALEMBIC_MAX_UPLOAD_MB"] = "1"
    api = installation.serve("--no-worker").api()

    for response in (
        api.post("/imports/sessions", files={"files": ("a.jsonl", b"x" * 3 * 2**20)}),
        api.post("/memory/semantic", content=iter([b"x" * 2**20] * 9)),
    ):
        assert response.status_code == 413
        assert "MB" in response.json()["detail"]


def test_the_demo_is_marked_and_safe_to_repeat(installation):
    for _ in range(2):
        installation.serve("--demo", "--no-worker").stop()

    listed = [installation(noun, "list") for noun in ("employee", "skill", "session")]

    assert [[one["example"] for one in things] for things in listed] == [[True] * 2, [True] * 2, [True] * 3]
    preview = installation("employee", "run", "example-release-manager", "--goal", "What blocks release 2.4?")
    assert "import-example-migration-2" in preview["memory"][:4]


def test_commands_started_at_once_on_an_empty_folder_all_work(tmp_path):
    with Installation(tmp_path / "home") as empty:
        adding = [
            empty.start("memory", "semantic", "add", "--agent", "a", "--record", {"fact": str(n)})
            for n in range(5)
        ]
        assert [process.communicate()[1] for process in adding] == [""] * 5
        assert len(empty("memory", "semantic", "list", "--agent", "a")) == 5


def test_a_command_that_calls_no_model_loads_neither_the_sdk_nor_celery(installation, tmp_path):
    (tmp_path / "ana.json").write_bytes(as_bytes(employee_file()))
    installation("employee", "import", tmp_path / "ana.json", "--write")
    installation.env["PYTHONPROFILEIMPORTTIME"] = "1"

    loaded = installation.run("employee", "run", "ana", "--goal", "Go").stderr

    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in loaded.splitlines()}
    assert "employees" in packages
    assert not packages & {"anthropic", "celery", "ninja", "mcp"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALEMBIC_MONTHLY_BUDGET_USD", "NaN"),
        ("ALEMBIC_DATABASE_URL", "mysql://u:hunter2@h/d"),
        ("ALEMBIC_REDIS_URL", "here"),
    ],
)
def test_a_wrong_setting_is_one_line_with_its_name(installation, name, value):
    installation.env[name] = value

    done = installation.run("spend")

    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert done.stderr.split()[0] == name
    assert "hunter2" not in done.stderr


def test_a_busy_port_is_one_line_and_wrong_usage_is_status_2(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = installation.run("serve", "--port", taken.getsockname()[1])

    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "--port" in done.stderr
    assert [
        installation.run(*words.split()).returncode for words in ("import", "memory dreams list", "nonsense")
    ] == [2, 2, 2]


@pytest.mark.postgresql
@pytest.mark.redis
def test_the_two_variables_move_the_data_to_postgresql_and_the_messages_to_redis(installation):
    broker = redis.Redis.from_url(REDIS_URL)
    waiting = broker.llen("alembic")

    start_turn(installation.serve("--no-worker").api())

    assert broker.llen("alembic") == waiting + 1
    with psycopg.connect(installation.env["ALEMBIC_DATABASE_URL"]) as connection:
        assert connection.execute("SELECT count(*) FROM employees_run").fetchone() == (1,)
    assert not list(installation.home.glob("*.sqlite3"))


def test_a_wheel_works_outside_the_checkout(tmp_path):
    target = tmp_path / "site"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        target,
        ROOT,
    ]
    subprocess.run(install, check=True, env=USER_ENVIRONMENT, capture_output=True)

    with Installation(tmp_path / "home", command=str(target / "bin" / "alembic-hermes")) as installed:
        # With no site-packages hooks, so that nothing can come from the checkout.
        libraries = [path for path in sys.path if path.endswith("site-packages")]
        installed.env["PYTHONPATH"] = os.pathsep.join([str(target), *libraries])
        installed.command = [getattr(sys, "_base_executable", sys.executable), "-S", installed.command]
        server = installed.serve("--demo", "--no-worker")

        assert "Create the first admin" in httpx2.get(server.setup_link).text
        for asset in ("alembic.css", "alembic.js", "icons.svg"):
            assert httpx2.get(f"{server.url}/static/{asset}").status_code == 200
        assert len(installed("employee", "list")) == 2
