import codecs
import time

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from alembic_client.meetings.source import MAX_BYTES

ANA, RUI = "Ana Lima", "Rui Gonçalves-Sá (Acme)"
TURNS = [
    (ANA, "I'll send the revised"),
    (ANA, "R&D quote"),
    (RUI, "Certo."),
    (ANA, "by Friday."),
    (RUI, "Decidimos manter o fornecedor."),
    (RUI, "Não vou enviar o contrato."),
    (ANA, "Who pays for shipping?"),
]
MEETING = "".join(f"{name}: {said}\n" for name, said in TURNS)
TIMING = "00:01:1{n}.400 --> 00:01:1{n}.900"
SHAPES = {
    "zoom": ("WEBVTT\n\nNOTE\nEva: I'll fix it.\n\n", "{n}\n" + TIMING + "\n{name}: {said}\n\n", ""),
    "teams": ("WEBVTT\n\n", "3f2c/1{n}-0\n" + TIMING + " align:start\n<v {name}>{escaped}</v>\n\n", ""),
    "srt": ("", "{n}\n" + TIMING.replace(".", ",") + "\n{name}: {said}\n\n", ""),
    "otter": ("", "{name}  1:1{n}  \n{said}\n\n", "Transcribed by https://otter.ai\n"),
    "word": (
        "Weekly sync\n3 March 2026, 10:00AM\n\n**Ana Lima** started transcription\n\n",
        "![](media/a.png)**{name}**\u00a0 1 minute {n} seconds\n{said}\n\n",
        "",
    ),
    "meet": (
        "### Summary\n\nEva will book the room.\n\n### 00:01:04\n\n",
        "**{name}:** {said}\n",
        "\n### A transcrição foi encerrada após 00:29:15\n",
    ),
    "captions": ("", "[{name}] 14:03:2{n}\n{said}\n\n", ""),
    "typed": ("Date: 3 March\nPauta: compras\nhttps://example.com\n", "[01:2{n}] {name}: {said}\n", ""),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_notes(cli, shape, encoding):
    head, turn, foot = SHAPES[shape]
    turns = (
        turn.format(n=n, name=name, said=said, escaped=said.replace("&", "&amp;"))
        for n, (name, said) in enumerate(TURNS)
    )
    text = head + "".join(turns) + foot

    notes = cli("notes", "-", stdin=text.replace("\n", "\r\n").encode(encoding))

    assert notes["participants"] == [ANA, RUI]
    assert [(one["owner"], one["due"]) for one in notes["actions"]] == [(ANA, "by Friday")]
    items = notes["decisions"] + notes["actions"] + notes["questions"]
    assert [one["quote"] for one in items] == [
        "Decidimos manter o fornecedor.",
        "I'll send the revised R&D quote by Friday.",
        "Who pays for shipping?",
    ]
    assert all(one["quote"][:12] in text.split("\n")[one["line"] - 1] for one in items)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_name_in_lower_case_keeps_its_own_commitment(cli, shape):
    head, turn, foot = SHAPES[shape]
    turns = [(ANA, "Good morning."), ("rui costa", "I'll send the contract.")]
    text = "".join(
        turn.format(n=n, name=name, said=said, escaped=said) for n, (name, said) in enumerate(turns)
    )

    notes = cli("notes", "-", stdin=(head + text + foot).encode())

    assert [one["owner"] for one in notes["actions"]] == ["rui costa"]


@pytest.mark.parametrize("date", ["March 3, 2026, 10:00AM", "Mar 3 2:05 PM", "March 3, 2026 at 10:00 AM"])
def test_the_meeting_s_date_is_nobody(cli, date):
    text = f"Weekly sync\n{date}\n\nApril Lee  0:12\nHello.\n\nSpeaker 2  0:15\nHi.\n"

    assert cli("notes", "-", stdin=text.encode())["participants"] == ["April Lee", "Speaker 2"]


def test_the_command_and_the_routes_agree(cli, api_as):
    api, notes = api_as("viewer"), cli("notes", "-", stdin=MEETING.encode())
    file = SimpleUploadedFile("a.txt", codecs.BOM_UTF8 + MEETING.encode())
    printed = cli.run("notes", "-", stdin=MEETING.encode()).out

    assert api.send("POST", "/notes", {"text": MEETING}).json() == notes
    assert api.post("/api/v1/notes/file", {"file": file}).json() == notes
    assert api.send("POST", "/notes/markdown", {"text": MEETING}).json() == {"markdown": printed.strip()}
    assert "- **Ana Lima**, due: by Friday. “I'll send" in printed


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"%PDF-1.7\n\xe2\xe3", "PDF. Export it as plain text"),
        (b"PK\x03\x04word/", "Save As > Plain Text"),
        (b"\xd0\xcf\x11\xe0\xa1", "Save As > Plain Text"),
        (b"\x89PNG" + bytes(range(20)) * 9, "not text"),
        (b"a" * (MAX_BYTES + 1), "at most 2 MB"),
        (b"a\n" * 200_001, "at most 200,000 lines"),
    ],
    ids=["pdf", "docx", "doc", "image", "large", "long"],
)
def test_what_cannot_be_read_gets_advice(cli, viewer, data, advice):
    page = viewer.post("/notes/", {"files": SimpleUploadedFile("meeting.txt", data)}).text

    assert advice in cli.refusal("notes", "-", stdin=data)
    assert advice.replace(">", "&gt;") in page


