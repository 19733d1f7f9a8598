"""Each trap is tested by the text under each id, since equal counts can hide shifted turns."""

import json
import os
from datetime import timedelta

import pytest
from django.utils import timezone

from alembic_client.histories import discovery, pipeline
from memory.models import Record
from tests.support.factories import DATA, START, as_bytes, claude_lines, remember, write_files
from tests.support.installation import wait_for


def stored():
    return dict(Record.objects.values_list("ident", "text"))


def numbered(session, *texts):
    return {f"import-{session}-{n}": text for n, text in enumerate(texts)}


@pytest.fixture
def load(cli, tmp_path):
    def load(content, name="a.jsonl"):
        return cli("import", write_files(tmp_path, {name: content}) / name, "--write")

    return load


def codex(*said, **header):
    lines = [{"timestamp": START.isoformat(), "type": "session_meta", "payload": {"id": "t1", **header}}]
    for second, role, text in said:
        payload = {"type": f"{role}_message", "message": text}
        lines.append(
            {
                "timestamp": (START + timedelta(seconds=second)).isoformat(),
                "type": "event_msg",
                "payload": payload,
            }
        )
    return lines


def test_a_preview_writes_nothing_and_a_second_import_adds_nothing(cli, tmp_path):
    write_files(
        tmp_path,
        {"a.jsonl": claude_lines("Next.", "One.", "Next."), "copy.jsonl": claude_lines("Next.", "One.")},
    )

    preview = cli("import", tmp_path)
    assert stored() == {}
    reports = [preview, cli("import", tmp_path, "--write"), cli("import", tmp_path, "--write")]

    assert [(r["written"], r["sessions"], r["turns"], r["new"]) for r in reports] == [
        (False, 1, 5, 3),
        (True, 1, 5, 3),
        (True, 1, 5, 0),
    ]
    assert reports[2]["listing"][0]["title"] == "Next."
    assert stored() == numbered("s1", "Next.", "One.", "Next.")
    assert cli("import", tmp_path, "--agent", "other")["new"] == 3


def test_a_grown_then_moved_then_shortened_file_only_ever_appends(load):
    lines = claude_lines("A", "B", "C", "D")

    news = [
        load(lines[:2])["new"],
        load(lines)["new"],
        load(lines, "moved/b.jsonl")["new"],
        load(lines[2:])["new"],
    ]

    assert news == [2, 2, 0, 0]
    assert stored() == numbered("s1", "A", "B", "C", "D")


def test_a_reply_that_may_be_unfinished_is_held_back_by_its_own_time(load):
    question, first = claude_lines("Go", "First half.", start=timezone.now())
    second = first | {
        "uuid": "next",
        "message": first["message"] | {"content": "Second half.", "stop_reason": "end_turn"},
    }

    report = load([question, first])
    assert "held back" in report["problems"][0]["reason"]
    assert load([question, first])["problems"] == report["problems"]
    load([question, first, second])

    assert stored() == numbered("s1", "Go", "First half.\n\nSecond half.")


def test_a_known_turn_with_other_text_is_reported_and_not_overwritten(load):
    load(claude_lines("A", "B"))

    assert "1 stored turn differs" in load(claude_lines("A", "Changed"))["problems"][0]["reason"]
    assert stored() == numbered("s1", "A", "B")


def test_a_regenerated_reply_is_a_new_turn(load):
    def export(current):
        def node(parent, role, text):
            return {
                "parent": parent,
                "message": {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}},
            }

        mapping = {
            "q": node(None, "user", "Q"),
            "old": node("q", "assistant", "Old"),
            "new": node("q", "assistant", "New"),
        }
        return json.dumps(
            [{"id": "c", "create_time": 1772445600, "mapping": mapping, "current_node": current}]
        )

    for current in ("old", "new", "old"):
        load(export(current), "conversations.json")

    assert stored() == numbered("c", "Q", "Old", "New")


@pytest.mark.parametrize("kind", ["same uuid", "sdk"])
@pytest.mark.parametrize("order", ["parent first", "fork first", "together"])
def test_a_parent_and_its_fork_share_their_turns(cli, load, tmp_path, kind, order):
    parent = claude_lines("A", "B", session="parent")
    renamed = [
        {"uuid": f"new-{n}", "forkedFrom": {"messageUuid": line["uuid"]}} if kind == "sdk" else {}
        for n, line in enumerate(parent)
    ]
    fork = [line | {"sessionId": "fork"} | new for line, new in zip(parent, renamed, strict=True)]
    fork += claude_lines("C", session="fork", first=2)

    if order == "together":
        write_files(tmp_path, {"z.jsonl": parent, "a.jsonl": fork})
        os.utime(tmp_path / "z.jsonl", (1, 1))
        cli("import", tmp_path, "--write")
    for lines in {"parent first": [parent, fork], "fork first": [fork, parent]}.get(order, []):
        load(lines)

    shared_first = numbered("parent", "A", "B") | numbered("fork", "C")
    assert stored() == (numbered("fork", "A", "B", "C") if order == "fork first" else shared_first)


