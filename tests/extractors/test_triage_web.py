import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

LINES = b'{"title": "Crash on save"}\n{"title": "Add dark mode"}\n'


def upload(data=LINES):
    return SimpleUploadedFile("issues.jsonl", data)


@pytest.mark.parametrize("body", [{"text": "Crash\non v2"}, {"title": "Crash", "body": "on v2", "id": 1}])
def test_a_viewer_s_token_gets_the_command_s_json(cli, api_as, body):
    assert api_as("viewer").send("POST", "/triage", body).json() == cli("triage", "-", stdin=b"Crash\non v2")


def test_the_api_lists_a_file_s_issues(cli, api):
    reply = api.post("/api/v1/triage/file", {"file": upload()}).json()

    assert reply == {"items": cli("triage", "-", stdin=LINES), "next": None}


@pytest.mark.parametrize(
    ("body", "status"), [({}, 422), ({"text": "a", "title": "b"}, 422), ({"title": "a" * 1_000_001}, 413)]
)
def test_the_api_refuses_a_bad_body(api, body, status):
    assert api.send("POST", "/triage", body).status_code == status


def test_a_viewer_sees_the_words_marked_and_markup_as_text(viewer):
    page = viewer.post("/triage/", {"text": "<script>x</script> crashes on save"}).text

    assert "&lt;/script&gt; <mark>crashes</mark> on save" in page
    assert "<script>x" not in page
    assert "Steps to reproduce, the version, the expected result" in page


def test_a_dropped_file_gives_a_card_for_each_issue(viewer):
    page = viewer.post("/triage/", {"files": upload(), "text": "left over"}).text

    assert "2 issues in issues.jsonl" in page
    assert page.count('<article class="card">') == 2


def test_a_refusal_says_why_and_keeps_what_was_typed(viewer):
    page = viewer.post("/triage/", {"files": upload(LINES + b"oops"), "text": "my draft"}).text

    assert "Line 3: Not valid JSON" in page
    assert "my draft" in page
    assert "The input is empty" in viewer.post("/triage/", {"text": ""}).text
    assert "Choose one file" in viewer.post("/triage/", {"files": [upload(), upload()]}).text