def test_what_was_said_stays_text(cli, member):
    text = "Ana: We decided to use <script>x</script> ![a](http://127.0.0.1/a) \x1b[2J."

    printed = cli.run("notes", "-", stdin=text.encode()).out

    assert r"\<script\>x\</script\> !\[a\]" in printed
    assert "\x1b" not in printed
    assert "<script>x" not in member.post("/notes/", {"text": text}).text


def test_a_member_saves_ticked_decisions_once(cli, member):
    text = "\nAna: We decided to use the key sk-ant-a1B2c3D4e5F6g7H8i9J0 for now.\nDecision: drop the fax.\n"
    first = cli("notes", "-", stdin=text.encode())["decisions"][0]["id"]
    assert f'value="{first}"' in member.post("/notes/", {"text": text}).text
    cli("space", "create", "ops")
    form = {"text": text.replace("\n", "\r\n"), "agent": "ops", "decisions": [first], "save": ""}

    assert "Saved 1 new decision" in member.post("/notes/", form).text
    assert "Nothing new" in member.post("/notes/", form).text

    [record] = cli("memory", "decision", "list", "--agent", "ops")
    said = "We decided to use the key [redacted Anthropic key] for now."
    assert record["origin"] == "written"
    assert record["author"] == "mel"
    assert record["decision"] == said
    assert record["rationale"] == f"Ana said in a meeting, at line 2: “{said}”"
    assert cli("notes", "-", "--save", "all", "--agent", "ops", stdin=text.encode())["saved"]["new"] == 1
    assert "no decision '3'" in cli.refusal("notes", "-", "--save", "3", stdin=text.encode())


def test_only_a_member_saves_and_only_what_is_in_the_text(cli, api_as, viewer):
    chosen = [cli("notes", "-", stdin=MEETING.encode())["decisions"][0]["id"]]
    body = {"text": MEETING, "agent": "team", "decisions": chosen}
    altered = body | {"text": MEETING.replace("manter", "trocar")}

    assert "Save ticked" not in viewer.post("/notes/", {"text": MEETING}).text
    assert viewer.post("/notes/", body | {"save": ""}).status_code == 403
    assert api_as("viewer").send("POST", "/notes/decisions", body).status_code == 403
    assert api_as("member").send("POST", "/notes/decisions", altered).status_code == 422
    assert cli("memory", "decision", "list", "--agent", "team") == []
    assert api_as("member").send("POST", "/notes/decisions", body).json()["new"] == 1


@pytest.mark.parametrize("unit", ["a", ".", "I'll ", "<v ", "![", "1:", "\u0301\u0316", "a b? ", "Ana: if\n"])
def test_a_huge_input_is_read_in_time(cli, unit):
    started = time.process_time()

    cli("notes", "-", stdin=(unit * (200_000 // len(unit))).encode())

    assert time.process_time() - started < 10
