"""GitHub Copilot CLI, Pi, Hermes Agent and OpenCode, and the agents that are refused by name."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from alembic_client.histories.calls import REFUSED
from memory.models import Session
from tests.support.factories import DATA, claude_lines, shared_data, write_files
from tests.support.histories import (
    copilot_events,
    deeds,
    insert,
    open_agents_database,
    pi_entries,
    read_first,
    said,
    write_database,
)

HERMES_SESSION = "20261229_033139_8b12aa"
OPENCODE_SESSION = "ses_d402576b7ffeRxehFCQEZxyk9y"
OPENING = [
    "> How hot is the oven?",
    "I will look at the settings.",
    "The oven is set to 200 degrees.",
    "> Plan the morning.",
    "Which bread comes first?",
    "> Rye",
]


def copilot_call(tool, arguments, content="", **result):
    return [
        ("tool.execution_start", {"toolCallId": "call_0", "toolName": tool, "arguments": arguments}),
        ("tool.execution_complete", {"toolCallId": "call_0", "result": {"content": content}, **result}),
    ]


COPILOT = [
    ("system.message", {"content": "You are an assistant."}),
    ("user.message", {"content": "Plan the morning.", "transformedContent": "<now/> Plan the morning."}),
    ("user.message", {"content": "Wait an hour.", "source": "skill-proof"}),
    ("assistant.message", {"content": "I will ask.", "model": "baker-1"}),
    *copilot_call("ask_user", {"question": "Which bread?"}, "User selected: Rye"),
    *copilot_call("bash", {"command": "cat x"}, "No such file\n<shellId: 0 completed with exit code 1>"),
    *copilot_call(
        "edit",
        {"path": "oven.conf", "new_str": "250"},
        success=False,
        error={"message": "The user rejected this tool call. User feedback: Rye burns."},
    ),
    ("user.message", {"content": "Count the trays."}, {"agentId": "a1"}),
    ("assistant.message", {"content": "Four."}, {"agentId": "a1"}),
    ("session.compaction_complete", {"summaryContent": "So far, ovens."}),
    ("user.message", {"content": "Go on.", "isAutopilotContinuation": True}),
    *copilot_call(
        "exit_plan_mode",
        {"summary": "Bake."},
        "Plan not approved. User feedback:\n\nAdd a rest.\n\nPlease update the plan based on this.",
    ),
    *copilot_call("exit_plan_mode", {"summary": "Rest, then bake."}, "Plan approved! Exited plan mode."),
]
PI = [
    {"role": "user", "content": '<file name="/srv/oven.conf">\noven=200\n</file>\nHow hot is it?'},
    {
        "role": "assistant",
        "model": "baker-1",
        "content": [
            {"type": "thinking", "thinking": "Hm."},
            {"type": "text", "text": "I will look."},
            {"type": "toolCall", "id": "t1", "name": "bash", "arguments": {"command": "cat x"}},
        ],
    },
    {
        "role": "toolResult",
        "toolCallId": "t1",
        "isError": True,
        "content": [{"type": "text", "text": "No x"}],
    },
    {"role": "bashExecution", "command": "ls", "output": "oven.conf"},
    {"role": "custom", "content": "An extension's note."},
    {"type": "compaction", "summary": "So far, ovens."},
    {"role": "user", "content": '<skill name="proof" location="/s">\nWait an hour.\n</skill>\n\nthe rye'},
    {"type": "session_info", "name": "Ovens"},
]


def test_copilot_gives_what_was_said_and_done_and_a_fork_adds_only_its_own(cli, tmp_path):
    fork = copilot_events(*COPILOT, ("user.message", {"content": "And wheat?"}), session="c2", start=99)
    write_files(tmp_path, {"b/events.jsonl": copilot_events(*COPILOT), "a/events.jsonl": fork})

    cli("import", tmp_path, "--write")

    assert said(session="c1") == [
        "> Plan the morning.",
        "I will ask.",
        "Which bread?",
        "> Rye",
        "> Rye burns.",
        "> Add a rest.",
        "Rest, then bake.",
    ]
    assert said(session="c2") == ["> And wheat?"]
    session = Session.objects.get(ident="c1")
    assert session.model == "baker-1"
    assert session.project_name == "github.com/acme/bakery"
    assert read_first(tmp_path).branch == "ovens"
    assert deeds(tmp_path)[1:3] == [
        ("bash", "cat x", "No such file\n<shellId: 0 completed with exit code 1>"),
        ("edit", "oven.conf", REFUSED),
    ]


def test_pi_gives_what_was_said_and_done_and_a_fork_adds_only_its_own(cli, tmp_path):
    own = {"role": "user", "content": "And wheat?"}
    fork = pi_entries(*PI, own, session="p2", start=99, parentSession="/a_b/2026_p1.jsonl")
    write_files(tmp_path, {"b.jsonl": pi_entries(*PI), "a.jsonl": fork})

    cli("import", tmp_path, "--write")

    assert said(session="p1") == ["> How hot is it?", "I will look.", "> /skill:proof the rye"]
    assert said(session="p2") == ["> And wheat?"]
    assert list(Session.objects.order_by("id").values_list("title", "model", "folder", "parent")) == [
        ("Ovens", "baker-1", "/srv/bakery", parent) for parent in ("", "p1")
    ]
    assert deeds(tmp_path) == [("bash", "cat x", "No x")]


def test_pi_warns_of_text_in_a_role_or_a_block_that_it_does_not_know(cli, tmp_path):
    new = [{"role": "guest", "content": "Hi"}, {"role": "user", "content": [{"type": "voice", "text": "Hi"}]}]

    report = cli("import", write_files(tmp_path, {"a.jsonl": pi_entries(*PI, *new)}))

    assert "2 text blocks of an unknown type" in report["problems"][0]["reason"]


@pytest.mark.parametrize("lines", [copilot_events(*COPILOT), pi_entries(*PI)], ids=["copilot", "pi"])
def test_a_file_that_grows_line_by_line_ends_as_the_whole_does(cli, tmp_path, lines):
    for end in range(1, len(lines) + 1):
        cli("import", write_files(tmp_path, {"a.jsonl": lines[:end]}), "--write", "--agent", "grown")
    cli("import", tmp_path, "--write", "--agent", "whole")

    assert said(space="grown") == said(space="whole") != []


@pytest.mark.parametrize(("folder", "turns"), [("copilot-cli", 14), ("pi", 12)])
def test_the_real_samples_are_read(cli, folder, turns):
    report = cli("import", shared_data("session-samples") / folder)

    assert report["turns"] == turns
    assert report["problems"] == []


def test_hermes_gives_each_turn_once_through_a_compaction_and_a_branch(cli, tmp_path):
    path = write_database(tmp_path / "state.db", "hermes")

    assert cli("import", path, "--write")["problems"] == []

    assert said(session=HERMES_SESSION) == [
        *OPENING,
        "Rye it is.",
        "> Have the trays counted.",
        "Counting.",
        "There are four trays.",
        "> /proof the rye dough",
        "It is proofing.",
        *["> yes", "Noted."] * 2,
        "> What is next?",
        "Shaping is next.",
    ]
    branch = Session.objects.exclude(ident=HERMES_SESSION).get()
    assert said(session=branch.ident) == [
        "> And for wheat?",
        "Wheat needs 220.",
        "> Forget this.",
        "Forgotten.",
    ]
    assert branch.title == "wheat"
    assert branch.parent == HERMES_SESSION
    assert branch.folder == "/srv/bakery"
    assert branch.model == "baker-1"
    assert deeds(path) == [
        ("terminal", "cat missing.conf", "Exit code 1\ncat: missing.conf: No such file or directory"),
        ("read_file", "nothing.txt", "File not found: nothing.txt"),
        ("terminal", "ls", ""),
        ("clarify", "Which bread comes first?", ""),
        ("delegate_task", "SUBAGENT count the trays", ""),
    ]


def test_hermes_adds_nothing_by_compacting_or_by_writing_its_rows_again(cli, tmp_path):
    before = "DELETE FROM messages WHERE id > 24; UPDATE messages SET active = 1, compacted = 0"
    again = "UPDATE messages SET id = id + 100, timestamp = timestamp + 60;"
    again += "UPDATE sessions SET started_at = started_at + 60"
    steps = [before, "", again]

    new = [
        cli("import", write_database(tmp_path / f"{number}.db", "hermes", changes), "--write")["new"]
        for number, changes in enumerate(steps)
    ]

    assert new == [16, 6, 0]


@pytest.mark.parametrize(
    ("source", "role", "content", "expected"),
    [
        ("cli", "user", "yes", ["> yes"]),
        ("cron", "user", "Check the ovens.", []),
        ("subagent", "user", "Check the ovens.", []),
        ("cli", "user", "[System note: The session expired.]\n\nHello again", ["> Hello again"]),
        ("cli", "user", "[System: Your previous response was truncated.]", []),
        ("cli", "user", "[IMPORTANT: Background process 7 ended.]", []),
        ("cli", "user", "[CONTEXT SUMMARY]: Ovens.", []),
        (
            "cli",
            "user",
            "[CONTEXT COMPACTION] Ovens.\n--- END OF CONTEXT SUMMARY — go on ---\nNext",
            ["> Next"],
        ),
        ("cli", "user", "See @file:a\n\n--- Attached Context ---\n\noven=200", ["> See @file:a"]),
        ("cli", "user", '\0json:[{"type": "text", "text": "A photo"}, {"type": "image_url"}]', ["> A photo"]),
        (
            "telegram",
            "tool",
            json.dumps(
                {
                    "error": 'BLOCKED: Command denied by user. Reason given by the user: "Too hot". The user has NOT'
                }
            ),
            ["> Too hot"],
        ),
        (
            "cli",
            "tool",
            "{}\n\n[OUT-OF-BAND USER MESSAGE — mid-turn]\nStop\n[/OUT-OF-BAND USER MESSAGE]",
            ["> Stop"],
        ),
    ],
)
def test_hermes_puts_only_a_persons_words_in_their_mouth(cli, tmp_path, source, role, content, expected):
    with closing(open_agents_database(tmp_path / "state.db", "hermes")) as database:
        insert(database, "sessions", id="s", source=source, started_at=1.8e9)
        insert(database, "messages", session_id="s", role=role, content=content, timestamp=1.8e9)

    cli("import", tmp_path, "--write")

    assert said(session="s") == expected


def test_opencode_gives_each_turn_once_through_a_compaction_and_a_fork(cli, tmp_path):
    path = write_database(tmp_path / "opencode.db", "opencode")

    assert cli("import", path, "--write")["problems"] == []

    assert said() == [
        *OPENING,
        "> Rye burns at 250.",
        "I left it at 200.",
        "> Have the trays counted.",
        "There are four trays.",
        "> TEMPLATE: tidy the file oven.conf",
        "It is tidy.",
        "> One more thing.",
        "> And for wheat?",
        "Wheat needs 220.",
    ]
    session = Session.objects.get(ident=OPENCODE_SESSION)
    assert session.title == "Oven settings"
    assert session.folder == "/srv/bakery"
    assert session.model == "baker-1"
    assert deeds(path) == [
        ("bash", "cat missing.conf", "Exit code 1\ncat: missing.conf: No such file or directory"),
        ("read", "/srv/bakery/nothing.txt", "File not found: /srv/bakery/nothing.txt"),
        ("bash", "ls", ""),
        ("question", "Which bread comes first?", ""),
        ("edit", "/srv/bakery/oven.conf", REFUSED),
        ("task", "SUBAGENT count the trays", ""),
    ]


def add_to_opencode(database, *messages):
    now = int(time.time() * 1000)
    insert(database, "session", id="s", time_created=now)
    for number, (role, part) in enumerate(messages):
        data = json.dumps({"role": role})
        insert(database, "message", id=f"m{number}", session_id="s", time_created=now + number, data=data)
        part = {"type": "text", "text": part} if isinstance(part, str) else part
        insert(
            database,
            "part",
            id=f"p{number}",
            message_id=f"m{number}",
            time_updated=now,
            data=json.dumps(part),
        )


def test_opencode_holds_back_a_reply_until_it_is_whole(cli, tmp_path):
    with closing(open_agents_database(tmp_path / "opencode.db", "opencode")) as database:
        add_to_opencode(database, ("user", "Go"), ("assistant", "Half a"))
        assert cli("import", tmp_path, "--write")["files"][0]["held_back"] == 1
        whole = {"type": "text", "text": "Half a loaf.", "time": {"end": 1.8e12}}
        database.execute("UPDATE part SET data = ? WHERE id = 'p1'", [json.dumps(whole)])

        cli("import", tmp_path, "--write")

    assert said(session="s") == ["> Go", "Half a loaf."]


def test_opencode_keeps_neither_a_skills_text_nor_a_prompt_that_it_sent_again(cli, tmp_path):
    prompts = [
        "Wait.\n\nBase directory for this skill: /s/proof\nRelative paths in this skill are so.\n\nthe rye",
        "Create or update `AGENTS.md` for this repository.\nFocus (honor these):\n\n\n## How to look",
        "A long one",
        {"type": "compaction", "overflow": True},
        "A long one",
        "A long one",
    ]
    with closing(open_agents_database(tmp_path / "opencode.db", "opencode")) as database:
        add_to_opencode(database, *(("user", prompt) for prompt in prompts))

    cli("import", tmp_path, "--write")

    assert said(session="s") == ["> /proof the rye", "> A long one", "> A long one"]


@pytest.mark.parametrize(
    ("words", "name", "content"),
    [
        ("Kiro", "a.jsonl", [{"version": "v1", "kind": "Prompt", "data": {}}]),
        ("Mistral Vibe", "messages.jsonl", [{"role": "user", "content": "Hi", "injected": False}]),
        (
            "Qwen Code",
            "a.jsonl",
            [{"type": "system", "sessionId": "s", "uuid": "u"}, {"sessionId": "s", "message": {"parts": []}}],
        ),
        ("Aider", ".aider.chat.history.md", "\n# aider chat started at 2026-03-02 10:00:00\n\n#### Hi\n"),
        ("Cline", "ui_messages.json", '[{"ts": 1, "type": "say", "say": "text", "text": "Hi"}]'),
        (
            "Cline",
            "api.json",
            '[{"role": "user", "content": [{"type": "text", "text": "<environment_details>"}]}]',
        ),
        ("state.db", "a.jsonl", [{"id": "s", "source": "cli", "started_at": 1, "messages": []}]),
        ("opencode.db", "a.json", {"info": {"id": "ses_1"}, "messages": []}),
    ],
)
def test_a_history_that_is_not_read_is_named_and_costs_only_itself(cli, tmp_path, words, name, content):
    write_files(tmp_path, {name: content, "good.jsonl": claude_lines("Kale")})

    report = cli("import", tmp_path)

    assert report["sessions"] == 1
    assert [words in one["reason"] for one in report["problems"]] == [True]


@pytest.mark.parametrize(("table", "words"), [("cursorDiskKV", "from Cursor"), ("recipes", "Unknown format")])
def test_so_is_a_database(cli, tmp_path, table, words):
    with closing(sqlite3.connect(tmp_path / "state.vscdb")) as database:
        database.execute(f"CREATE TABLE {table} (key, value)")

    assert words in cli.refusal("import", tmp_path)


@pytest.mark.parametrize(
    "name", ["export_manifest.json", "users.json", "conversations.json", "data", "a.zip"]
)
def test_claude_ais_manifest_is_explained_under_any_name(cli, tmp_path, name):
    write_files(tmp_path, {name: (DATA / "field-cases/claude-ai-manifest.json").read_bytes()})

    assert "Download conversations-000.zip" in cli.refusal("import", tmp_path / name)
