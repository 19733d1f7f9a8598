"""Identifiers, reviewed records among turns, questions with no answer, and other languages."""

import importlib
import json
from pathlib import Path

import numpy
import pytest

from alembic_client.terms import content_terms, held_terms
from memory.search import encoder
from memory.search.hits import NOTHING_CLOSE
from memory.search.models import Vector
from memory.search.passages import split_turn
from memory.search.repair import repair_index
from tests.support.factories import claude_call, claude_lines, propose, remember, write_files

CASES = Path(__file__).parents[1] / "data" / "report-cases"
with_model = pytest.mark.usefixtures("embedding_model")


def search(cli, query):
    return [one.get("fact") or one["text"] for one in cli("memory", "search", query, "--agent", "ana")]


def bring(cli, tmp_path, **sessions):
    files = {f"{name}.jsonl": lines for name, lines in sessions.items()}
    cli("import", write_files(tmp_path / "history", files), "--agent", "ana", "--write")


@pytest.mark.parametrize(
    ("query", "ident"),
    [
        ("basket", "f0"),
        ("delivery slot", "f0"),
        ("DeliverySlot", "f0"),
        ("scheduler", "f1"),
        ("invoice retry", "f1"),
        ("invoiceretryscheduler", "f1"),
    ],
)
def test_an_identifier_is_found_by_its_words(cli, query, ident):
    records = (CASES / "search-camel-case.jsonl").read_bytes()
    cli("memory", "semantic", "add", "--agent", "ana", "--record", "-", stdin=records)
    assert cli("memory", "search", query, "--agent", "ana")[0]["id"] == ident


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("parseHTTPHeader", "parse http header"),
        ("store.listURLs()", "store list urls"),
        ("sha256sum", "sha 256 sum"),
        ("--dry-runMode", "dry run mode"),
        ("calcularPreçoTotal", "calcular preço total"),
    ],
)
def test_the_words_of_an_identifier(name, words):
    assert held_terms(name) >= content_terms(words)


def test_a_hash_has_no_words():
    assert held_terms("feed1234cafe") == content_terms("feed1234cafe")


def test_the_identifier_itself_ranks_above_its_words(cli):
    exact = remember("It crashed in retryCount on a Monday, when nobody was there.").text
    remember("Count each retry.")
    assert search(cli, "retryCount") == [exact]
    assert search(cli, "retry count")[0] == exact


def test_an_upgrade_indexes_turns_actions_and_asks_again(cli, tmp_path):
    lines = [*claude_lines("See loadTrays", "Yes"), *claude_call(0, "Bash", {"command": "make warmOven"})]
    bring(cli, tmp_path, a=lines)
    record = {"fact": "Flour is late.", "when": {"asks": ["where is millOrder?"]}}
    cli("memory", "semantic", "add", "--agent", "ana", "--record", json.dumps(record))
    [path] = Path(encoder.__file__).parents[1].glob("migrations/*_words_of_identifiers.py")
    importlib.import_module(f"memory.migrations.{path.stem}").Migration.operations[0].code(None, None)
    repair_index()
    assert [search(cli, word) for word in ("trays", "oven", "mill")] == [
        ["See loadTrays"],
        ["Yes"],
        ["Flour is late."],
    ]


def test_a_question_in_another_language_finds_the_words_that_begin_alike(cli):
    converted = remember("The converted repository is deleted.").text
    remember("Prices are whole cents.")
    assert search(cli, "por que o repositório convertido sumiu?") == [converted]


@with_model
def test_a_reviewed_answer_leads_many_turns_and_an_unrelated_or_pending_one_does_not(cli, tmp_path):
    chatter = [f"Why is the message of commit {n} so long? Please shorten it." for n in range(25)]
    chatter += [f"I will drop column {n} from the table, and run the tests." for n in range(25)]
    bring(cli, tmp_path, a=claude_lines(*chatter))
    redis = remember("We left Redis because it lost jobs").text
    propose("RabbitMQ queues were too slow.")
    remember("The oven is cleaned by the night shift.")
    cli("index")

    first, *others = search(cli, "why did we drop the message broker?")
    assert first == redis
    assert others[0] in chatter
    assert set(search(cli, "why is the commit message so long?")) <= set(chatter)


