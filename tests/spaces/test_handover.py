"""A shared record is the only one that stands, whatever then happens to it, its original or its session."""

import pytest

from memory.models import Record, Session
from tests.conftest import Api
from tests.spaces.conftest import MARKER, SAID, facts
from tests.support.factories import DATA, claude_lines, hire, remember, upload, write_files
from tests.support.pages import button

FACT = "Releases are on Tuesdays."
NEWER = "Releases are on Mondays."


@pytest.fixture
def copy(claim, ali):
    body = {"agent": "vault", "ids": [claim], "share": "team"}
    return ali.send("POST", "/review/approve", body).json()["items"][0]["shared_as"][0]["id"]


@pytest.fixture
def newer(cli, history, distil):
    cli("import", history("Now we release on Mondays.", session="s2"), "--space", "vault", "--write")
    return distil("vault", NEWER, "Now we release on Mondays.")[-1]["id"]


def post(client, path, **body):
    response = client.send("POST", path, body)
    assert response.status_code < 300, response.text
    return response.json()


def hook(client, event="SessionStart", session="coding"):
    return str(
        post(client, "/hooks", event=event, session=session, project="garden", prompt="Go on")["context"]
    )


def standing(client, space="team"):
    return [fact for fact, status in facts(client, space) if status in ("active", "approved")]


def move(client, source, target):
    post(client, "/sessions/move", agent=source, ids=["s1"], to=target)


def page_of(ident, space):
    return Record.objects.get(ident=ident, space=space).get_absolute_url()


def test_what_a_colleague_retracts_is_withdrawn_from_its_author_too(copy, claim, ali, api):
    hire(stores=["semantic", "transcript"], agents=["team", "vault"])
    assert FACT in hook(ali)

    post(api, "/memory/retract", agent="team", id=copy, reason="We stopped")

    assert "We stopped" in hook(ali, "UserPromptSubmit")
    assert FACT not in hook(ali, session="another")
    assert post(ali, "/employees/ana/dry-run", goal="When are releases?")["memory"] == ["import-s1-1"]
    assert "has since been retracted" in ali.page.get(page_of(claim, "vault")).text


def test_a_session_that_was_given_the_original_counts_for_the_team_and_hears_of_its_end(claim, ali, api):
    post(ali, "/review/approve", agent="vault", ids=[claim])
    assert FACT in hook(ali)
    copy = post(ali, "/shares", agent="vault", id=claim, to="team")["id"]

    assert FACT not in hook(ali, "UserPromptSubmit")
    assert api.read("/memory/record", agent="team", id=copy)["uses"]["coding_agents"] == 1
    post(api, "/memory/retract", agent="team", id=copy, reason="We stopped")
    assert "We stopped" in hook(ali, "UserPromptSubmit")


def test_a_run_that_saw_the_original_stays_private_and_its_write_back_stays_in_use(claim, ali, api, cli):
    hire(stores=["semantic", "episodic"], agents=["team", "vault"])
    post(ali, "/review/approve", agent="vault", ids=[claim])
    cli("employee", "run", "ana", "--goal", f"When, {MARKER}?", "--online")

    post(ali, "/shares", agent="vault", id=claim, to="team")

    assert api.read("/runs")["items"] == []
    assert len(post(ali, "/employees/ana/dry-run", goal="When?")["memory"]) == 2


@pytest.mark.parametrize("act", [("retract", "--reason", "No"), ("supersede", "--record", {"fact": NEWER})])
def test_an_act_on_the_original_names_the_teams_record(cli, claim, copy, api, act):
    refusal = cli.refusal("memory", act[0], claim, "--space", "vault", *act[1:])

    assert copy in refusal
    assert standing(api) == [FACT]


def test_a_private_claim_replaces_a_shared_one_only_by_being_shared(cli, claim, copy, newer, api):
    replace = ("review", "approve", newer, "--space", "vault", "--replace", claim)
    assert "share this one there too" in cli.refusal(*replace)
    assert standing(api) == [FACT]

    cli(*replace, "--share", "team")
    assert standing(api) == [NEWER]
    turn = cli("memory", "show", "import-s1-0", "--space", "vault")
    assert turn["current"]["agent"] == "team"

    cli("review", "undo", newer, "--space", "vault")
    assert standing(api) == [FACT]
    assert "outdated" not in cli("memory", "show", "import-s1-0", "--space", "vault")


