import json

import pytest
from django.db import connection

from alembic_client.histories.actions import MAX_ERROR, MAX_INPUT
from memory.index import key_table
from memory.models import Record, Session, TurnAction
from tests.site.test_erasure import files_holding
from tests.support.factories import claude_call, claude_lines, hire, upload, write_files

KEY = "ghp_" + "a1B2" * 9
PROMPT, REPLY, THANKS = claude_lines(
    "ls", "Let me look:", "Please prune the roses in March.", gitBranch="prune"
)
READ = claude_call(0, "Read", {"file_path": "/srv/garden/trellis.md"})
MIGRATE = claude_call(
    1,
    "Bash",
    {"command": f"seedctl migrate --token {KEY}", "description": "Move the seeds"},
    "quokkazebra is locked",
)
WRITE = claude_call(2, "Write", {"file_path": "/srv/garden/beds.md", "content": "The file's own text"})
LINES = [PROMPT, REPLY, *READ, *MIGRATE, *WRITE, THANKS]
FAILED = {
    "turn": "import-s1-1",
    "tool": "Bash",
    "input": "seedctl migrate --token [redacted GitHub token]",
    "description": "Move the seeds",
    "failed": True,
    "error": "quokkazebra is locked",
}


@pytest.fixture
def history(tmp_path):
    return lambda lines=LINES: write_files(tmp_path / "h", {"a.jsonl": lines})


def shown(cli, space="team"):
    return cli("session", "show", "s1", "--agent", space)["actions"]


def found(cli, words, space="team"):
    return [(one["id"], one["actions"]) for one in cli("memory", "search", words, "--agent", space)]


def entries():
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT count(*) FROM {key_table()}")
        return cursor.fetchone()[0]


def test_they_are_masked_stored_once_and_hold_no_output_or_files_text(cli, history):
    reports = [cli("import", history(), *flags) for flags in ((), ("--write",), ("--write",))]

    assert [one["new_actions"] for one in reports] == [3, 3, 0]
    assert [(one["tool"], one["input"]) for one in shown(cli)[::2]] == [
        ("Read", "/srv/garden/trellis.md"),
        ("Write", "/srv/garden/beds.md"),
    ]
    assert shown(cli)[1] == FAILED


def test_a_search_returns_the_turn_with_the_action_and_a_prompt_shows_it(cli, api, member, history):
    cli("import", history(), "--write")
    hire(stores=["transcript"], agents=["team"])

    assert found(cli, "quokkazebra") == found(cli, "seedctl") == [("import-s1-1", [FAILED])]
    assert found(cli, "trellis") == []  # Only looking at a file is not indexed.
    assert api.read("/memory/search", agent="team", q="seedctl")["items"][0]["actions"] == [FAILED]
    assert "quokkazebra is locked" in member.get("/memory/?q=seedctl").text
    assert "quokkazebra is locked" in json.dumps(
        cli("employee", "run", "ana", "--goal", "seedctl")["request"]
    )
    assert cli("session", "list", "--search", "quokkazebra")[0]["snippet"].endswith("quokkazebra is locked")


def test_one_turn_with_many_matching_actions_crowds_out_no_other(cli, history):
    calls = [line for n in range(300) for line in claude_call(n, "Bash", {"command": f"mulch {n}"})]
    cli(
        "import",
        history([PROMPT, REPLY, *calls, *claude_lines("Was it mulch " + "or not " * 99, first=2)]),
        "--write",
    )

    assert sorted((ident, len(actions)) for ident, actions in found(cli, "mulch")) == [
        ("import-s1-1", 3),
        ("import-s1-2", 0),
    ]


def test_a_grown_file_adds_actions_and_the_news_of_a_failure(cli, history):
    cli("import", history([PROMPT, REPLY, *READ, MIGRATE[0]]), "--write")
    assert [one["failed"] for one in shown(cli)] == [False, False]

    assert cli("import", history(), "--write")["new_actions"] == 1
    assert found(cli, "quokkazebra") == [("import-s1-1", [FAILED])]


def test_they_can_be_left_out_and_added_later(cli, member, api, work, history):
    cli("import", history(), "--no-actions", "--write")
    member.post("/import/sessions/", {"files": upload("a.jsonl", LINES), "agent": "team", "no_actions": "on"})
    assert work().result["new_actions"] == 0
    api.post(
        "/api/v1/imports/sessions",
        {"files": upload("a.jsonl", LINES), "agent": "team", "write": True, "actions": False},
    )
    assert work().state == "done"
    assert shown(cli) == []

    assert cli("import", history(), "--write")["new_actions"] == len(shown(cli)) == 3


