"""Queued messages, approved plans and failures inside scripts, in new sessions and in those that were stored.

The store is an export by the last release that misread them.
"""

import json
import os
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from foundation.accounts.actors import COMMAND_LINE
from memory.core.logged import parse_logged
from memory.core.records import Store
from memory.models import Record, Session, TurnAction
from memory.queries import list_turns
from sessions.writer import Writer
from tests.support.factories import DATA, START, claude_lines, write_files

REPORTED = ("plan-after-clearing", "queued-only", "stopped-by-hook", "two-records-on-a-line")
FILES = [
    DATA / "misread",
    DATA / "report-cases/codex-editor-context.jsonl",
    *(DATA / f"report-cases/claude-{name}.jsonl" for name in REPORTED),
]
TYPED = "Use rye."


@pytest.fixture
def logs(tmp_path):
    return write_files(
        tmp_path / "logs", {"transcript.jsonl": (DATA / "stores/misread-turns.jsonl").read_bytes()}
    )


def told(space="team"):
    """Each session's title, and its standing turns with their actions."""
    return {
        session.ident: [
            session.title,
            *(
                (
                    turn.data["role"],
                    turn.text,
                    *TurnAction.objects.filter(turn=turn).values_list("input", "error"),
                )
                for turn in list_turns(session)
                if not turn.is_withdrawn
            ),
        ]
        for session in Session.objects.filter(space=space)
    }


def test_each_turn_has_its_speaker_and_each_command_its_outcome(cli):
    cli("import", DATA / "misread", "--write")

    assert told()["oven"] == [
        "Plan: A timer for the oven",
        ("assistant", "# Plan: A timer for the oven\n\nPoll the oven every minute."),
        ("user", "Keep the bell.", ("make timer", "")),
        ("assistant", "The timer is built.", ("make bell", "")),
        ("user", "Use seconds, not minutes.", ("make seconds", "")),
        ("assistant", "It counts seconds now."),
    ]
    assert dict(told()["mill"][1][2:]) == {
        "make flour": "Exit code 3\nno rye",
        "make dough": "Exit code 2\nno yeast",
        "make proof": "Exit code 4\ntoo cold",
        "cat last.json": "",
        "make bread": "Exit code 1\nburnt",
    }


def test_stored_sessions_come_to_read_as_new_ones_and_keep_their_ids(cli, logs):
    cli("memory", "import", logs, "--write")
    before = set(Record.objects.values_list("ident", "text"))
    cli("import", *FILES, "--agent", "fresh", "--write")
    assert told() != told("fresh")

    reports = [cli("import", *FILES, *flags) for flags in ((), ("--write",), ("--write",))]

    assert told() == told("fresh")
    assert before <= set(Record.objects.filter(space="team").values_list("ident", "text"))
    assert [(one["new"], one["retracted"]) for one in reports] == [(7, 3), (7, 3), (0, 0)]


def test_a_server_mends_them_too(cli, installation, logs, monkeypatch, tmp_path):
    installation("memory", "import", logs, "--write")
    server = installation.serve("--no-worker")
    monkeypatch.setenv("ALEMBIC_TOKEN", server.api().headers["Authorization"].split()[1])

    cli("import", *FILES, "--server", server.url, "--space", "team", "--write")

    installation("memory", "export", tmp_path / "mended")
    cli("memory", "import", tmp_path / "mended", "--write")
    cli("import", *FILES, "--agent", "fresh", "--write")
    assert {key: one[1:] for key, one in told().items()} == {
        key: one[1:] for key, one in told("fresh").items()
    }
    assert told()["oven"][0] == "Plan: A timer for the oven"


def test_plans_and_hooks_are_mended_without_their_files_and_their_claims_reopened(cli, logs, tmp_path):
    cli("memory", "import", logs, "--write")
    reply = b'{"records": [{"kind": "semantic", "text": "The oven is polled.", "quote": "Poll the oven every minute"}]}'
    while ident := cli("distill", "next", "--agent", "team")["id"]:
        cli("distill", "submit", ident, "--agent", "team", "--model", "m", stdin=reply)
    [claim] = cli("review", "list")
    cli("review", "approve", claim["id"], "--agent", "team")

    report = cli("import", write_files(tmp_path / "other", {"a.jsonl": claude_lines("Sow.")}), "--write")

    assert report["retracted"] == 3
    assert "Implement the following" not in str(told())
    assert "oven lock" not in str(told())
    assert told()["oven"][1] == ("assistant", "# Plan: A timer for the oven\n\nPoll the oven every minute.")
    assert cli("memory", "show", claim["id"], "--agent", "team")["status"] == "pending"
    cli("import", *FILES, "--write")
    cli("import", *FILES, "--agent", "fresh", "--write")
    assert told()["oven"] == told("fresh")["oven"]