def test_review_lists_a_shared_record_once(copy, newer, ali):
    for path in ("/review/conflicts", "/review/similar"):
        assert [one["id"] for one in ali.read(path, agent="vault", id=newer)["items"]] == [copy]


def test_the_audit_log_tells_of_a_share_that_was_undone(cli, claim, copy, ali):
    ali.send("POST", "/review/undo", {"agent": "vault", "id": claim})

    assert [(one["actor"], one["subject"]) for one in cli("audit", "--action", "share.undone")] == [
        ("ali", "a semantic record, from vault to team")
    ]


def test_undo_does_not_override_what_the_team_has_since_decided(claim, copy, ali, api):
    post(api, "/memory/supersede", agent="team", id=copy, record={"fact": NEWER})

    refused = ali.send("POST", "/review/undo", {"agent": "vault", "id": claim})

    assert "superseded by mel" in refused.text
    assert standing(api) == [NEWER]


def test_sharing_what_the_team_has_already_leaves_one_record(claim, ali, api):
    known = remember(FACT, agent="team")

    post(ali, "/review/approve", agent="vault", ids=[claim], share="team")
    assert "shared_from" not in api.read("/memory/record", agent="team", id=known.ident)
    post(api, "/memory/retract", agent="team", id=known.ident, reason="No")

    assert FACT not in hook(ali)


def test_the_same_claim_that_waits_in_the_team_gives_way_until_the_share_is_undone(
    cli, claim, api, history, distil
):
    cli("import", history(f"Yes. {SAID}", session="s2"), "--space", "team", "--write")
    waiting = distil("team")[0]["id"]
    share = ("review", "approve", claim, "--space", "vault", "--share", "team")

    cli(*share)
    assert api.read("/review")["items"] == []
    cli("review", "undo", claim, "--space", "vault")
    assert [one["id"] for one in api.read("/review")["items"]] == [waiting]

    post(api, "/memory/retract", agent="team", id=cli(*share)[0]["shared_as"][0]["id"], reason="No")
    assert api.read("/memory/record", agent="team", id="import-s2-0")["outdated"]


def test_sharing_takes_a_record_from_nobody(ali):
    record = remember(FACT, agent="team")

    refused = ali.send("POST", "/shares", {"agent": "team", "id": record.ident, "to": "vault"})

    assert "would take the record from them" in refused.text
    assert standing(ali) == [FACT]


def test_moving_there_and_back_changes_none_of_the_teams_records(cli, copy, api):
    for source, target in (("vault", "team"), ("team", "vault")):
        cli("session", "move", "s1", "--space", source, "--to", target)
        assert standing(api) == [FACT]


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_move_does_not_revive_what_the_team_retracted(claim, ali, api, is_shared):
    post(ali, "/review/approve", agent="vault", ids=[claim])
    ident = post(ali, "/shares", agent="vault", id=claim, to="team")["id"] if is_shared else None
    post(api, "/memory/retract", agent="team", id=ident or remember(FACT, agent="team").ident, reason="No")

    move(ali, "vault", "team")

    assert standing(api) == []
    assert api.read("/memory/record", agent="team", id="import-s1-0")["outdated"]


@pytest.fixture
def open_claim(ali, distil, work):
    """A pending claim from a session that Ali brought to the team's space."""
    files = upload("a.jsonl", claude_lines(f"{SAID} The client is {MARKER}.", "Noted."))
    ali.post("/api/v1/imports/sessions", {"files": files, "agent": "team", "write": True})
    work()
    return distil("team")[0]["id"]


def test_a_colleagues_replacement_stays_with_the_team(open_claim, ali, api):
    post(ali, "/review/approve", agent="team", ids=[open_claim])
    post(api, "/memory/supersede", agent="team", id=open_claim, record={"fact": NEWER})

    move(ali, "team", "vault")

    assert standing(api) == [NEWER]
    assert standing(ali, "vault") == []
    assert ali.read("/memory/record", agent="vault", id="import-s1-0")["outdated"]


