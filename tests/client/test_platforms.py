"""The forms that paths, quoting and settings take on Windows and macOS."""

import json
import shlex
import sys

import pytest

from alembic_client import settings
from alembic_client.histories.repositories import is_path, name_folder, name_project
from alembic_client.settings import Setup, find_hook_problem, join_words, plan_changes

CONNECTION = {"token": "alb_x", "projects": [], "space": ""}


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(settings, "is_windows", lambda: True)


@pytest.mark.usefixtures("windows")
def test_a_windows_line_has_only_what_cmd_and_bash_both_read():
    words = [
        r"C:\Users\Ana O'Neil\bin\alembic-hermes.exe",
        "hook",
        "--home",
        r"D:\R&D",
        "--server",
        "https://a.test",
    ]

    line = join_words(words)

    assert (
        line == '"C:/Users/Ana O\'Neil/bin/alembic-hermes.exe" hook --home "D:/R&D" --server https://a.test'
    )


@pytest.mark.parametrize(("is_windows", "program"), [(True, "alembic-hermes.exe"), (False, "alembic-hermes")])
def test_a_hook_in_a_folder_with_spaces_is_written_found_and_removed(
    tmp_path, monkeypatch, is_windows, program
):
    folder = tmp_path / "Application Support" / "Ana's tools"
    folder.mkdir(parents=True)
    (folder / program).touch(0o755)
    monkeypatch.setattr(settings, "is_windows", lambda: is_windows)
    monkeypatch.setattr(sys, "executable", str(folder / "python"))
    monkeypatch.setenv("ALEMBIC_HOME", str(folder / "R&D"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    saved, setup = tmp_path / "settings.json", Setup("claude", "https://a.test")
    saved.write_bytes(b'\xef\xbb\xbf{\r\n  "model": "opus"\r\n}\r\n')  # As Notepad saves it.

    for change in plan_changes(setup, CONNECTION):
        change.write()

    line = json.loads(saved.read_bytes())["hooks"]["Stop"][0]["hooks"][0]["command"]
    expected = [str(folder / program), "hook", "--server", "https://a.test", "--home", str(folder / "R&D")]
    assert shlex.split(line) == expected
    assert find_hook_problem("claude") == ""
    assert plan_changes(setup, CONNECTION) == []

    (folder / program).unlink()
    assert "not there" in find_hook_problem("claude")

    for change in plan_changes(setup, None):
        change.write()
    assert saved.read_bytes() == b'{\r\n  "model": "opus"\r\n}\r\n'


@pytest.mark.parametrize(
    "given", [r"C:\work\shop", "c:/work/shop", r"..\shop", r"\\host\shop", "/Users/ana/shop"]
)
def test_a_path_of_any_system_is_not_taken_for_a_projects_name(given):
    assert is_path(given)


def test_a_projects_name_stays_a_name():
    assert name_project("github.com/acme/shop", name_folder) == "github.com/acme/shop"