def test_a_secret_at_the_cut_leaves_no_half(cli, history):
    command = "x " * (MAX_INPUT // 2 - 8) + KEY + " y" * 10**5
    cli("import", history([PROMPT, *claude_call(0, "Bash", {"command": command}, "no " * 10**5)]), "--write")

    [action] = shown(cli)
    assert len(action["input"]) == MAX_INPUT
    assert len(action["error"]) == MAX_ERROR
    assert "ghp_" not in action["input"]


def test_the_page_folds_them_and_the_api_lists_them(cli, api, member, history):
    cli("import", history([*LINES, *claude_call(3, "Bash", {"command": "<script>x</script>"})]), "--write")

    page = member.get(Session.objects.get().get_absolute_url()).text
    assert "3 actions" in page
    assert "1 failed" in page
    assert "<script>x" not in page
    first = api.read("/sessions/actions", agent="team", id="s1", limit=3)
    rest = api.read("/sessions/actions", agent="team", id="s1", cursor=first["next"])
    assert first["items"] + rest["items"] == shown(cli)


def test_they_move_with_their_session_and_are_as_private(cli, api, history):
    cli("import", history(), "--write")
    cli("space", "create", "diary", "--private")
    before = entries()
    cli("session", "move", "s1", "--agent", "team", "--to", "diary")

    assert found(cli, "seedctl") == []
    assert found(cli, "seedctl", "diary") == [("import-s1-1", [FAILED])]
    assert api.read("/memory/search", q="seedctl")["items"] == []
    assert entries() == before
    assert api.get("/api/v1/sessions/actions?agent=diary&id=s1").status_code == 404


@pytest.mark.parametrize(("noun", "ident"), [("memory", "import-s1-1"), ("session", "s1")])
def test_they_are_erased_with_their_turn_and_stay_so(installation, history, noun, ident):
    installation("import", history(), "--write")
    assert files_holding(installation, "quokkazebra") or installation.admin_url

    installation(noun, "erase", ident, "--agent", "team", "--reason", "Private")
    report = installation("import", history([*LINES, *claude_lines("More", first=3)]), "--write")

    assert report["new_actions"] == 0
    assert files_holding(installation, "quokkazebra") == []


def test_they_travel_in_logs_and_backups(cli, installation, history, tmp_path):
    cli("import", history(), "--write")
    cli("memory", "export", tmp_path / "logs")
    for _ in range(2):
        assert installation("memory", "import", tmp_path / "logs", "--write")["problems"] == []
    assert shown(installation) == shown(cli)
    assert found(installation, "seedctl") == found(cli, "seedctl")

    installation("backup", tmp_path / "b.zip")
    with type(installation)(tmp_path / "other") as other:
        other("restore", tmp_path / "b.zip")
        assert shown(other) == shown(cli)
        assert found(other, "seedctl") == found(cli, "seedctl")


def test_a_laptop_sends_those_that_the_server_lacks(cli, installation, history, monkeypatch):
    server = installation.serve("--no-worker")
    monkeypatch.setenv("ALEMBIC_TOKEN", server.api().headers["Authorization"].split()[1])

    def send(lines, *flags):
        return cli("import", history(lines), "--server", server.url, "--space", "team", *flags)["new_actions"]

    assert send([PROMPT, REPLY, *READ, MIGRATE[0]], "--write") == 2
    assert send(LINES) == 1
    assert send(LINES, "--write") == 1
    assert send(LINES, "--write") == 0
    assert shown(installation)[1] == FAILED
    assert TurnAction.objects.count() == 0
    assert Record.objects.count() == 0


def test_a_session_says_what_it_is_about_and_whose_it_is(cli, history):
    cli("import", history(), "--write")

    [session] = cli("session", "list", "--search", "prune")
    assert [session[key] for key in ("title", "branch", "author", "distilled")] == [
        "Prune the roses in March.",
        "prune",
        Record.objects.first().author,
        "no",
    ]


@pytest.mark.parametrize(
    "said",
    [
        ["The password for the db is Vv83-kqpZ1", "Fine."],
        ["Log in.", "What is the db password?", "Vv83-kqpZ1"],
    ],
)
def test_a_secret_is_masked_wherever_its_session_repeats_it(cli, history, said):
    lines = [
        *claude_lines(*said, "Trying Vv83-kqpZ1 now."),
        *claude_call(0, "Bash", {"command": "./in.sh Vv83-kqpZ1"}),
    ]
    cli("import", history(lines), "--write")

    session = cli("session", "show", "s1", "--agent", "team")
    assert "Vv83" not in str(session)
    assert session["actions"][0]["input"] == "./in.sh [redacted password]"
