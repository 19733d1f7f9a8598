"""A space drops its old transcripts and keeps what was reviewed. An admin settles what a person leaves."""

from datetime import timedelta

import pytest
from django.utils import timezone

from conversations.models import Turn
from foundation.accounts.models import User
from foundation.uploads.models import Upload
from memory.models import Record, Session
from memory.spaces.models import Space
from operations.retention.services import start_due_drops
from tests.spaces.conftest import MARKER, SAID, facts
from tests.support.factories import MODEL, claude_lines, hire, remember, upload
from tests.support.pages import button

pytestmark = pytest.mark.sql


def is_stored(words):
    return Record.objects.filter(text__contains=words).exists()


def test_the_page_shows_first_what_goes_and_a_reviewed_record_keeps_its_quote(cli, ali, claim, work):
    cli("review", "approve", claim, "--space", "vault")
    start_due_drops()
    preview = button(ali.page.get("/spaces/vault/retention/"), "Show what would go").press(days=30)
    assert "erases 1 session with 2 turns" in preview.text
    assert "stay, with their quotes: 1." in preview.text

    assert "erases 1 session" in button(preview, "Erase sessions after 30").press(days=20).text
    start_due_drops()
    assert is_stored(MARKER)

    button(preview, "Erase sessions after 30").press()
    start_due_drops()
    start_due_drops()

    assert work().state == "done"
    assert not is_stored(MARKER)
    assert facts(ali, "vault") == [("Releases are on Tuesdays.", "approved")]
    assert SAID in ali.page.get(Record.objects.get(ident=claim).get_absolute_url()).text
    assert [one["actor"] for one in cli("audit", "--action", "erasure")] == ["ali"]
    emptied = ali.page.get(Session.objects.get().get_absolute_url()).text
    assert "as ali had chosen" in emptied
    assert "Distilled" not in emptied


def test_only_its_own_button_turns_retention_off(cli, ali, claim):
    cli("space", "retention", "vault", "--days", "36500", "--write")
    page = ali.page.get("/spaces/vault/retention/")

    button(page, "Show what would go").press(days="")
    assert "It erases sessions" in ali.page.get("/spaces/vault/").text

    assert "It erases sessions" not in button(page, "Keep them for ever").press().text


def test_a_stale_page_erases_no_space_that_it_did_not_show(cli, ali, claim, admin):
    admin.post("/people/ali/access/", {"role": "member", "is_active": "false"})
    page = admin.get("/people/ali/left/")
    Space.objects.create(name="other", is_private=True).members.add(User.objects.get(name="ali"))

    assert "has changed since you saw it" in button(page, "Carry this out").press(space="drop").text
    assert is_stored(MARKER)

    assert "being erased" in button(admin.get("/people/ali/left/"), "Carry this out").press(space="drop").text


def test_newer_sessions_other_spaces_and_written_records_keep_the_same_words(cli, ali, claim, history):
    said, recently = f"{SAID} The client is {MARKER}.", timezone.now() - timedelta(days=3)
    cli("import", history(said, "Noted.", session="s2", start=recently), "--space", "vault", "--write")
    cli("import", history(said, "Noted.", session="s3"), "--space", "team", "--write")
    remember(said, agent="vault")

    shown = cli("space", "retention", "vault", "--days", 30)
    assert (shown["sessions"], shown["unreviewed"], shown["written"]) == (1, 1, False)
    cli("space", "retention", "vault", "--days", 30, "--write")

    assert Record.objects.filter(text=said).count() == 3
    assert cli("review", "list") == []
    assert cli("space", "retention", "vault", "--days", 30)["sessions"] == 0
    assert ali.read("/spaces")["items"][0]["keep_days"] == 30


def test_only_an_admin_chooses_for_several_people_and_nobody_for_a_space_they_cant_read(
    cli, api, api_as, ali
):
    remember("Hello.", agent="team")
    assert api.send("POST", "/spaces/team/retention", {"days": 5}).status_code == 403
    assert api.send("POST", "/spaces/vault/retention", {"days": 5}).status_code == 404
    assert api_as("admin").send("POST", "/spaces/vault/retention", {"days": 5}).status_code == 403
    assert "1 to 36,500 days" in cli.refusal("space", "retention", "team", "--days", 0)


def test_an_admin_drops_a_disabled_persons_transcripts_unread_and_only_once(
    cli, admin, api_as, claim, history, work
):
    assert api_as("admin").send("POST", "/users/ali/left", {"space": "drop"}).status_code == 409
    page = admin.post("/people/ali/access/", {"role": "member", "is_active": "false"}, follow=True)
    assert "What ali leaves" in page.text
    assert MARKER not in page.text

    button(page, "Carry this out").press(space="drop")
    work()

    assert not is_stored(MARKER)
    cli("import", history("Back again.", session="s2"), "--space", "vault", "--write")
    start_due_drops()
    assert is_stored("Back again.")


