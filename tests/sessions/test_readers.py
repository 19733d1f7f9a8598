import gzip
import json
from collections import Counter
from datetime import datetime

import pytest

from alembic_client.histories.reading import zstd
from memory.models import Record, Session
from tests.support.factories import DATA, SAVED_AS, as_bytes, claude_lines, shared_data, write_files, zipped

FOLDER = DATA / "session-cases"
CASES = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
CHATGPT = json.loads((FOLDER / "25-chatgpt-branches.json").read_bytes())
CODEX = (FOLDER / "19-codex-doubled.jsonl").read_bytes()


def texts():
    return list(Record.objects.order_by("id").values_list("text", flat=True))


@pytest.mark.parametrize("case", CASES)
def test_each_case_gives_its_expected_turns(cli, case):
    result = cli.run("import", FOLDER / case, "--write", "--json")

    expected = {
        f"import-{session['id']}-{n}": (
            turn["role"],
            turn["text"],
            turn["at"] and datetime.fromisoformat(turn["at"]),
        )
        for session in CASES[case].get("sessions", [])
        for n, turn in enumerate(session["turns"])
    }
    stored = {
        r.ident: (r.data["role"], r.text, None if "at_inferred" in r.data else r.at)
        for r in Record.objects.all()
    }
    assert stored == expected
    assert result.status == (1 if CASES[case].get("error") else 0)


def test_the_real_samples_match_the_second_opinion(cli):
    folder = shared_data("session-samples")
    counts = json.loads((folder / "counts.json").read_bytes())
    counts["gemini-cli/rewind.jsonl"] |= {"user": 2, "assistant": 2}  # That parser ignored the file's rewind.

    for number, (name, expected) in enumerate(counts.items()):
        report = cli("import", folder / name, "--agent", f"a{number}", "--write")

        # Nor did it look into tool calls, for answers, refusals and plans.
        said = Record.objects.filter(space=f"a{number}").exclude(
            source_key__regex=r":(question|answer|reason|plan)(\W|$)"
        )
        roles = Counter(record.data["role"] for record in said)
        assert {
            "sessions": report["sessions"],
            "user": roles["user"],
            "assistant": roles["assistant"],
        } == expected, name
        assert report["errors"] == 0, name
        assert report["redacted"] == 0, name


def test_a_missing_time_is_the_previous_turns_or_the_sessions_and_is_marked(cli):
    cli("import", FOLDER / "26-chatgpt-missing-fields.json", FOLDER / "21-codex-flat-old.jsonl", "--write")

    inferred = [
        record
        for record in cli("memory", "transcript", "list", "--agent", "team")
        if record.get("at_inferred")
    ]

    assert [(record["text"], record["at"]) for record in inferred] == [
        ("Not this week.", "2026-03-02T10:00:01.250000Z"),
        ("About five centimetres.", "2026-03-02T10:00:00Z"),
        ("How deep for garlic?", "2026-03-02T10:00:00Z"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rollout.jsonl.zst", zstd.compress(CODEX[:900]) + zstd.compress(CODEX[900:])),
        ("rollout.jsonl.gz", gzip.compress(CODEX)),
        ("a.zip", zipped({"sessions/r.jsonl.zst": zstd.compress(CODEX), "sessions/r.jsonl": CODEX})),
        ("no-suffix", CODEX),
    ],
    ids=["zst", "gz", "both in a zip", "no suffix"],
)
def test_a_rollout_is_read_however_it_is_packed(cli, tmp_path, name, content):
    assert cli("import", write_files(tmp_path, {name: content}) / name, "--write")["new"] == 5


@pytest.mark.parametrize(
    "files",
    [
        {"conversations.json": json.dumps(CHATGPT)},
        {"conversations.json": json.dumps({"conversations": CHATGPT}, indent=1)},
        {"one.json": json.dumps(CHATGPT[0], indent=1)},
        {
            "portal.zip": zipped(
                {"x/inner.zip": zipped({"conversations-000.json": json.dumps(CHATGPT), "user.json": "{}"})}
            )
        },
    ],
    ids=["array", "wrapped", "single", "zip in a zip"],
)
def test_a_chatgpt_export_is_read_in_each_container(cli, tmp_path, files):
    report = cli("import", write_files(tmp_path, files), "--write")

    assert texts() == ["Name a climber.", "Clematis."]
    assert report["problems"] == []


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    "case", ["02-claude-split-message.jsonl", "22-codex-paginated.jsonl", "29-chatgpt-citation-markers.json"]
)
def test_a_history_is_the_same_however_it_was_saved(cli, tmp_path, save, case):
    write_files(tmp_path, {case.upper(): save((FOLDER / case).read_text(encoding="utf-8"))})

    report = cli("import", tmp_path, "--write")

    assert texts() == [turn["text"] for turn in CASES[case]["sessions"][0]["turns"]]
    assert report["problems"] == []


