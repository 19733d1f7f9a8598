import io
import zipfile

import pytest

from memory.models import Record, Session
from tests.support.factories import SAVED_AS, as_bytes, claude_lines, remember, upload, write_files

BASE = {"agent": "team", "at": "2026-03-02T10:00:00Z"}
TURN = {**BASE, "id": "t", "origin": "imported", "role": "user", "text": "We deploy on Tuesdays only."}
CLAIM = {
    **BASE,
    "id": "c",
    "origin": "distilled",
    "status": "pending",
    "fact": "Deploys are on Tuesdays.",
    "confidence": 0.4,
    "associations": ["session:s", "distilled:m"],
    "quote": "deploy on Tuesdays only",
    "source": "t",
}


def read_folder(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_round_trip_to_another_installation_loses_nothing(cli, installation, tmp_path):
    title = {"type": "custom-title", "customTitle": "Beds", "sessionId": "s1"}
    history = write_files(
        tmp_path / "history", {"a.jsonl": [*claude_lines("How many?", "Two\u2028beds."), title]}
    )
    cli("import", history, "--write")
    cli(
        "memory",
        "import",
        write_files(tmp_path / "seed", {"transcript.jsonl": [TURN], "semantic.jsonl": [CLAIM]}),
        "--write",
    )
    remember("Old", id="a", concept="", confidence=0.0, associations=[], at="2026-01-01T00:00:00.000001Z")
    remember("Steps", store="procedural", steps=["one", "two"], id="b")
    cli("memory", "supersede", "a", "--agent", "ana", "--record", {"fact": "New"}, "--reason", "Changed")
    cli("memory", "retract", "b", "--agent", "ana", "--reason", "Wrong")
    cli("memory", "export", tmp_path / "first")

    assert installation("memory", "import", tmp_path / "first")["new"] == 7
    assert installation("memory", "import", tmp_path / "first", "--write")["new"] == 7
    installation("memory", "export", tmp_path / "second")

    assert len(read_folder(tmp_path / "first")) == 5
    assert read_folder(tmp_path / "second") == read_folder(tmp_path / "first")
    assert installation("session", "list") == cli("session", "list")
    assert installation("memory", "import", tmp_path / "first", "--write")["new"] == 0
    assert installation("import", history, "--write")["new"] == 0


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"confidence": 0.9}, "confidence"),
        ({"confidence": None}, "confidence"),
        ({"associations": ["session:s"]}, "mark"),
        ({"origin": "written", "status": "active"}, "distilled"),
        ({"origin": "written", "status": "active", "associations": []}, "source"),
        ({"origin": "written", "status": "active", "associations": [], "source": None}, "quote"),
        (
            {"origin": "proposed", "associations": [], "source": None, "quote": None, "confidence": 0.6},
            "confidence",
        ),
        ({"status": "active"}, "can't become 'active'"),
        ({"quote": "deploy on Fridays"}, "not in the turn"),
        ({"quote": None}, "quote"),
        ({"source": "nowhere"}, "neither stored"),
    ],
)
@pytest.mark.parametrize("flags", [(), ("--write",)])
def test_a_log_cannot_smuggle_interpretation_in_as_fact(cli, tmp_path, change, named, flags):
    write_files(
        tmp_path, {"transcript.jsonl": [TURN], "semantic.jsonl": [CLAIM, {**CLAIM, "id": "bad", **change}]}
    )

    result = cli.run("memory", "import", tmp_path, *flags, "--json")

    [problem] = result.json["problems"]
    assert result.status == 1
    assert result.json["new"] == 2
    assert problem["line"] == 2
    assert named in problem["reason"]
    assert set(Record.objects.values_list("ident", flat=True)) == ({"t", "c"} if flags else set())


def test_a_later_log_brings_its_retractions_and_an_earlier_one_undoes_none(cli, tmp_path):
    early = write_files(tmp_path / "early", {"transcript.jsonl": [TURN]})
    late = write_files(tmp_path / "late", {"transcript.jsonl": [{**TURN, "status": "retracted"}]})
    other = write_files(tmp_path / "other", {"transcript.jsonl": [{**TURN, "text": "Other"}]})

    updates = [cli("memory", "import", folder, "--write")["updated"] for folder in (early, late, early, late)]

    assert updates == [0, 1, 0, 0]
    assert "different record" in cli.refusal("memory", "import", other, "--write")
    turn = Record.objects.with_status().get()
    assert turn.status == "retracted"
    assert turn.text == TURN["text"]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_log_is_read_however_it_was_saved(cli, tmp_path, save):
    write_files(
        tmp_path, {"Transcript.JSONL": save(as_bytes([TURN, {**TURN, "id": "u", "session": "s"}]).decode())}
    )

    assert cli("memory", "import", tmp_path, "--write")["new"] == 2
    assert Session.objects.get().turns == 1


def test_the_dashboard_previews_confirms_and_exports(member, work):
    member.post("/import/memory/", {"files": [upload("transcript.jsonl", [TURN])]})
    preview = work()
    assert preview.result["new"] == 1
    assert Record.objects.count() == 0
    assert "Nothing has been saved" in member.get(f"/jobs/{preview.pk}/").text

    member.post(f"/jobs/{preview.pk}/confirm/")
    work()

    archive = zipfile.ZipFile(io.BytesIO(member.get("/export/memory/").getvalue()))
    assert TURN["text"].encode() in archive.read("transcript.jsonl")
    assert member.post(f"/jobs/{preview.pk}/confirm/").status_code == 409
