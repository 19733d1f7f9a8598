"""Alembic behind a real PgBouncer in transaction mode, with no setting for it."""

import os
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from unittest import mock
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection

from benchmarks.services import free_port
from foundation import db
from operations.erasure.files import rewrite_files
from operations.secrets import texts
from tests.environment import DATABASE_URL, PGBOUNCER
from tests.support.factories import ROOT, claude_lines, remember, skill_text, write_files
from tests.support.installation import Installation, wait_for

LEFT_BEHIND = """
    SELECT name FROM pg_settings WHERE source = 'session' AND name !~ '^(TimeZone|application_name|transaction_)'
    UNION ALL SELECT name FROM pg_cursors UNION ALL SELECT name FROM pg_prepared_statements
    UNION ALL SELECT pg_listening_channels()
    UNION ALL SELECT relname FROM pg_class WHERE relpersistence = 't'
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""
MIGRATING = """
    SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE datname = current_database() AND mode = 'AccessExclusiveLock'
"""


@contextmanager
def pgbouncer(folder, database):
    """Yield the database's address behind a pool of two connections, which take turns."""
    server, port = urlsplit(DATABASE_URL), free_port()
    password = f"password={server.password}" if server.password else ""
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={server.hostname} port={server.port or 5432} user={server.username} {password}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    user = ["--user", "postgres"] if os.geteuid() == 0 else []  # It refuses to run as root.
    url = f"postgresql://{server.username}@127.0.0.1:{port}/{database}"

    def is_clean():
        with suppress(psycopg.OperationalError):
            return list_left_behind(url) == []

    with subprocess.Popen([PGBOUNCER, "--quiet", *user, folder / "pgbouncer.ini"]) as process:
        try:
            wait_for(is_clean, 20)
            yield url
            assert list_left_behind(url) == []
        finally:
            process.kill()


@contextmanager
def connected_to(url):
    connection.close()
    with mock.patch.dict(connection.settings_dict, HOST="127.0.0.1", PORT=urlsplit(url).port):
        try:
            yield
        finally:
            connection.close()


def list_left_behind(url):
    with ExitStack() as stack:
        clients = [stack.enter_context(closing(psycopg.connect(url))) for _ in range(2)]
        return [row for client in clients for row in client.execute(LEFT_BEHIND)]


@pytest.mark.pgbouncer
@pytest.mark.postgresql
def test_scans_exports_and_erasures_work_and_leave_nothing_on_a_connection(cli, admin, tmp_path, monkeypatch):
    monkeypatch.setattr(db, "_KEYS_AT_ONCE", 3)
    monkeypatch.setattr(texts, "AT_ONCE", 2)
    files = {"s1.jsonl": claude_lines(*(f"The kale is in bed {number}" for number in range(7)))}
    with pgbouncer(tmp_path, connection.settings_dict["NAME"]) as url, connected_to(url):
        cli("import", write_files(tmp_path / "history", files), "--space", "ana", "--write")
        cli("import", "--skills", write_files(tmp_path / "s", {"a/SKILL.md": skill_text("a")}), "--write")
        remember("The door opens to tapirlemur.", id="door")

        assert cli("secret", "scan")["found"] == 0
        cli("memory", "export", tmp_path / "logs")
        cli("skill", "export", tmp_path / "skills")
        cli("backup", tmp_path / "backup.zip")
        cli("memory", "erase", "door", "--space", "ana", "--reason", "Private")
        wait_for(lambda: rewrite_files(patience=1) == "")

        exported = (tmp_path / "logs" / "transcript.jsonl").read_text().splitlines()
        assert [f"in bed {number}" in line for number, line in enumerate(exported)] == [True] * 7
        assert len(cli("memory", "search", "kale", "--space", "ana")) == 7
        assert "tapirlemur" not in admin.get("/memory/").text
        with connection.cursor() as cursor:
            assert cursor.execute("SELECT current_setting('jit')").fetchone() == ("off",)


@pytest.mark.pgbouncer
@pytest.mark.postgresql
def test_a_killed_migration_frees_its_lock_and_only_one_process_migrates(tmp_path):
    with Installation(tmp_path / "home") as installation, pgbouncer(tmp_path, installation.database) as url:
        installation.env["ALEMBIC_DATABASE_URL"] = url
        killed = installation.start("space", "list")
        wait_for(lambda: installation.execute(MIGRATING))
        killed.kill()

        for process in [installation.start("space", "list") for _ in range(2)]:
            _, errors = process.communicate(timeout=120)
            assert process.returncode == 0, errors
        assert installation.execute(
            "SELECT count(*) - count(DISTINCT (app, name)) FROM django_migrations"
        ) == [(0,)]


def test_no_query_opens_a_cursor_that_would_outlive_its_transaction():
    paths = [path for package in ROOT.glob("*/__init__.py") for path in package.parent.rglob("*.py")]
    product = [path.relative_to(ROOT) for path in paths if not {"tests", "migrations"} & set(path.parts)]
    assert [path.as_posix() for path in product if ".iterator(" in (ROOT / path).read_text()] == [
        "foundation/db.py"
    ]
