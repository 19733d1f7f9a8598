import json
import subprocess
import sys
import zipfile

import pytest

from memory import index
from memory.models import Record
from tests.support.factories import DATA, employee_file, remember, write_files
from tests.support.installation import Installation, wait_for
from tests.support.provider import Reply

STORES = sorted((DATA / "stores").glob("*.zip"))


def tables(path):
    """Without what a running server keeps writing."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".jsonl") and "pulse" not in name]
        return {name: [json.loads(line) for line in archive.read(name).splitlines()] for name in names}


def as_far_as(old, new):
    """`new` without the keys that have been added since."""
    if isinstance(old, dict):
        return {key: as_far_as(value, new[key]) for key, value in old.items()}
    return [as_far_as(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def check_what_has_moved(installation, then, now):
    """Each is taken out of `then` once it has been found in its new place."""
    cited = {(row["record_id"], row["turn_id"], row["start"]) for row in now["memory_citation.jsonl"]}
    assert {
        (row["record_id"], row["turn_id"], row["start"]) for row in then.pop("memory_evidence.jsonl")
    } <= cited
    for old, new in zip(then["agent_sessions_claim.jsonl"], now["agent_sessions_claim.jsonl"], strict=True):
        data = old.pop("data")
        assert as_far_as(data, new["data"]) == data
    seen = [
        *then.pop("employees_sighting.jsonl"),
        *then.pop("conversations_segment_records.jsonl"),
        *then.pop("conversations_message_records.jsonl"),
    ]

    def pair(row):
        return [row["record_id"], *(row.get(f"{one}_id") or 0 for one in ("run", "segment", "message"))]

    assert sorted(map(pair, seen)) == sorted(map(pair, now["memory_exposure.jsonl"])) != []
    for segment in then["conversations_segment.jsonl"]:
        del segment["thinking_from"]
        lines = segment["system"].split("\n")
        own = [row for row in now["memory_exposure.jsonl"] if row["segment_id"] == segment["id"]]
        assert [[row["record_id"], lines[row["line"]]] for row in own] == segment.pop("memory")
    keys = {row["key"]: row["reply"] for row in now.pop("jobs_rememberedrequest.jsonl")}
    assert then.pop("jobs_rememberedrequest.jsonl", []) == []
    for turn in then["conversations_turn.jsonl"]:
        assert keys[f"conversations.turn {turn.pop('key')}"] == turn["job_id"]
    results = {job["id"]: job["result"] for job in installation("job", "list")}
    for job, stored in zip(then["jobs_job.jsonl"], now["jobs_job.jsonl"], strict=True):
        result = job.pop("result") or {}
        assert "response" not in (stored["result"] or {})
        assert as_far_as(result, results[job["id"]] or {}) == result


@pytest.mark.parametrize("store", STORES, ids=lambda path: path.name)
def test_an_earlier_releases_store_is_migrated_and_read_whole(installation, provider, tmp_path, store):
    installation("restore", store)
    installation("backup", tmp_path / "again.zip")

    then, now = tables(store), tables(tmp_path / "again.zip")
    for row in then["accounts_token.jsonl"]:  # The upgrade revokes those of disabled people.
        del row["revoked_at"]
    check_what_has_moved(installation, then, now)
    for name, rows in then.items():
        assert [{key: new[key] for key in old} for old, new in zip(rows, now[name], strict=True)] == rows, (
            name
        )
    assert (
        installation("memory", "search", "idempotency", "--agent", "example", "--store", "decision")[0][
            "status"
        ]
        == "approved"
    )
    [conversation] = installation("conversation", "list")
    resumed = installation(
        "chat",
        conversation["employee"],
        "--resume",
        conversation["conversation"],
        "--message",
        "Hi",
        "--online",
    )
    assert resumed["response"] == "Done."
    assert provider.refused == []
    with pytest.raises(Exception, match="append-only"):
        installation.execute("DELETE FROM memory_record")


def test_a_store_of_the_first_format_gains_what_later_releases_keep(installation):
    installation("restore", DATA / "stores" / "format-1.zip")

    preview = installation("employee", "run", "ana", "--goal", "Refunds?")
    assert preview["memory"] == []
    assert preview["left_out"]["withdrawn"] == 4
    assert {one["user"]: bool(one["revoked_at"]) for one in installation("token", "list")} == {
        "eve": True,
        "mel": False,
    }
    assert [call["estimated"] for call in installation("spend", "calls")] == [True, False, False, False]
    assert installation.execute("SELECT kind FROM jobs_job WHERE is_private") == [("sessions.import",)]
    claims = [
        one for one in installation("memory", "semantic", "list", "--agent", "example") if "quote" in one
    ]
    decisions = installation("memory", "decision", "list", "--agent", "example")
    assert {one["project"] for one in claims + decisions} == {"example.invalid/harbour"}
    assert not any(one["private"] for one in installation("space", "list"))
    assert "is used by ana" in installation.run("skill", "remove", "example-release-check").stderr


def test_a_backup_of_a_running_sqlite_server_restores_here_and_repeats_no_call(
    installation, provider, tmp_path
):
    with Installation(tmp_path / "old" / "home", database_url="") as old:
        api = old.serve("--demo").api()
        provider.will(Reply("Half", gate=(gate := provider.gate())))
        api.post("/employees/example-support-writer/chat", json={"message": "Hi"})
        wait_for(lambda: provider.requests)
        old("backup", tmp_path / "b.zip")
        gate.set()
        expected = old("employee", "run", "example-release-manager", "--goal", "zzz")

    installation("restore", tmp_path / "b.zip")

    assert installation("employee", "run", "example-release-manager", "--goal", "zzz") == expected
    jobs = [job for job in installation("job", "list") if not job["title"].startswith("Example")]
    assert [job["state"] for job in jobs] == ["cancelled"]
    assert len(installation("spend")["unresolved"]) == 1
    assert "not empty" in installation.run("restore", tmp_path / "b.zip").stderr
    assert (tmp_path / "b.zip").stat().st_mode & 0o077 == 0


def test_a_restore_is_audited_and_repeats_no_scheduled_run(installation, tmp_path):
    employee = employee_file(schedule=[{"cron": "0 9 * * 1", "goal": "Report.", "online": True}])
    with Installation(tmp_path / "old" / "home", database_url="") as old:
        old("employee", "import", write_files(tmp_path / "e", {"ana.json": json.dumps(employee)}), "--write")
        schedules = old("schedule", "list")
        old.execute("UPDATE employees_schedule SET next_at = '2020-01-06 09:00:00'")
        old("backup", tmp_path / "b.zip")

    installation("restore", tmp_path / "b.zip")

    assert installation("schedule", "list") == schedules
    assert installation("audit")[0]["action"] == "setting.restored"


def test_a_backup_from_before_a_migration_is_restored_to_its_own_schema_and_migrated(installation, tmp_path):
    with zipfile.ZipFile(STORES[0]) as whole, zipfile.ZipFile(tmp_path / "old.zip", "w") as old:
        manifest = json.loads(whole.read("manifest.json"))
        manifest["migrations"] = [
            [app, name] for app, name in manifest["migrations"] if app != "gateway" or name < "0002"
        ]
        old.writestr("manifest.json", json.dumps(manifest))
        for name in set(whole.namelist()) - {"manifest.json"}:
            old.writestr(name, whole.read(name))

    installation("restore", tmp_path / "old.zip")

    assert installation.execute("SELECT 1 FROM django_migrations WHERE name = '0002_price_time'") == [(1,)]
    assert len(installation("job", "list")) == manifest["rows"]["jobs_job"]


def test_records_from_before_standings_and_shelves_are_still_listed_and_found(installation, tmp_path):
    def read(store):
        return (
            store.execute("SELECT * FROM memory_standing ORDER BY record_id"),
            store("review", "list"),
            store("memory", "search", "idempotency", "--agent", "example"),
        )

    with zipfile.ZipFile(STORES[0]) as whole, zipfile.ZipFile(tmp_path / "old.zip", "w") as old:
        manifest = json.loads(whole.read("manifest.json"))
        assert ["memory", "0004_standings_and_shelves"] not in manifest["migrations"]
        manifest["rows"]["memory_standing"] = 0
        changed = {"manifest.json": json.dumps(manifest), "memory_standing.jsonl": ""}
        for name in whole.namelist():
            old.writestr(name, changed.get(name, whole.read(name)))
    installation("restore", STORES[0])
    with Installation(tmp_path / "older" / "home", template=installation.template) as older:
        older("restore", tmp_path / "old.zip")

        assert all(read(installation))
        assert read(older) == read(installation)


@pytest.mark.parametrize("step", ["migrate", "index.rebuild", "park_abandoned_calls"])
def test_a_restore_that_is_killed_leaves_an_empty_store_that_can_be_restored(installation, step):
    script = (
        "import os, django; django.setup(); from operations import backup; from alembic_site import cli\n"
    )
    script += f"backup.{step} = lambda *_: os._exit(9); cli.main()"
    environment = installation.env | {"DJANGO_SETTINGS_MODULE": "alembic_site.settings"}

    killed = subprocess.run(
        [sys.executable, "-c", script, "restore", STORES[0]], env=environment, check=False
    )

    assert killed.returncode == 9
    assert installation.execute("SELECT count(*) FROM memory_record") == [(0,)]
    installation("restore", STORES[0])
    assert installation("memory", "search", "idempotency", "--agent", "example")


def test_an_index_that_is_behind_is_noticed_and_repaired(cli, api, caplog):
    remember("Kale grows.", id="lost")
    remember("Gone for good.", id="erased")
    cli("memory", "erase", "erased", "--agent", "ana", "--reason", "Private")
    assert api.get("/api/v1/ready").json()["index"] is True
    index.rebuild(Record.objects.none())
    remember("Kale is newer.", id="later")

    assert api.get("/api/v1/ready").json()["index"] is False
    assert {one["id"] for one in cli("memory", "search", "kale", "--agent", "ana")} == {"lost", "later"}
    assert api.get("/api/v1/ready").json()["index"] is True
    assert "Adding 1 record" in caplog.text


def test_a_damaged_backup_restores_nothing(installation, tmp_path):
    with zipfile.ZipFile(STORES[0]) as whole, zipfile.ZipFile(tmp_path / "cut.zip", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, b"" if name == "memory_event.jsonl" else whole.read(name))
        for number, line in enumerate([b"5\n", b'{"at": "soon"}\n']):
            with zipfile.ZipFile(tmp_path / f"row{number}.zip", "w") as odd:
                for name in whole.namelist():
                    odd.writestr(name, whole.read(name) + line * (name == "memory_record.jsonl"))
    write_files(tmp_path, {"other.zip": employee_file()})

    assert "does not exist" in installation.run("backup", tmp_path / "absent" / "b.zip").stderr
    for name in ("cut.zip", "row0.zip", "row1.zip", "other.zip"):
        assert "Nothing was restored" in installation.run("restore", tmp_path / name).stderr
    assert "is not a backup" in installation.run("backup", tmp_path / "other.zip").stderr
    assert installation("restore", STORES[0])["rows"]["memory_record"] > 0