def test_an_admin_joins_the_space_and_takes_over_the_order_of_a_disabled_person(cli, api_as, ali, claim):
    ada = api_as("admin")
    ali.send("PUT", "/distillations/orders", {"agent": "vault", "model": MODEL, "monthly_usd": 2})
    ada.send("PATCH", "/users/ali", {"active": False})
    assert cli("user", "settle", "ali")["orders"] == ["vault"]

    left = ada.send("POST", "/users/ali/left", {"space": "join", "work": "take"}).json()

    assert left == {"name": "ali", "spaces": [], "schedules": [], "orders": []}
    assert facts(ada, "vault") == [("Releases are on Tuesdays.", "pending")]
    assert "as ada" in cli("audit", "--action", "budget")[0]["subject"]


def test_the_audit_log_names_the_admin_who_ends_an_order_in_a_space_they_cant_read(cli, api_as, ali, claim):
    ada = api_as("admin")
    ali.send("PUT", "/distillations/orders", {"agent": "vault", "model": MODEL, "monthly_usd": 2})
    ada.send("PATCH", "/users/ali", {"active": False})

    ada.send("POST", "/users/ali/left", {"work": "stop"})

    assert cli("audit", "--action", "budget")[0]["actor"] == "ada"


def test_a_dropped_session_takes_new_turns_and_other_spaces_can_still_import_it(cli, ali, claim, history):
    cli("space", "retention", "vault", "--days", 30, "--write")
    resumed = history(f"{SAID} The client is {MARKER}.", "Noted.", "One more thing.", "Done.")

    for space in ("vault", "team"):
        cli("import", resumed, "--space", space, "--write")

    assert [one.space for one in Record.objects.filter(text__contains=MARKER)] == ["team"]
    assert Record.objects.filter(text="One more thing.").count() == 2
    assert MARKER not in Session.objects.get(space="vault").title
    assert cli("space", "retention", "vault", "--days", 30)["turns"] == 2


def test_a_dropped_session_keeps_a_branch_that_its_turns_named(cli, ali, history):
    cli("import", history("Mend the invoices.", "Done.", gitBranch="invoices"), "--space", "vault", "--write")

    cli("space", "retention", "vault", "--days", 30, "--write")

    assert cli("session", "list")[0]["branch"] == "invoices"


def test_an_import_warns_of_sessions_that_the_space_is_about_to_drop(cli, ali, history):
    cli("space", "retention", "vault", "--days", 30, "--write")
    recent = history("New.", "Noted.", session="s2", start=timezone.now() - timedelta(days=3))

    [warning] = cli("import", history("Old.", "Noted."), recent, "--space", "vault")["problems"]

    assert "for 30 days, and 1 session of this import" in warning["reason"]
    asked = ali.send("POST", "/capture/missing?details=true", {"agent": "vault", "sessions": []})
    assert asked.json()["keep_days"] == 30


def test_a_shared_claim_counts_among_the_records_that_stay(cli, ali, claim):
    cli("review", "approve", claim, "--space", "vault", "--share", "team")

    assert cli("space", "retention", "vault", "--days", 30, "--write")["reviewed"] == 1
    assert facts(ali) == [("Releases are on Tuesdays.", "approved")]


def test_another_space_keeps_what_it_distilled_from_the_same_session(cli, admin, ali, history, distil):
    for space in ("vault", "team"):
        cli("import", history(SAID, "Noted."), "--space", space, "--write")
    distil("vault", text="Releases are on day 23.")

    cli("space", "retention", "team", "--days", 30, "--write")

    assert "Releases are on day 23." in cli.run("review", "dropped").out
    assert "Drop 1 old session of team" in admin.get("/jobs/").text


def test_a_session_that_was_dropped_is_distilled_afresh_in_another_space(cli, ali, history, distil):
    cli("import", history(SAID, "Noted."), "--space", "team", "--write")
    distil("team")
    cli("space", "retention", "team", "--days", 30, "--write")

    cli("import", history(SAID, "Noted."), "--space", "vault", "--write")

    assert [one["fact"] for one in distil("vault")] == ["Releases are on Tuesdays."]


def test_a_members_retention_leaves_colleagues_chats_and_waiting_uploads(cli, member, ali, claim, work):
    hire(stores=[])
    cli("chat", "ana", "--message", f"{SAID} The client is {MARKER}.", "--online")
    member.post("/import/sessions/", {"files": upload("a.jsonl", claude_lines("Hello.")), "agent": "team"})
    work()

    ali.send("POST", "/spaces/vault/retention", {"days": 30, "write": True})
    start_due_drops()

    assert work().state == "done"
    assert not Record.objects.filter(space="vault", text__contains=MARKER).exists()
    assert MARKER in Turn.objects.get().text
    assert Upload.objects.count() == 1