@pytest.mark.parametrize("verb", ["retract", "erase"])
def test_a_plan_that_a_person_withdrew_does_not_come_back_as_the_assistants(cli, logs, verb):
    cli("memory", "import", logs, "--write")
    cli(
        "memory",
        verb,
        Record.objects.get(text__contains="Poll the oven").ident,
        "--agent",
        "team",
        "--reason",
        "No",
    )

    cli("import", *FILES, "--write")

    assert "Poll the oven" not in str(told())


def queue(operation, content=None, **more):
    at = (START + timedelta(seconds=2)).isoformat()
    line = {"type": "queue-operation", "operation": operation, "sessionId": "s1", "timestamp": at}
    return line | ({"content": content} if content else {}) | more


def attachment(prompt):
    return {"type": "attachment", "uuid": "q", "attachment": {"type": "queued_command", "prompt": prompt}}


NOTICE = "<task-notification>\nDone.\n</task-notification>"
QUEUES = {
    "absorbed": ([queue("enqueue", TYPED), queue("remove")], [TYPED]),
    "appended again": ([queue("enqueue", TYPED), queue("remove")] * 2, [TYPED]),
    "with an attachment": ([queue("enqueue", TYPED), queue("remove"), attachment(TYPED)], [TYPED]),
    "attachment first": ([queue("enqueue", TYPED), attachment(TYPED), queue("remove")], [TYPED]),
    "paste unfolded": ([queue("enqueue", "[Pasted text #1]"), queue("remove"), attachment(TYPED)], [TYPED]),
    "with a user line": ([queue("enqueue", TYPED), queue("dequeue"), *claude_lines(TYPED, first=2)], [TYPED]),
    "edited": (
        [queue("enqueue", "Use r"), queue("popAll", "Use r"), queue("enqueue", TYPED), queue("remove")],
        [TYPED],
    ),
    "cancelled": ([queue("enqueue", TYPED), queue("remove", TYPED, reason="cancelled")], []),
    "never sent": ([queue("enqueue", TYPED)], []),
    "behind a notice": ([queue("enqueue", NOTICE), queue("enqueue", TYPED), queue("remove")], [TYPED]),
    "a notice": ([queue("enqueue", NOTICE), queue("remove")], []),
    "a command": ([queue("enqueue", "/model"), queue("remove")], []),
}


@pytest.mark.parametrize(("lines", "expected"), QUEUES.values(), ids=QUEUES)
def test_a_queued_message_is_kept_once_if_it_was_sent(cli, tmp_path, lines, expected):
    whole = [*claude_lines("Bake.", "Baking."), *lines, *claude_lines("Baked.", first=3)]

    cli("import", write_files(tmp_path / "h", {"a.jsonl": whole}), "--write")

    assert [turn[1] for turn in told()["s1"][1:]] == ["Bake.", "Baking.", *expected, "Baked."]


@pytest.mark.parametrize(
    ("prompt", "role"),
    [
        ("Implement the following plan:\n\nKnead twice.", "user"),
        ("PLEASE IMPLEMENT THIS PLAN:\nKnead twice.", "assistant"),
        (
            "A previous agent produced the plan below to accomplish the user's task.\n\nKnead twice.",
            "assistant",
        ),
    ],
)
def test_a_plan_is_the_assistants_only_in_an_agents_own_wrapping(cli, tmp_path, prompt, role):
    cli("import", write_files(tmp_path / "h", {"a.jsonl": claude_lines(prompt)}), "--write")

    assert Record.objects.get(text__endswith="Knead twice.").data["role"] == role


@pytest.mark.parametrize(("cut", "turns", "errors"), [(None, 3, 0), (-25, 2, 1)])
def test_a_record_is_read_behind_another_whole_or_torn(cli, tmp_path, cut, turns, errors):
    first, second, third = map(json.dumps, claude_lines("Bake.", "Baked.", "Good."))

    report = cli("import", write_files(tmp_path / "h", {"a.jsonl": f"{first}\n{second[:cut]}{third}\n"}))

    assert (report["turns"], report["errors"]) == (turns, errors)