def test_a_claim_that_a_colleague_approved_stays_with_its_quote_and_survives_the_logs(
    cli, open_claim, ali, api, installation, tmp_path
):
    post(api, "/review/approve", agent="team", ids=[open_claim])
    page = ali.page.get(f"/sessions/{Session.objects.get().pk}/move/")
    assert FACT in page.text

    button(page, "Move").press(to="vault")

    assert [one["quote"] for one in api.read("/memory")["items"]] == [SAID]
    assert standing(api) == [FACT]
    assert hook(ali).count(FACT) == 1
    cli("memory", "export", tmp_path / "first")
    installation("user", "add", "ali", "--role", "member")
    assert installation("memory", "import", tmp_path / "first", "--write")["problems"] == []
    installation("memory", "export", tmp_path / "second")
    for log in (tmp_path / "first").iterdir():
        again = (tmp_path / "second" / log.name).read_text()
        assert sorted(again.splitlines()) == sorted(log.read_text().splitlines())


def test_moving_out_publishes_no_replacement_comment_or_reason(claim, ali, api, member):
    post(ali, "/review/comment", agent="vault", id=claim, text="A private doubt")
    post(ali, "/review/approve", agent="vault", ids=[claim], reason="A private reason")
    post(ali, "/memory/supersede", agent="vault", id=claim, record={"fact": "A private plan"})

    move(ali, "vault", "team")

    shown = [
        api.read("/memory"),
        api.read("/memory/record", agent="team", id=claim),
        member.get(page_of(claim, "team")).text,
        api.send("POST", "/review/approve", {"agent": "team", "ids": [claim]}).text,
    ]
    assert [text for text in map(str, shown) if "A private" in text] == []
    own = ali.page.get(page_of(claim, "team")).text
    assert "A private doubt" in own
    assert "A private reason" in own
    assert standing(ali, "vault") == ["A private plan"]


def test_turns_that_come_after_a_move_to_the_team_stay_private_until_they_are_moved(cli, ali, api, history):
    cli("import", history("First", "Second"), "--space", "vault", "--write")
    move(ali, "vault", "team")

    assert cli("import", history("First", "Second", MARKER), "--space", "vault", "--write")["new"] == 1
    assert MARKER not in str(api.read("/memory"))

    move(ali, "vault", "team")
    session = cli("session", "show", "s1", "--space", "team")
    assert [turn["text"] for turn in session["transcript"]] == ["First", "Second", MARKER]
    assert [one["turns"] for one in cli("session", "list")] == [3]


def names(client):
    return [one["name"] for one in client.read("/projects")["items"]]


def test_a_colleagues_import_from_a_folder_of_its_old_name_shows_no_private_name(
    claim, ali, api, cli, tmp_path
):
    post(ali, "/projects/rename", name="garden", to=MARKER)
    folder = write_files(tmp_path / "mel", {"a.jsonl": claude_lines("Hello", session="mel")})

    cli("import", folder, "--space", "team", "--write")
    remember("A garden rule.", agent="team", project="garden")

    assert names(api) == ["garden"]
    assert "A garden rule." in hook(ali)


def test_a_private_rename_or_merge_does_not_reach_another_private_space(claim, ali, cli):
    other = Api("bo", "member")
    cli("space", "create", "den", "--private", "--member", "bo")
    for project in ("garden", "shed"):
        remember("A rule.", agent="den", project=project)
    remember("A rule.", agent="vault", project="shed")

    post(ali, "/projects/rename", name="garden", to=MARKER)
    post(ali, "/projects/merge", name="shed", into=MARKER)

    assert names(ali) == [MARKER]
    assert names(other) == ["garden", "shed"]


def test_setting_a_private_project_does_not_change_what_was_shared(cli, claim, copy, ali, api):
    cli("project", "set", MARKER, "--session", "s1", "--space", "vault")
    cli("project", "set", MARKER, "--record", claim, "--space", "vault")

    assert "only in private spaces" in cli.refusal(
        "project", "set", MARKER, "--record", copy, "--space", "team"
    )
    assert names(api) == ["garden"]


