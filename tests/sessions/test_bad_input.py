import io
import json
import zipfile
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alembic_client.files.inputs import File
from alembic_client.histories import entries
from alembic_client.histories.pipeline import import_sessions
from alembic_client.histories.reading import zstd
from foundation.accounts.actors import COMMAND_LINE
from memory.models import Record
from sessions.writer import Writer
from tests.support.factories import DATA, as_bytes, claude_lines, write_files, zipped

FOLDER = DATA / "session-cases"
VALID = {path.name: path.read_bytes() for path in sorted(FOLDER.glob("[0-3]*")) if path.stat().st_size}
VALID["r.jsonl.zst"] = zstd.compress(VALID["19-codex-doubled.jsonl"])
VALID["gemini.jsonl"] = as_bytes(
    [
        {"sessionId": "g", "projectHash": "p"},
        {"id": "1", "type": "user", "content": [{"text": "Hi"}]},
        {"$rewindTo": "2"},
    ]
)
VALID["claude-ai.json"] = json.dumps(
    [{"uuid": "c", "chat_messages": [{"uuid": "m", "sender": "human", "text": "Hi"}]}]
).encode()
CONVERSATION = json.dumps(json.loads(VALID["25-chatgpt-branches.json"])[0])
ODD_VALUES = st.sampled_from(
    [None, True, -1, 1e300, 10**30, "", "\ud800\x00", "x" * 300, [], [[]], [None], {}, {"type": []}]
)


def load(name, data, write=False):
    file = File(name, (name,), len(data), partial(io.BytesIO, data))
    return import_sessions([file], Writer(actor=COMMAND_LINE, space="team", write=write))


def test_a_bad_line_costs_that_line_and_a_bad_file_that_file(cli, tmp_path):
    first, second = (as_bytes([line]) for line in claude_lines("A", "B"))
    files = {
        "lines.jsonl": b"garbage\n" + first + b"[1]\n" + b"[" * 5000 + b"\n" + second,
        "other.jsonl": [{"hello": "world"}],
        "broken.zip": b"PK\x03\x04 not really",
        "cut.jsonl.zst": VALID["r.jsonl.zst"][:40],
    }

    report = cli("import", write_files(tmp_path, files), "--write")

    places = [(problem["path"].rpartition("/")[2], problem["line"]) for problem in report["problems"]]
    assert places == [
        ("broken.zip", None),
        ("cut.jsonl.zst", None),
        *(("lines.jsonl", n) for n in (1, 3, 4)),
        ("other.jsonl", None),
    ]
    assert report["new"] == 2
    assert cli("import", tmp_path, "--write")["problems"] == report["problems"]


def test_a_bad_conversation_costs_only_itself_and_a_cut_array_keeps_its_start():
    other = CONVERSATION.replace("00000025", "00000026")
    report = load(
        "conversations.json", f'[\n{CONVERSATION},\n{{"a": nope}},\n{other},\n{other[:200]}'.encode()
    )

    assert report["sessions"] == 2
    assert [problem["line"] for problem in report["problems"]] == [3, None]


def test_messages_that_give_no_turn_get_a_warning():
    lines = [line | {"message": {"role": "user", "pieces": ["A new shape"]}} for line in claude_lines("A")]

    assert "format has changed" in load("a.jsonl", as_bytes(lines))["problems"][0]["reason"]


def test_text_in_a_block_of_an_unknown_type_gets_a_warning():
    lines = as_bytes(claude_lines("A")) + as_bytes(claude_lines("B", first=1)).replace(
        b'"type": "text"', b'"type": "output_text"'
    )

    assert "1 text block of an unknown type" in load("a.jsonl", lines)["problems"][0]["reason"]


def test_an_overlong_line_or_conversation_costs_only_itself():
    huge = b'{"x": [' + b",".join([b'["' + b"y" * 2**20 + b'"]'] * 35) + b"]}"

    lines = load("a.jsonl", huge + b"\n" + as_bytes(claude_lines("A")))
    array = load("conversations.json", b"[" + huge + b"," + CONVERSATION.encode() + b"]")

    assert [
        (r["sessions"], len(r["problems"]), "32 MB" in r["problems"][0]["reason"]) for r in (lines, array)
    ] == [(1, 1, True)] * 2


def bomb_zip():
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("conversations.json", "w") as member,
    ):
        member.writelines([b" " * 2**20] * 70)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "named"),
    [
        ("bomb.zip", bomb_zip, "500 times"),
        ("bomb.jsonl.zst", lambda: zstd.compress(b"x" * 2**20) * 5000, "500 times"),
        ("deep.json", lambda: b"[" * 10**6, "nested"),
        ("deep.zip", lambda: zipped({"a.zip": zipped({"b.zip": zipped({"c.jsonl": "{}"})})}), "zip inside"),
        ("noise.jsonl", lambda: b"x\n" * 10**6, "Unknown format"),
        ("photos.zip", lambda: zipped({"a.png": "x"}), "no history"),
    ],
)
def test_input_past_a_limit_is_refused_by_name(cli, tmp_path, name, make, named):
    assert named in cli.refusal("import", write_files(tmp_path, {name: make()}) / name)


@settings(max_examples=400)
@given(st.sampled_from(sorted(VALID)), st.data())
def test_any_truncation_or_corruption_gives_turns_or_a_problem(name, data):
    whole = VALID[name]
    at = data.draw(st.integers(8, len(whole) - 1))
    damaged = (
        whole[:at]
        + data.draw(st.binary(max_size=4))
        + whole[at + data.draw(st.sampled_from([0, 1, 50, 10**6])) :]
    )

    report = load(name, damaged)

    is_whole_lines = name.endswith(".jsonl") and all(map(_is_json, damaged.split(b"\n")))
    assert report["turns"] or report["problems"] or is_whole_lines


def _is_json(line):
    try:
        return json.loads(line.strip() or "1") is not None
    except ValueError:
        return False


@settings(max_examples=400)
@given(
    st.sampled_from(
        [name for name in sorted(VALID) if name.endswith((".json", ".jsonl")) and "bytes" not in name]
    ),
    st.data(),
)
def test_a_value_of_any_type_anywhere_is_survived_and_storable(name, data):
    is_lines = name.endswith(".jsonl")
    tree = [json.loads(line) for line in VALID[name].splitlines()] if is_lines else json.loads(VALID[name])
    places, stack = [], [tree]
    while stack:
        node = stack.pop()
        for key in range(len(node)) if isinstance(node, list) else node:
            places.append((node, key))
            stack += [node[key]] if isinstance(node[key], list | dict) else []
    for index in data.draw(st.lists(st.integers(0, len(places) - 1), min_size=1, max_size=5)):
        places[index][0][places[index][1]] = data.draw(ODD_VALUES)
    before = Record.objects.count()

    report = load(name, as_bytes(tree) if is_lines else json.dumps(tree).encode(), write=True)

    assert Record.objects.count() == before + report["new"]


@given(
    st.lists(st.dictionaries(st.text('"\\[]{}é'), st.lists(st.text('"\\[]{},\n')), max_size=3), max_size=5),
    st.integers(1, 9),
)
def test_an_array_is_split_alike_at_any_block_size(items, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(entries, "_BLOCK", block)

        assert (
            list(entries.read_entries(io.BytesIO(json.dumps(items, indent=1).encode()), pytest.fail)) == items
        )
