"""A coding agent keeps writing to its settings while `connect` runs."""

import json
import os
import threading
import time

import pytest

from alembic_client import settings
from alembic_client.cli import connect
from alembic_site.cli.folder import LocalFolder


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("ALEMBIC_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(connect, "try_hook", lambda setup: {"name": "hook", "ok": True, "detail": ""})
    (tmp_path / ".claude.json").write_text('{"numStartups": 1}')
    return tmp_path / ".claude.json"


def test_what_is_saved_while_the_connection_is_tested_is_kept(cli, saved, monkeypatch):
    def save(*_):
        saved.write_text('{"numStartups": 2}')
        saved.with_name("settings.json").write_text('{"model": "opus"}')
        return []

    monkeypatch.setattr(LocalFolder, "list_tools", save)

    cli("connect", "claude", "--write")

    assert json.loads(saved.read_text())["numStartups"] == 2
    assert "alembic" in json.loads(saved.read_text())["mcpServers"]
    assert json.loads(saved.with_name("settings.json").read_text()).keys() == {"model", "hooks"}


def test_it_waits_for_claude_codes_lock(cli, saved):
    (lock := saved.with_name(".claude.json.lock")).mkdir()

    def finish_saving():
        while not saved.with_name("settings.json").exists():  # Which is written first.
            time.sleep(0.01)
        time.sleep(0.2)
        saved.write_text('{"numStartups": 2}')
        lock.rmdir()

    threading.Thread(target=finish_saving, daemon=True).start()
    cli("connect", "claude", "--write")

    assert json.loads(saved.read_text())["numStartups"] == 2
    assert "alembic" in json.loads(saved.read_text())["mcpServers"]
    assert not lock.exists()


def test_a_lock_whose_holder_died_is_taken_over(cli, saved):
    (lock := saved.with_name(".claude.json.lock")).mkdir()
    os.utime(lock, (0, 0))

    cli("connect", "claude", "--write")

    assert "alembic" in json.loads(saved.read_text())["mcpServers"]


def test_a_file_that_never_holds_still_is_left_to_its_writer(cli, saved, monkeypatch):
    read = settings._read

    def read_and_change(path):
        found = read(path)
        if path == saved:
            saved.write_text(json.dumps({"numStartups": json.loads(found)["numStartups"] + 1}))
        return found

    monkeypatch.setattr(settings, "_read", read_and_change)

    assert "keeps changing" in cli.refusal("connect", "claude", "--write")
    assert json.loads(saved.read_text()).keys() == {"numStartups"}
    assert list(saved.parent.glob(".*claude.json.*")) == []