@with_model
def test_every_entrance_says_when_nothing_is_close(cli, api, member, tmp_path):
    bring(cli, tmp_path, a=claude_lines("The bread was late today.", "The van broke down on the way."))
    cli("index")

    def is_said(query):
        return [
            NOTHING_CLOSE in member.get("/memory/", {"q": query}).text,
            NOTHING_CLOSE in cli.run("memory", "search", query, "--agent", "ana").out,
            "weak" in cli("memory", "search", query, "--agent", "ana")[0],
            "weak" in api.read("/memory/search", q=query)["items"][0],
            NOTHING_CLOSE in api.send("POST", "/tools/memory_search", {"input": {"query": query}}).text,
        ]

    assert is_said("what temperature suits the oven for cakes and bread rolls?") == [True] * 5
    assert is_said("why was the bread late?") == [False] * 5


def test_a_sessions_hits_are_shown_together(cli, member, tmp_path):
    first = claude_lines("rye wheat spelt", "x", "x", "x", "x", "x", "rye")
    bring(cli, tmp_path, a=first, b=claude_lines("rye wheat", session="s2"))
    query = "rye wheat spelt"

    lines = cli.run("memory", "search", query, "--agent", "ana").out.splitlines()[1:]
    sessions = [line.split("-")[1] for line in lines]
    assert sessions == sorted(sessions)
    assert sum("(same session)" not in line for line in lines) == 2
    assert member.get("/memory/", {"q": query}).text.count('<tbody class="hits">') == 2


def test_one_session_does_not_fill_the_page(cli, member, tmp_path):
    bring(cli, tmp_path, a=claude_lines(*(f"The rye of batch {number} is late." for number in range(5))))

    shown, _, folded = member.get("/memory/", {"q": "rye"}).text.partition("2 more in this session")

    assert (shown.count("</mark> of batch"), folded.count("</mark> of batch")) == (3, 2)


@with_model
@pytest.mark.parametrize(
    ("fact", "other", "word"),
    [
        ("As faturas fecham no dia cinco de cada mês.", "Os botões usam o verde escuro da marca.", "faturas"),
        ("Счета закрываются пятого числа каждого месяца.", "Кнопки должны быть зелёными.", "счета"),
        ("发票在每月五号结算。", "按钮使用品牌的深绿色。", "发票"),
        ("Rechnungen werden am fünften Tag geschlossen.", "Die Knöpfe sind dunkelgrün.", "rechnungen"),
    ],
)
def test_the_english_model_is_not_trusted_on_other_languages(cli, api, fact, other, word):
    remember(fact)
    remember("Prices are whole cents.")
    propose(other)
    assert cli("index")["left"] == 0

    assert Vector.objects.count() == 1
    assert search(cli, other) == [other]
    assert search(cli, word)[0] == fact
    assert api.read("/review/similar", agent="ana", id="proposal")["items"] == []


@with_model
def test_a_model_whose_cosines_are_all_high_gets_the_same_thresholds(cli, monkeypatch):
    usual = encoder.load_encoder()
    high = encoder.Encoder(encoder.find_folder(), encoder.find_weights())
    shared = numpy.random.default_rng(1).normal(size=384).astype("float32")
    shared *= 2 / numpy.linalg.norm(shared)
    high.encode = lambda text: (vector := usual.encode(text) + shared) / numpy.linalg.norm(vector)
    monkeypatch.setattr(encoder, "_loaded", dict.fromkeys(encoder._loaded, high))
    cents = remember("Prices are stored as whole cents, never floats.").text
    remember("The oven is cleaned by the night shift.")
    cli("index")

    assert high.encode(cents) @ high.encode("Which planet has most moons?") > 0.7
    assert search(cli, "Which planet has most moons?") == []
    assert search(cli, "how do we represent money amounts?") == [cents]


def test_of_a_turn_only_prose_is_embedded():
    assert split_turn("Let me read the file.", announces_action=True) == []
    code = "```go\n" + "x := call(y)\n" * 40 + "```"
    assert split_turn(f"**Fixed** `src/shop/taxRules.go` in 3d8ba82.\n{code}", announces_action=True) == [
        "Fixed tax Rules go in"
    ]
    passages = split_turn("Look at this. " + "a line of a log " * 20_000 + "Why?", announces_action=False)
    assert len(passages) == 10
    assert passages[0].startswith("Look")
    assert passages[-1].endswith("Why")
