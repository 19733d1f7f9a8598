"""The commits that sessions began at and made, from their files to the store and back."""

import json

import pytest

from memory.anchors.work import describe_work
from memory.models import Record, Session, TurnAction
from tests.client.test_copy import connected, local  # noqa: F401 (fixtures)
from tests.support.factories import START, claude_call, claude_lines, write_files

pytestmark = pytest.mark.sql
FIRST = "5e" * 20


def claude(*, printed=True):
    def run(number, command, output, **options):
        return claude_call(number, "Bash", {"command": command}, result=output if printed else "", **options)

    return [
        *claude_lines("Start it.", "Starting."),
        *run(1, "git commit -m Start", "[main (root-commit) 1111111] Start\n 1 file changed"),
        *claude_lines("Water at dawn.", "I will.", first=2),
        *claude_call(2, "Edit", {"file_path": "/srv/garden/beds/water.py"}),
        *run(3, "cat notes.log", "[main 9999999] Only printed"),
        *run(4, "git -C . commit -m A && git cherry-pick x", "[fix/a 2222222] A\n[detached HEAD 3333333] B"),
        *claude_lines("Thanks.", first=4),
    ]


def codex(output, *, header=FIRST):
    def line(kind, **payload):
        return {"timestamp": START.isoformat(), "type": kind, "payload": payload}

    arguments = json.dumps({"cmd": "git commit -am Prune && git push"})
    return [
        line("session_meta", id="c1", cwd="/srv/garden", git={"branch": "prune", "commit_hash": header}),
        line("event_msg", type="user_message", message="Commit it."),
        line("response_item", type="function_call", name="exec_command", call_id="a", arguments=arguments),
        line("response_item", type="function_call_output", call_id="a", output=output),
    ]


def load(cli, folder, **sessions):
    write_files(folder, {f"{name}.jsonl": lines for name, lines in sessions.items()})
    return cli("import", folder, "--write")


def made(cli, ident, space="team"):
    shown = cli("session", "show", ident, "--agent", space)
    return shown["commit"], [commit for one in shown["actions"] for commit in one.get("commits", ())]


def test_an_action_has_its_paths_and_only_the_commits_that_it_made(cli, api, tmp_path):
    load(cli, tmp_path, a=claude())

    actions = cli("session", "show", "s1", "--agent", "team")["actions"]
    assert [(one.get("paths"), one.get("commits")) for one in actions] == [
        (None, ["1111111"]),
        (["beds/water.py"], None),
        (None, None),
        (None, ["2222222", "3333333"]),
    ]
    assert api.read("/sessions/actions", agent="team", id="s1")["items"] == actions


@pytest.mark.parametrize(
    "output",
    [
        "Process exited with code 0\nOutput:\n[prune 4444444] Prune\n",
        "Process exited with code 1\nOutput:\n[prune 4444444] Prune\r\nerror: failed to push",
        json.dumps({"output": "[prune 4444444] Prune\n", "metadata": {"exit_code": 0}}),
    ],
)
def test_codex_gives_the_commit_that_it_began_at_and_those_that_it_made(cli, tmp_path, output):
    load(cli, tmp_path, a=codex(output))

    assert made(cli, "c1") == (FIRST, ["4444444"])


def test_a_slow_commit_belongs_to_its_command_and_not_to_the_call_that_polls_it(cli, tmp_path):
    lines = codex(f"Command: {FIRST * 10}\nProcess running with session ID 71\nOutput:\n")
    for process, printed in ((72, "[other 9999999] Not ours"), (71, "[prune 4444444] Prune")):
        poll = {"name": "write_stdin", "arguments": json.dumps({"session_id": process})}
        for old, new in zip(lines[2:4], (poll, {"output": f"Output:\n{printed}"}), strict=True):
            lines.append(old | {"payload": old["payload"] | new | {"call_id": f"poll-{process}"}})
    load(cli, tmp_path, a=lines)

    actions = cli("session", "show", "c1", "--agent", "team")["actions"]
    assert [one.get("commits") for one in actions] == [["4444444"], None, None]


def test_a_header_that_names_no_commit_is_passed_over(cli, tmp_path):
    load(cli, tmp_path, a=codex("", header="--output=x"))

    assert made(cli, "c1") == ("", [])


def test_stored_sessions_gain_commits_which_are_exported_moved_and_erased_with_them(cli, tmp_path):
    load(cli, tmp_path / "old", a=claude(printed=False), b=codex("", header=""))
    assert load(cli, tmp_path / "new", a=claude(), b=codex("[prune 4444444] Prune"))["new"] == 0
    assert made(cli, "s1") == ("", ["1111111", "2222222", "3333333"])

    cli("space", "create", "shed")
    cli("session", "move", "c1", "--agent", "team", "--to", "shed")
    assert made(cli, "c1", "shed") == (FIRST, ["4444444"])

    cli("session", "erase", "c1", "--agent", "shed", "--reason", "Asked")
    assert Session.objects.get(ident="c1").commit == ""
    assert not TurnAction.objects.filter(commits="4444444").exists()


def test_commits_survive_the_logs(cli, installation, tmp_path):
    load(cli, tmp_path / "files", a=codex("[prune 4444444] Prune"))
    cli("memory", "export", tmp_path / "logs")
    installation("memory", "import", tmp_path / "logs", "--write")

    assert made(installation, "c1") == (FIRST, ["4444444"])


def test_a_laptop_sends_the_commits_that_the_server_lacks(connected, tmp_path):  # noqa: F811
    steps = [codex("", header=""), codex(""), codex("[prune 4444444] Prune")]
    seen = []
    for number, lines in enumerate(steps):
        write_files(tmp_path / str(number), {"a.jsonl": lines})
        connected.run("import", str(tmp_path / str(number)), "--agent", "team", "--write")
        seen.append(made(connected.store, "c1"))

    assert seen == [("", []), (FIRST, []), (FIRST, ["4444444"])]


def test_a_records_work_has_the_commits_from_its_quotes_on(cli, tmp_path):
    load(cli, tmp_path, a=claude())
    request = cli("distill", "next", "--agent", "team")["id"]
    claim = {"kind": "decision", "text": "We water at dawn.", "quote": "Water at dawn."}
    reply = json.dumps({"records": [claim]}).encode()
    cli("distill", "submit", request, "--agent", "team", "--model", "m", stdin=reply)

    work = describe_work(Record.objects.get(origin="distilled"))
    assert (work["edited"], work["commits"]) == (["beds/water.py"], ["2222222", "3333333"])
