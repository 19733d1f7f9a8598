import shutil
from datetime import timedelta

import pytest

from memory.search import embedding
from memory.search.models import Embedding, Vector
from tests.support.factories import START, claude_call, claude_lines, propose, remember, write_files
from tests.support.installation import wait_for

pytestmark = pytest.mark.usefixtures("embedding_model")
CENTS = "Prices are stored as whole cents, never floats."
MONEY = "how do we represent money amounts?"


def search(cli, query, *flags, space="ana"):
    return [
        one.get("fact") or one["text"] for one in cli("memory", "search", query, "--agent", space, *flags)
    ]


def test_a_paraphrase_is_found_once_it_is_embedded_and_an_unrelated_question_finds_nothing(cli, member):
    for fact in (CENTS, "We never deploy on Fridays.", "The oven is cleaned by the night shift."):
        remember(fact)
    assert search(cli, MONEY) == []
    assert search(cli, "cents") == [CENTS]
    assert "until they are embedded: 3" in member.get("/memory/?q=cents").text

    assert [cli("index")[key] for key in ("indexed", "left")] == [3, 0]

    assert search(cli, MONEY) == search(cli, "cents") == [CENTS]
    assert search(cli, "Which planet has the most moons in a stored telescope picture?") == []
    remember("Zyxq is our word for it.")
    assert search(cli, "zyxq") == ["Zyxq is our word for it."]


def test_without_the_model_search_goes_by_words_and_says_so(cli, settings, member, tmp_path):
    remember(CENTS)
    settings.EMBEDDING_MODEL = "OFF"
    assert cli("index")["model"] is None
    assert search(cli, "cents") == [CENTS]
    assert "by words alone" in member.get("/memory/?q=cents").text

    settings.EMBEDDING_MODEL = str(
        write_files(tmp_path / "broken", {"tokenizer.json": "{}", "model.onnx": "no"})
    )
    assert "no usable" in cli.run("index").err
    assert search(cli, "cents") == [CENTS]


def test_vectors_obey_spaces_projects_withdrawal_moving_and_erasure(cli, api, tmp_path):
    cli("import", write_files(tmp_path / "h", {"a.jsonl": claude_lines(CENTS)}), "--agent", "ana", "--write")
    gone = remember("Amounts of money are integers.", project="till")
    cli("index")
    assert search(cli, MONEY, "--project", "garden") == [CENTS]
    cli("memory", "retract", gone.ident, "--agent", "ana", "--reason", "Wrong")
    assert search(cli, MONEY) == [CENTS]

    cli("space", "create", "diary", "--private")
    cli("session", "move", "s1", "--agent", "ana", "--to", "diary")
    cli("index")
    assert search(cli, MONEY) == []
    assert search(cli, MONEY, space="diary") == [CENTS]
    assert api.read("/memory/search", q=MONEY)["items"] == []

    cli("session", "erase", "s1", "--agent", "diary", "--reason", "Private")
    assert cli("index")["left"] == 0
    assert list(Vector.objects.values_list("record", flat=True)) == [gone.pk]


def test_a_projects_record_is_found_behind_hundreds_of_anothers_that_are_nearer(cli):
    others = "".join(
        f'{{"fact": "Money amounts are represented in way {n}.", "project": "till"}}\n' for n in range(250)
    )
    cli("memory", "semantic", "add", "--agent", "ana", "--record", "-", stdin=others.encode())
    remember(CENTS, project="shop")
    cli("index")

    assert search(cli, MONEY, "--project", "shop") == [CENTS]


def test_reviewed_memory_goes_first_and_then_the_newest_turns_and_later_actions(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "_RECORDS_IN_A_STEP", 1)
    lines = claude_lines("Older", "Newer")
    cli("import", write_files(tmp_path / "h", {"a.jsonl": lines}), "--agent", "ana", "--write")
    propose("Unreviewed")
    remember("Reviewed", at=(START - timedelta(days=9)).isoformat())
    cli("index")
    assert list(Vector.objects.order_by("id").values_list("record__text", flat=True)) == [
        "Reviewed",
        "Unreviewed",
        "Newer",
        "Older",
    ]

    lines += claude_call(0, "Bash", {"command": "pg_dump shop", "description": "Back up the database"})
    cli("import", write_files(tmp_path / "h", {"a.jsonl": lines}), "--agent", "ana", "--write")
    cli("index")
    [found] = cli("memory", "search", "saving a copy of postgres data", "--agent", "ana", "--limit", "1")
    assert found["actions"][0]["input"] == "pg_dump shop"
    assert Vector.objects.count() == 5


def test_another_model_makes_every_vector_anew(cli, settings, embedding_model, tmp_path):
    remember(CENTS)
    cli("index")
    first = Vector.objects.get().pk
    settings.EMBEDDING_MODEL = str(other := shutil.copytree(embedding_model, tmp_path / "other"))
    with (other / "onnx" / "model_quantized.onnx").open("ab") as file:
        file.write(b"\x32\x01x")  # A model's `doc_string`.

    assert search(cli, MONEY) == []
    cli("index")
    assert Vector.objects.get().pk > first
    assert search(cli, MONEY) == [CENTS]


def test_review_shows_a_reworded_repeat_of_a_rejected_claim_and_nothing_unrelated(cli, api):
    cli(
        "review",
        "reject",
        propose("Production deployments happen at the end of the week.", ident="no").ident,
        "--agent",
        "ana",
    )
    remember("The canteen has no tabs left for staff who eat soup, salad, sandwiches or cake on a Friday.")
    propose("We deploy on Fridays.")
    cli("index")

    similar = api.read("/review/similar", agent="ana", id="proposal")["items"]
    assert similar[0]["id"] == "no"
    assert "tabs" not in str(similar)


def test_a_server_embeds_by_itself(installation, embedding_model):
    installation.env["ALEMBIC_EMBEDDING_MODEL"] = embedding_model
    api = installation.serve("--no-worker").api()
    api.post("/memory/semantic", json={"agent": "ana", "record": {"fact": CENTS}})

    wait_for(lambda: api.get("/memory/search", params={"q": MONEY}).json()["items"])
    assert api.get("/index").json()["left"] == 0


def test_the_tools_search_narrows_and_a_source_comes_with_its_surroundings(cli, api, tmp_path):
    lines = [*claude_lines("Is it safe?", CENTS), *claude_call(0, "Bash", {"command": "make prices"})]
    cli("import", write_files(tmp_path / "h", {"a.jsonl": lines}), "--agent", "ana", "--write")
    api.send(
        "POST",
        "/memory/semantic",
        {"agent": "ana", "record": {"fact": "Cents are rounded up.", "id": "mine"}},
    )

    def ask(tool="memory_search", **given):
        return api.send("POST", f"/tools/{tool}", {"input": given}).json()["text"]

    for narrowing in ({"store": "semantic"}, {"person": "MEL"}, {"since": "2026-03-03"}):
        assert "rounded" in (text := ask(query="cents", **narrowing))
        assert "floats" not in text
    assert "rounded" not in ask(query="cents", until="2026-03-02")
    assert "YYYY-MM-DD" in ask(query="cents", since="Monday")
    assert all(words in ask("memory_source", id="import-s1-1") for words in ("Is it safe?", "make prices"))


def test_an_index_that_another_model_made_is_said_to_be_unused(cli, member):
    remember(CENTS)
    cli("index")
    Embedding.objects.update(model="another")
    assert "another model or release made the index" in member.get("/memory/?q=cents").text
    assert cli("index")["by_meaning"]
    assert search(cli, MONEY) == [CENTS]