def test_cursors_transcripts_give_what_was_typed_and_their_folder(cli, tmp_path):
    def line(role, text, *blocks):
        return {"role": role, "message": {"content": [{"type": "text", "text": text}, *blocks]}}

    folder = write_files(tmp_path / "my.bakery", {"README": "Bread."})
    slug = "".join(letter if letter.isalnum() else "-" for letter in str(folder)).strip("-")
    context = "<files>\noven.py\n</files>\n<timestamp>Monday, Mar 2, 2026, 3:01 PM (UTC+5:30)</timestamp>"
    lines = [
        line("user", f"{context}\n<user_query>\nHeat the oven.\n</user_query>"),
        line(
            "assistant",
            "[REDACTED]",
            {"type": "tool_use", "name": "Shell", "input": {"command": "make heat"}},
        ),
        line("assistant", "It is hot.\n\n[REDACTED]"),
        {"type": "turn_ended", "status": "success"},
    ]
    files = {"c1/c1.jsonl": lines, "c1/subagents/c2.jsonl": lines[:3], "../mcps/tool.json": {"name": "tool"}}
    write_files(tmp_path / "projects" / slug / "agent-transcripts", files)

    assert cli("import", tmp_path / "projects", "--write")["problems"] == []

    assert told() == {
        "c1": ["Heat the oven.", ("user", "Heat the oven.", ("make heat", "")), ("assistant", "It is hot.")]
    }
    session = Session.objects.get()
    assert (session.folder, f"{session.started_at:%F %R}") == (str(folder), "2026-03-02 09:31")


def test_a_cursor_transcript_with_no_time_is_dated_by_its_file_and_can_grow(cli, tmp_path):
    lines = [{"role": "user", "message": {"content": text}} for text in ("Heat the oven.", "Now cool it.")]
    for count, day in ((1, "2026-03-02"), (2, "2026-03-05")):
        file = write_files(tmp_path / "h", {"c1.jsonl": lines[:count]}) / "c1.jsonl"
        os.utime(file, (datetime.fromisoformat(f"{day}T12:00Z").timestamp(),) * 2)
        cli("import", file, "--write")

    session = Session.objects.get()
    assert (session.turns, f"{session.started_at:%F} {session.ended_at:%F}") == (2, "2026-03-02 2026-03-05")


@pytest.mark.parametrize("role", ["user", "assistant"])
def test_erasing_either_copy_of_a_mended_plan_erases_both(cli, logs, role):
    cli("memory", "import", logs, "--write")
    cli("import", *FILES, "--write")
    plans = Record.objects.filter(text__contains="Poll the oven")

    cli("memory", "erase", plans.get(data__role=role).ident, "--agent", "team", "--reason", "No")
    cli("import", *FILES, "--write")

    assert not plans.exists()


def test_a_mended_plan_stays_with_the_person_who_brought_it(cli, logs):
    cli("memory", "import", logs, "--write")

    Writer(actor=replace(COMMAND_LINE, name="colleague"), space="team", write=True).mend_stored()

    whole, plan = Record.objects.filter(text__contains="Poll the oven").order_by("id")
    assert plan.author == whole.author != "colleague"


@pytest.mark.sql
def test_an_action_that_a_claim_quotes_stays_in_one_place_through_imports_and_an_export(cli, logs, tmp_path):
    cli("memory", "import", logs, "--write")
    claim = {
        "kind": "semantic",
        "text": "The timer is made with seconds.",
        "quotes": ["make seconds", "The timer is built."],
    }
    while ident := cli("distill", "next", "--agent", "team")["id"]:
        reply = json.dumps({"records": [claim]}).encode()
        cli("distill", "submit", ident, "--agent", "team", "--model", "m", stdin=reply)
    assert len(cli("review", "list")) == 1

    for _ in range(2):
        cli("import", *FILES, "--write")
        assert TurnAction.objects.filter(input="make seconds").count() == 1

    cli("memory", "export", tmp_path / "out")
    exported = "".join(path.read_text() for path in (tmp_path / "out").rglob("transcript.jsonl"))
    [line] = [line for line in exported.splitlines() if "earlier_actions" in line]
    logged = parse_logged(json.loads(line), store=Store.TRANSCRIPT, importer="ana", now=START)
    assert logged.draft.data["earlier_actions"] == 1