def test_claude_ai_gives_the_latest_branch_without_attachments(cli, tmp_path):
    def message(uuid, parent, sender, text, second):
        content = [{"type": "text", "text": text}, {"type": "tool_result", "text": "Tool output"}]
        at = f"2026-03-02T10:00:0{second}Z"
        return {
            "uuid": uuid,
            "parent_message_uuid": parent,
            "sender": sender,
            "content": content,
            "created_at": at,
        }

    messages = [
        message("a", "root", "human", "Hi", 0),
        message("c", "a", "assistant", "New", 2),
        message("b", "a", "assistant", "Old", 1),
    ]
    messages[0]["attachments"] = [{"extracted_content": "Not typed"}]
    write_files(
        tmp_path,
        {"conversations.json": json.dumps([{"uuid": "c1", "name": "Greeting", "chat_messages": messages}])},
    )

    cli("import", tmp_path, "--write")

    assert texts() == ["Hi", "New"]
    assert Session.objects.values_list("title", "source").get() == ("Greeting", "claude-ai")


def test_gemini_is_replayed_as_a_log_of_changes(cli, tmp_path):
    def message(ident, kind, content):
        return {"id": ident, "type": kind, "content": content, "timestamp": "2026-03-02T10:00:00Z"}

    lines = [
        {"sessionId": "g1", "projectHash": "x", "kind": "main"},
        {"$set": {"messages": [message("0", "user", [{"text": "<session_context>Set-up"}])]}},
        message("1", "user", [{"text": "Question"}]),
        message("2", "gemini", ""),
        message("3", "user", [{"functionResponse": {}}, {"text": "Tool output"}]),
        message("2", "gemini", "Answer"),
        message("4", "user", "Taken back"),
        message("5", "gemini", "So was this"),
        {"$rewindTo": "4"},
        message("6", "info", "Notice"),
    ]
    old = {"sessionId": "g2", "projectHash": "x", "messages": [message("1", "user", "Old form")]}

    cli("import", write_files(tmp_path, {"a.jsonl": lines, "b.json": json.dumps(old, indent=2)}), "--write")

    assert sorted(texts()) == ["Answer", "Old form", "Question"]


def test_a_session_keeps_its_title_source_project_model_and_times(cli, tmp_path):
    titles = [
        {"type": "custom-title", "customTitle": "Mine", "sessionId": "s1"},
        {"type": "ai-title", "aiTitle": "Theirs", "sessionId": "s1"},
    ]
    cli(
        "import",
        write_files(tmp_path, {"a.jsonl": claude_lines("Hi", "Hello") + titles, "b.jsonl": CODEX}),
        "--write",
    )

    sessions = {session["source"]: session for session in cli("session", "list")}

    facts = {
        "title": "Mine",
        "project": "/srv/garden",
        "model": "claude-sonnet-5-5",
        "ended_at": "2026-03-02T10:00:01Z",
    }
    assert sessions["claude"].items() >= facts.items()
    assert sessions["codex"]["title"] == "Measure it."


def test_slash_commands_count_only_with_arguments_and_reminders_are_cut(cli, tmp_path):
    command = (
        "<command-message>x</command-message><command-name>/fix</command-name><command-args>{}</command-args>"
    )
    typed = (
        "<system-reminder>Injected</system-reminder>\nTyped\n<system-reminder>Also injected</system-reminder>"
    )
    write_files(
        tmp_path, {"a.jsonl": claude_lines(command.format("the gate"), "", command.format(""), "", typed)}
    )

    cli("import", tmp_path, "--write")

    assert texts() == ["/fix the gate", "Typed"]


def test_a_format_that_was_not_asked_for_is_refused_by_name(cli, tmp_path):
    write_files(tmp_path, {"a.jsonl": as_bytes(claude_lines("Hi"))})

    assert "from Claude Code" in cli.refusal("import", tmp_path, "--format", "codex")
    assert cli("import", tmp_path, "--format", "claude")["turns"] == 1