def test_a_codex_fork_warns_until_its_parent_is_there(load):
    fork = (DATA / "session-cases" / "23-codex-fork.jsonl").read_bytes()
    parent = codex(
        (1, "user", "Suggest a hedge."), (2, "agent", "Beech."), id="00000023-0000-4000-8000-000000000001"
    )

    assert "2 turns belong to its parent" in load(fork)["problems"][0]["reason"]
    load(parent, "parent.jsonl")

    assert load(fork)["problems"] == []
    assert sorted(stored().values()) == ["An evergreen one?", "Beech.", "Suggest a hedge.", "Yew."]


def test_a_codex_revert_and_migration_shift_nothing(load):
    load(codex((1, "user", "A"), (2, "agent", "B"), (3, "user", "Undone"), (3, "user", "Undone")))
    load(codex((9, "user", "After the revert")), "revert.jsonl")
    migrated = codex((1, "user", "A"), (2, "agent", "B"), (20, "user", "Later"))
    for line in migrated[1:]:
        kind = {"user_message": "UserMessage", "agent_message": "AgentMessage"}[line["payload"]["type"]]
        line["payload"] = {
            "type": "item_completed",
            "item": {"type": kind, "content": [{"type": "text", "text": line["payload"]["message"]}]},
        }

    load(migrated)

    assert stored() == numbered("t1", "A", "B", "Undone", "Undone", "After the revert", "Later")


def test_a_record_written_under_an_imports_id_costs_no_turn(load):
    remember("By hand", agent="team", id="import-s1-1")

    load(claude_lines("A", "B"))

    assert stored() == {"import-s1-0": "A", "import-s1-1": "By hand", "import-s1-2": "B"}


@pytest.mark.parametrize("fate", ["two at once", "killed"])
def test_imports_that_race_or_die_store_each_turn_once_under_its_position(installation, tmp_path, fate):
    sessions = {f"s{s}": [f"Turn {n} of {s}" for n in range(1500)] for s in range(6)}
    folder = write_files(
        tmp_path / "history", {f"{s}.jsonl": claude_lines(*texts, session=s) for s, texts in sessions.items()}
    )
    installation("spend")

    first = installation.start("import", folder, "--write", "--json")
    if fate == "killed":
        wait_for(lambda: installation.execute("SELECT count(*) FROM memory_record")[0][0])
        first.kill()
    second = installation("import", folder, "--write")
    out, _ = first.communicate()

    expected = {
        ident: text
        for session, texts in sessions.items()
        for ident, text in numbered(session, *texts).items()
    }
    assert dict(installation.execute("SELECT ident, text FROM memory_record")) == expected
    assert fate == "killed" or json.loads(out)["new"] + second["new"] == 9000
    assert {session["turns"] for session in installation("session", "list")} == {1500}


def test_reading_on_a_second_core_gives_the_same_report_and_store(cli, monkeypatch):
    def load(space):
        report = cli("import", DATA / "session-cases", DATA / "field-cases", "--agent", space, "--write")
        turns = (
            Record.objects.filter(space=space).order_by("id").values_list("ident", "text", "actions__input")
        )
        return report | {"agent": ""}, sorted(turns, key=str)

    alone = load("a")
    monkeypatch.setattr(pipeline, "READ_AHEAD_FROM", 0)

    assert load("b") == alone


def test_an_untouched_file_is_not_opened_and_a_changed_one_is_whatever_its_time_says(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(discovery, "_CLOCK_TICK_SECONDS", 0)
    path = write_files(tmp_path / "h", {"a.jsonl": claude_lines("A")}) / "a.jsonl"
    cli("import", path.parent, "--write")
    with monkeypatch.context() as patch:
        patch.setattr(discovery, "_digest", None)
        assert cli("import", path.parent, "--write")["known"] == 1

    before = path.stat()
    path.write_bytes(as_bytes(claude_lines("B", session="s2")))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert cli("import", path.parent, "--write")["new"] == 1
