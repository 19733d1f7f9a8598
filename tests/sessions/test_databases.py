"""Reading a database that its agent is using, wherever it lies and whatever state it is in."""

import shutil
import tempfile
from contextlib import closing

import pytest

from tests.support.factories import claude_lines, upload, write_files, zipped
from tests.support.histories import insert, open_agents_database, said, write_database
from tests.support.installation import wait_for

TURNS = 22


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "hermes"


@pytest.fixture
def live(folder):
    with closing(open_agents_database(folder / "state.db", "hermes")) as database:
        yield database


def say(database, text):
    insert(database, "sessions", id=text, source="cli", started_at=1.8e9)
    insert(database, "messages", session_id=text, role="user", content=text, timestamp=1.8e9)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_is_read_with_its_log_while_locked_and_nothing_is_left_behind(
    cli, folder, live, tmp_path, monkeypatch
):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    live.execute("BEGIN EXCLUSIVE")
    say(live, "Not committed")
    before = contents(folder)

    assert cli("import", folder / "state.db", "--write")["new"] == TURNS

    assert contents(folder) == before
    assert contents(scratch) == {}


def test_no_file_appears_beside_a_closed_one(cli, folder):
    write_database(folder / "state.db", "hermes")

    assert cli("import", folder)["new"] == TURNS
    assert list(contents(folder)) == ["state.db"]


def test_growth_in_the_log_alone_is_a_change(cli, folder, live):
    cli("import", folder, "--write")
    before = contents(folder)["state.db"]
    say(live, "Later")

    assert [cli("import", folder, "--write")["new"] for _ in range(2)] == [1, 0]
    assert contents(folder)["state.db"] == before


def test_a_watch_sees_it_too(installation, folder, live):
    def stored():
        return [text for (text,) in installation.execute("SELECT text FROM memory_record")]

    installation("session", "list")
    installation.start("import", folder / "state.db", "--write", "--watch")
    wait_for(lambda: len(stored()) == TURNS)
    say(live, "Later")

    wait_for(lambda: "Later" in stored())
    assert len(stored()) == TURNS + 1


def test_a_log_that_starts_over_during_the_copy_loses_nothing(cli, folder, live, monkeypatch):
    copy, calls = shutil.copyfileobj, []

    def copy_and_write(source, target):
        copy(source, target)
        calls.append(source)
        if len(calls) == 1:
            live.execute("PRAGMA wal_checkpoint(RESTART)")
            say(live, "Meanwhile")

    monkeypatch.setattr(shutil, "copyfileobj", copy_and_write)

    assert cli("import", folder)["new"] == TURNS + 1


@pytest.mark.parametrize("is_zipped", [False, True])
def test_it_can_be_uploaded_with_its_log(api, work, folder, live, is_zipped):
    files = {"h.zip": zipped(contents(folder))} if is_zipped else contents(folder)

    api.post(
        "/api/v1/imports/sessions",
        {"files": [upload(*file) for file in files.items()], "agent": "team", "write": True},
    )

    assert work().result["problems"] == []
    assert len(said()) == TURNS


def test_uploaded_logs_are_not_guessed_to_their_databases(api, work, folder, live):
    api.post(
        "/api/v1/imports/sessions", {"files": [upload(*file) for file in [*contents(folder).items()] * 2]}
    )

    assert "Zip their folders" in work().result["problems"][0]["reason"]


@pytest.mark.parametrize(
    ("name", "words"), [("state.db", "state.db-wal"), ("state.db-wal", "with its database")]
)
def test_half_of_the_pair_asks_for_the_other(cli, folder, live, tmp_path, name, words):
    assert words in cli.refusal("import", shutil.copy(folder / name, tmp_path))


@pytest.mark.parametrize(
    ("name", "database", "sign"),
    [("hermes", "state.db", "SOUL.md"), ("opencode", "opencode.db", "log/a.log")],
)
def test_an_agents_own_folder_gives_only_its_history(cli, folder, name, database, sign):
    write_database(folder / database, name)
    write_files(folder, {"tests/a.jsonl": claude_lines("A sample")})
    assert len(cli("import", folder)["files"]) == 2
    write_files(folder, {sign: "x", "cache/models.json": {"a": 1}})

    report = cli("import", folder)

    assert [one["format"] for one in report["files"]] == [name]
    assert report["problems"] == []


def test_a_bad_row_costs_only_itself(cli, folder):
    write_database(
        folder / "a.db", "opencode", "UPDATE part SET data = x'7bff' WHERE data LIKE '%One more thing%'"
    )

    report = cli("import", folder, "--write")

    assert report["new"] == 14
    assert len(report["problems"]) == 1
    assert "is not a JSON object" in report["problems"][0]["reason"]


@pytest.mark.parametrize(
    ("name", "table", "column"),
    [
        ("hermes", "messages", column)
        for column in ("role", "content", "tool_calls", "tool_call_id", "timestamp")
    ]
    + [("hermes", "sessions", column) for column in ("source", "model_config", "parent_session_id", "cwd")]
    + [
        ("opencode", "message", "data"),
        ("opencode", "message", "time_created"),
        ("opencode", "session", "title"),
    ],
)
def test_a_value_of_any_type_breaks_nothing(cli, folder, name, table, column):
    for number, value in enumerate(["NULL", "x'ff00'", "9e999", "'[7]'", "CAST(x'ff' AS TEXT)", "id"]):
        write_database(folder / f"{number}.db", name, f"UPDATE {table} SET {column} = {value}")
    write_files(folder, {"good.jsonl": claude_lines("Kale")})

    cli("import", folder, "--write")

    assert "> Kale" in said()


def test_a_damaged_page_costs_at_most_its_database(cli, folder):
    whole = write_database(folder / "whole.db", "hermes").read_bytes()
    pages = range(4096, len(whole), 4096)
    write_files(folder, {f"{at}.db": whole[:at] + b"\xff" * 4096 + whole[at + 4096 :] for at in pages})
    write_files(folder, {"cut.db": whole[:6000]})

    report = cli("import", folder, "--write")

    assert len(said()) == TURNS
    assert len({one["path"] for one in report["problems"] if "damaged" in one["reason"]}) == len(pages) + 1


def test_a_view_is_never_run(cli, folder):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT old.* FROM n, old"
    write_database(
        folder / "a.db", "hermes", f"ALTER TABLE sessions RENAME TO old; CREATE VIEW sessions AS {endless}"
    )

    assert "Unknown format" in cli.refusal("import", folder)
