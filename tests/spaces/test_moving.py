import pytest
from django.db import IntegrityError, transaction

from memory.models import Record, Session
from tests.spaces.conftest import MARKER, SAID, facts
from tests.support.factories import claude_lines, hire, remember, upload
from tests.support.pages import button
from tests.support.provider import Reply

TURNS = (f"{SAID} The client is {MARKER}.", "Noted.")


def where():
    return sorted(Record.objects.values_list("space", "ident"))


@pytest.fixture
def mistake(cli, ali, history, distil):
    """A session that should not have gone to the team's space, with its claim."""
    cli("import", history(*TURNS), "--write")
    return distil("team")[0]["id"]


def test_a_session_goes_whole_with_its_claims_wordings_and_what_saw_it(
    cli, mistake, ali, api, provider, tmp_path
):
    cli("review", "edit", mistake, "--agent", "team", "--text", f"{MARKER} releases on Tuesdays.")
    hire(stores=["transcript", "episodic"], agents=["team", "ana"])
    cli("employee", "run", "ana", "--goal", "Client?", "--online")
    cli("memory", "export", tmp_path / "before")

    for _ in range(2):
        assert cli("session", "move", "s1", "--agent", "team", "--to", "vault")[0]["agent"] == "vault"

    assert [api.read(path)["items"] for path in ("/memory", "/sessions", "/runs", "/projects")] == [[]] * 4
    assert api.read("/memory/search", q=MARKER)["items"] == []
    assert len(ali.read("/memory/search", agent="vault", q=MARKER)["items"]) == 2
    assert {one["name"]: one["records"] for one in cli("space", "list")} == {"ana": 1, "vault": 4}
    assert cli.run("memory", "import", tmp_path / "before", "--write").status == 1
    assert cli("memory", "transcript", "list", "--agent", "team") == []


def test_importing_again_brings_nothing_back_and_new_turns_follow(cli, mistake, history):
    cli("session", "move", "s1", "--agent", "team", "--to", "vault")
    fork = [line | {"sessionId": "s2"} for line in claude_lines(*TURNS)] + claude_lines(
        "Go on", session="s2", first=2
    )
    folder = history(*TURNS, "And more")
    (folder / "b.jsonl").write_bytes(upload("b", fork).read())

    report = cli("import", folder, "--write")

    assert where() == [
        ("team", "import-s2-0"),
        ("vault", mistake),
        *(("vault", f"import-s1-{n}") for n in range(3)),
    ]
    assert "moved out of this space" in report["problems"][0]["reason"]
    assert MARKER not in Session.objects.get(space="team").title


def test_an_outsiders_import_adds_nothing_to_it(cli, mistake, api, work):
    cli("session", "move", "s1", "--agent", "team", "--to", "vault")
    before = where()

    api.post(
        "/api/v1/imports/sessions",
        {"files": upload("a.jsonl", claude_lines(*TURNS, "More")), "agent": "team", "write": True},
    )

    assert work().state == "done"
    assert where() == before


def test_opening_a_session_does_not_open_the_runs_that_saw_it_in_private(cli, claim, ali, api, provider):
    hire(stores=["transcript"], agents=["vault"])
    cli("employee", "run", "ana", "--goal", "A private question", "--online")
    cli("review", "approve", claim, "--agent", "vault", "--share", "team")

    button(ali.page.get(f"/sessions/{Session.objects.get().pk}/move/"), "Move").press()

    assert len(api.read("/sessions")["items"]) == 1
    assert api.read("/runs")["items"] == []
    assert sorted(status for _, status in facts(api)) == ["approved", "superseded"]
    cli("session", "move", "s1", "--agent", "team", "--to", "vault")
    assert api.read("/sessions")["items"] == []


def test_a_claim_whose_id_is_taken_gets_another_and_evidence_stays_private(
    cli, mistake, history, distil, api
):
    cli("import", history(f"Yes. {SAID}", session="s2"), "--agent", "vault", "--write")
    cli("import", history(f"{MARKER}: {SAID}", session="s3"), "--space", "team", "--write")
    distil("vault")
    distil("team")
    assert len(api.read("/memory/record", agent="team", id=mistake)["evidence"]) == 1

    cli("session", "move", "s3", "--agent", "team", "--to", "vault")
    assert "evidence" not in api.read("/memory/record", agent="team", id=mistake)
    cli("session", "move", "s1", "--agent", "team", "--to", "vault")
    claims = {one["id"]: one["status"] for one in cli("memory", "semantic", "list", "--agent", "vault")}
    assert claims == {mistake: "pending", f"{mistake}-2": "superseded"}


def test_refusals_move_nothing(cli, mistake, ali, history):
    cli("import", history("Other", session="s2"), "--write")
    cli("import", history(*TURNS), "--agent", "vault", "--write")
    before = where()

    assert "already has turns" in cli.refusal(
        "session", "move", "s2", "s1", "--agent", "team", "--to", "vault"
    )
    assert (
        ali.send("POST", "/sessions/move", {"agent": "team", "ids": ["s2"], "to": "vault"}).status_code == 403
    )
    assert where() == before


def test_the_database_changes_a_records_space_only_by_its_latest_move(cli, mistake):
    cli("session", "move", "s1", "--agent", "team", "--to", "vault")
    cli("session", "move", "s1", "--agent", "vault", "--to", "team")
    remember("Never moved.", id="still")

    for ident, change in (
        (mistake, {"space": "vault"}),
        (mistake, {"ident": "x"}),
        ("still", {"space": "vault"}),
    ):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            Record.objects.filter(ident=ident).update(**change)


def test_no_title_wording_or_report_stays_behind(cli, ali, api_as, distil, work):
    api = api_as("admin")
    fork = [line | {"sessionId": "s2"} for line in claude_lines(*TURNS)] + claude_lines(
        "Go on", session="s2", first=2
    )
    for name, lines in ((MARKER, claude_lines(*TURNS)), ("fork", fork)):
        api.post(
            "/api/v1/imports/sessions",
            {"files": upload(f"{name}.jsonl", lines), "agent": "team", "write": True},
        )
        work()
    cli("review", "edit", distil("team")[0]["id"], "--agent", "team", "--text", MARKER)

    cli("session", "move", "s1", "--agent", "team", "--to", "vault")

    assert [path for path in ("/memory", "/sessions", "/jobs") if MARKER in str(api.read(path))] == []


def test_approval_does_not_open_a_proposal_that_drew_on_a_moved_session(
    cli, mistake, provider, tmp_path, installation
):
    hire(stores=["transcript", "semantic"], agents=["team"])
    provider.will(Reply("", tools=[("memory_propose", {"store": "semantic", "text": MARKER})]))
    cli("chat", "ana", "--message", "Hi", "--online")
    cli("session", "move", "s1", "--agent", "team", "--to", "vault")

    assert "drew on a private space" in cli.refusal(
        "review", "approve", cli("review", "list", "--agent", "team")[0]["id"], "--agent", "team"
    )
    cli("memory", "export", tmp_path / "logs")
    alone = installation.run("memory", "import", tmp_path / "logs" / "semantic.jsonl", "--write")
    assert "rests on private records" in alone.stderr
    assert installation("memory", "import", tmp_path / "logs", "--write")["new"] == 4


def test_erasing_the_open_copy_leaves_the_private_one_in_use(cli, mistake, history):
    cli("import", history(*TURNS), "--agent", "vault", "--write")
    cli("session", "erase", "s1", "--agent", "team", "--reason", "It belongs in the vault")

    assert [
        cli("import", history(*TURNS, "More"), "--agent", space, "--write")["new"]
        for space in ("vault", "team")
    ] == [1, 0]