def test_undo_gives_a_claim_its_project_back(cli, claim):
    cli("review", "approve", claim, "--space", "vault", "--everywhere")

    assert cli("review", "undo", claim, "--space", "vault")["project"] == "garden"
    cli("project", "set", "shed", "--session", "s1", "--space", "vault")
    assert cli("review", "list")[0]["project"] == "shed"


def test_a_reason_that_reads_like_one_of_ours_is_only_a_reason(cli, claim):
    cli("review", "approve", claim, "--space", "vault")

    cli("memory", "retract", claim, "--space", "vault", "--reason", "The edit was undone.")

    assert cli("memory", "show", "import-s1-0", "--space", "vault")["outdated"]


def test_a_merged_projects_address_leads_to_the_other(cli, member):
    address = remember("A rule.", agent="team", project="old").placement.project.get_absolute_url()
    kept = remember("Another.", agent="team", project="new").placement.project

    cli("project", "merge", "old", "--into", "new")

    assert member.get(address).url == kept.get_absolute_url()


@pytest.mark.parametrize("name", ["\u200b", "\u3164\u2060", "\u0301"])
def test_a_projects_name_can_be_seen(cli, name):
    remember("A rule.", agent="team", project="sh\u200bop")

    assert "can be seen" in cli.refusal("project", "rename", "shop", "--to", name)
    assert [one["name"] for one in cli("project", "list")] == ["shop"]


def test_a_replacement_starts_without_the_old_reasons_and_shows_why_it_changed(member):
    old = remember("We use Heroku.", "decision", "team", rationale="It is simple.", alternatives=["Fly"])
    form = member.get(f"{old.get_absolute_url()}supersede/")

    button(form, "Supersede").press(decision="We use Fly.", reason="It cost too much.")

    new = Record.objects.get(text="We use Fly.")
    assert new.data == {"supersedes": old.ident}
    assert "It cost too much." in member.get(new.get_absolute_url()).text


@pytest.mark.parametrize("form", ["backup", "logs"])
def test_the_pairs_of_format_2_become_handovers(installation, form):
    """Ali shared four records. Mel retracted the second, the third's session went to the team and back,
    and Ali undid the fourth."""
    if form == "backup":
        installation("restore", DATA / "shared-pairs" / "backup.zip")
    else:
        installation("memory", "import", DATA / "shared-pairs" / "logs.zip", "--write")

    def statuses(space):
        records = installation("memory", "semantic", "list", "--space", space)
        return {one["fact"]: one["status"] for one in records}

    assert statuses("team") == {
        "Rule kept.": "approved",
        "Rule retracted.": "retracted",
        "Rule moved.": "approved",
        "Rule undone.": "retracted",
    }
    assert statuses("vault") == {
        "Rule kept.": "superseded",
        "Rule retracted.": "superseded",
        "Rule moved.": "superseded",
        "Rule undone.": "pending",
    }
    turns = installation("memory", "transcript", "list", "--space", "vault")
    assert [one["session"] for one in turns if one.get("outdated")] == ["retracted"]


def test_a_stale_page_shares_under_no_project_that_it_did_not_show(cli, claim, ali, api):
    page = ali.page.get("/review/")
    cli("project", "set", MARKER, "--session", "s1", "--space", "vault")

    assert "Its project has changed" in button(page, "Approve and share").press().text
    assert facts(api) == []


def test_a_search_does_not_show_the_wording_that_a_reviewer_edited_out(cli, open_claim, api):
    cli("review", "edit", open_claim, "--space", "team", "--text", "We release weekly.")

    assert FACT not in str(api.read("/memory/search", q="releases Tuesdays"))


def test_a_scan_shows_no_comment_that_was_written_in_a_private_space(cli, api_as, claim, work):
    cli("review", "comment", claim, "--space", "vault", "--text", "Between us, the password is Walrus2031!x")
    cli("session", "move", "s1", "--space", "vault", "--to", "team")
    ada = api_as("admin")

    job = ada.send("POST", "/secret-scans", {}).json()["id"]
    work()

    assert ada.read(f"/secret-scans/{job}/findings")["items"] == []
    assert cli("secret", "scan")["found"] == 1
