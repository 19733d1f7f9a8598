"""Getting erased text out of the database's files, and saying so truly while it is still there."""

import sqlite3
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from foundation.jobs.models import Job
from foundation.jobs.services import note_worker_alive
from memory import index
from memory.models import Remnant, Rewrite
from operations.erasure import files, services
from operations.sweeper import sweep
from tests.environment import DATABASE_URL
from tests.support.factories import remember
from tests.support.installation import wait_for

pytestmark = pytest.mark.sql
ERASE = ("memory", "erase", "a", "--space", "ana", "--reason", "Private")


@pytest.fixture(autouse=True)
def secret():
    """No other module uses these words, since the rows that its tests leave are in the same files."""
    remember("The vault phrase is numbatokapi.", id="a", when={"commands": ["open numbatokapi"]})


def is_in_files(word="numbatokapi"):
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        paths = database.parent.glob(f"{database.name}*")
    else:
        with connection.cursor() as cursor:
            cursor.execute("CHECKPOINT")
            cursor.execute(
                "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = current_database()"
            )
            data, oid = cursor.fetchone()
        paths = Path(data, "base", str(oid)).iterdir()
    return any(word.encode() in path.read_bytes() for path in paths)


def fill_disk(*_, **__):
    full = sqlite3.OperationalError("database or disk is full")
    full.sqlite_errorname = "SQLITE_FULL"
    raise OperationalError(str(full)) from full


@pytest.mark.postgresql
@pytest.mark.parametrize("where", ["another database", "the same database"])
def test_an_older_transaction_is_named_and_waited_for(cli, admin, work, monkeypatch, where):
    database = {"dbname": connection.settings_dict["NAME"]} if where == "the same database" else {}
    with monkeypatch.context() as patch, psycopg.connect(DATABASE_URL, **database) as other:
        patch.setattr(files, "WAIT_SECONDS", 0.2)
        other.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        other.execute("SELECT 1" if database else "SELECT txid_current()")

        said = cli.run(*ERASE).out
        page = f"/jobs/{Job.objects.get().pk}/"
        sweep()

        assert "older than the erasure is still open" in said
        assert "may still be in the free space" in admin.get(page).text
        assert Job.objects.count() == 1

    wait_for(lambda: sweep() or Job.objects.count() == 2)
    assert work().result == {"erasures": 1}
    assert not is_in_files()
    assert "free space" not in admin.get(page).text


@pytest.mark.postgresql
def test_only_the_tables_concerned_are_rewritten_and_their_statistics_go_too(cli, api_as, work):
    remember("The other phrase is numbatokapi too.", id="b")
    for ident in "ab":
        api_as("admin").send("POST", "/erasures/record", {"agent": "ana", "id": ident, "reason": "Private"})
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")

    with CaptureQueriesContext(connection) as queries:
        work()

    rewritten = " ".join(one["sql"] for one in queries if one["sql"].startswith("VACUUM (FULL"))
    assert "memory_record" in rewritten
    assert not any(table in rewritten for table in ("employees_run", "gateway_call", "memory_action"))
    assert not is_in_files()


def test_a_large_database_is_rewritten_once_for_several_erasures(cli, api_as, work, monkeypatch):
    monkeypatch.setattr(files, "SMALL_BYTES", 0)
    note_worker_alive()
    remember("The door opens to tapirlemur.", id="b")

    first = cli(*ERASE)
    said = cli.run("memory", "erase", "b", "--space", "ana", "--reason", "Private").out
    sweep()

    assert first["rewrite"]["obstacle"] == ""
    assert "A worker rewrites them after" in said
    assert not Remnant.objects.exists()
    assert Job.objects.count() == 2

    Rewrite.objects.filter(pk=Job.objects.first().pk).update(due_at=timezone.now() - timedelta(seconds=1))
    sweep()
    sweep()

    assert work().result == {"erasures": 2}
    assert Job.objects.count() == 3
    assert "rewrite" not in api_as("admin").read(f"/jobs/{Job.objects.first().pk}")["result"]
    assert not is_in_files()
    assert not is_in_files("tapirlemur")


def test_a_disk_that_fills_during_the_rewrite_is_named_and_the_next_command_goes_on(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(index, "compact", fill_disk)
        patch.setattr(files, "_renew_statistics", fill_disk)

        assert "The disk is full" in cli.run(*ERASE).out
        assert "The disk is full" in cli.run("employee", "list").err

    wait_for(lambda: not cli.run("employee", "list").err)
    assert not Rewrite.objects.exists()
    assert not is_in_files()


def test_a_disk_that_fills_during_the_scrub_is_named_however_often_it_is_tried(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(services, "scrub_sessions", fill_disk)

        assert "The disk is full" in cli.refusal(*ERASE)
        for _ in range(12):
            assert "has not finished" in cli.run("employee", "list").err

    cli("employee", "list")
    assert Job.objects.get().state == "done"
    assert not is_in_files()


def test_an_erasure_that_is_killed_while_it_rewrites_goes_on(cli, monkeypatch):
    def interrupt(**_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(files, "rewrite_files", interrupt)
        assert cli.run(*ERASE).status != 0

    cli("employee", "list")

    assert Job.objects.get().result["records"] == 1
    assert not is_in_files()
