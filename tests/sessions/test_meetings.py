import json
import re

from django.core.files.uploadedfile import SimpleUploadedFile

from memory.models import Record, Session
from tests.support.factories import DATA, MODEL, claude_lines, write_files
from tests.support.provider import Reply

FOLDER = DATA / "notes-cases"
TALK = "Ana: We always bake on Tuesdays.\nAna: It is quiet then.\nRui: Good.\n"
TURNS = [("user", "Ana: We always bake on Tuesdays. It is quiet then."), ("user", "Rui: Good.")]


def stored():
    return [(one.data["role"], one.text) for one in Record.objects.filter(store="transcript").order_by("id")]


def test_a_meeting_is_imported_once_with_its_speakers(cli, tmp_path):
    folder = write_files(tmp_path / "m", {"sync 2026-03-04.txt": TALK, "copy.md": TALK.replace("\n", "\r\n")})

    cli("import", folder / "sync 2026-03-04.txt", "--write")
    session = Session.objects.get()

    assert session.source == "meeting"
    assert session.title == "sync 2026-03-04"
    assert session.started_at.day == 4
    assert cli("import", folder / "copy.md", "--write")["new"] == 0
    assert stored() == TURNS


def test_text_in_a_folder_is_read_only_when_meetings_are_asked_for(cli, tmp_path):
    files = {"talk.txt": TALK, "README.md": "# Shop\n\nNote: it sells bread.", "s.jsonl": claude_lines("Hi.")}
    folder = write_files(tmp_path / "h", files)

    assert cli("import", folder)["sessions"] == 1
    assert "no speakers could be told" in cli.refusal("import", folder / "README.md")
    cli("import", folder, "--format", "meeting", "--write")
    assert stored() == TURNS


def test_what_a_model_wrote_is_not_stored_as_a_persons_words(cli, tmp_path):
    folder = write_files(tmp_path / "h", {"chat.txt": "User: Which day?\nAssistant: Bake on Tuesdays.\n"})

    assert "summary that a model wrote" in cli.refusal("import", FOLDER / "notes-meet-summary.md")
    assert "Unknown format" in cli.refusal("import", folder / "chat.txt")


def test_the_api_imports_a_meeting(api, work):
    file = SimpleUploadedFile("sync.txt", TALK.encode())

    assert (
        api.post("/api/v1/imports/sessions", {"files": [file], "agent": "team", "write": True}).status_code
        == 202
    )
    work()

    assert stored() == TURNS


def test_the_notes_page_leads_to_a_preview_and_then_a_session(member, work):
    assert "/import/meeting/" in member.post("/notes/", {"text": TALK}).text
    preview = member.post("/import/meeting/", {"text": TALK}).url
    work()
    ident = re.search(r'value="(meeting-\w+)"', member.get(preview).text)[1]
    assert stored() == []

    member.post(f"/import/sessions/{preview.split('/')[-2]}/confirm/", {"session": ident})
    work()

    assert stored() == TURNS
    assert member.post("/import/meeting/", {"text": " "}).status_code in (400, 422)


def test_a_meeting_is_distilled_into_claims_for_review(cli, tmp_path, provider):
    rule = "We always bake on Tuesdays."
    reply = Reply(json.dumps({"records": [{"kind": "semantic", "text": rule, "quote": rule}]}))
    provider.default = lambda request: reply
    folder = write_files(tmp_path / "m", {"sync.txt": TALK})

    cli("import", folder / "sync.txt", "--distill", "--online", "--model", MODEL, "--write")

    assert Record.objects.get(store="semantic").text == rule
    assert rule in json.dumps(cli("review", "list"))


def test_a_meeting_is_offered_to_ones_own_space_first(member, work):
    member.post("/own-space/")
    notes = member.post("/notes/", {"text": "Ana: We decided to buy the bakery."}).text
    preview = member.post("/import/meeting/", {"text": TALK}).url
    work()

    assert re.search(r'<option value="([^"]+)"', notes)[1] == "mel-private"
    assert " selected" not in notes
    assert '<option value="mel-private" selected>' in member.get(preview).text
