from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import recall as benchmark
from foundation.accounts.actors import COMMAND_LINE
from memory import storage
from memory.access import memory_lock
from memory.core.records import Draft, Origin, Store
from memory.queries import search_records
from memory.recall import Binding, find_relevant
from memory.search.dates import NamedDate, find_dates, periods_of
from memory.search.matches import MIN_MATCHES
from memory.search.ranking import ALWAYS_KEPT_TERMS, rarest
from memory.services import add_records, retract_record
from tests.support.factories import START, propose, remember, shared_data


def say(session, *texts, at=START, agent="ana", first=0):
    records = [
        ("", {"id": f"{session}{n}", "text": text, "role": "user", "session": session, "at": at.isoformat()})
        for n, text in enumerate(texts, first)
    ]
    add_records(actor=COMMAND_LINE, store=Store.TRANSCRIPT, space=agent, records=records)


def note(text, session):
    with memory_lock():
        storage.insert(
            [Draft("ana", "fact", Store.SEMANTIC, Origin.WRITTEN, START, text, "ana", session=session)]
        )


def find(query, limit=10):
    return [record.ident for record in search_records(query, actor=COMMAND_LINE, space="ana", limit=limit)]


def test_an_answer_is_found_by_its_question_even_when_sessions_interleave():
    say("a", "Which broker do we use?")
    say("b", "Lunch.", "Soup.", "Bread.")
    say("a", "Someone else's.", agent="bob", first=1)
    note("A note made there.", session="a")
    say("a", "Redis.", "Fine.", "Bye.", first=1)

    assert find("which broker") == ["a0", "a1", "a2"]
    assert find("broker") == ["a0"]


def test_a_withdrawn_turn_is_no_neighbour_and_lends_nothing():
    say("a", "Which broker do we use?", "Kafka.", "Redis.")
    retract_record(actor=COMMAND_LINE, space="ana", ident="a1", reason="Wrong.")

    assert find("which broker") == ["a0", "a2"]
    assert find("about kafka") == []


def test_an_unbound_store_gives_no_neighbours():
    note("The broker is Redis.", session="a")
    say("a", "Which broker?", "Redis.")

    assert [
        one.ident
        for one in find_relevant(Binding(COMMAND_LINE, ("ana",), (Store.SEMANTIC,)), "the broker", 5)
    ] == ["fact"]


def test_a_match_counts_for_more_in_a_session_on_the_subject():
    say("a", "The payroll deploy failed.", *["Hm."] * 8, "Deploy again.")
    say("b", "Deploy again.")

    found = find("payroll deploy")

    assert found.index("a9") < found.index("b0")


def test_a_speaker_named_in_the_query_comes_first():
    say("a", "Rui: Eva likes the blue logo.")
    say("b", "Eva: Rui likes the blue logo.")

    assert find("Rui on the logo") == ["a0", "b0"]
    assert find("Eva on the logo") == ["b0", "a0"]


@pytest.mark.parametrize(
    "when",
    [
        "on 2 March 2026",
        "on March 2nd, 2026",
        "2026-03-02",
        "in March",
        "Mar 2026",
        "em 2 de março de 2026",
        "em marco",
        "02/03/2026",
        "in 2026",
    ],
)
def test_a_named_date_finds_its_records_among_many_better_matches(when):
    say("a", "The deploy was slow, for reasons that nobody found.")
    say("b", *["Deploy!"] * (MIN_MATCHES + 5), at=START + timedelta(days=500))
    say("c", "Deploy.", at=START - timedelta(days=100))

    assert find(f"deploy {when}")[0] == "a0"


def test_a_day_alone_finds_what_was_said_on_it():
    say("a", "Lunch.")
    say("b", "Dinner.", at=START + timedelta(days=40))

    assert find("what happened on 2 March 2026?") == ["a0"]


@pytest.mark.parametrize(
    "query", ["we may march", "port 2024", "2 out of 3", "set 5 retries", "v1.2.3", "2026-13-45"]
)
def test_not_every_number_or_month_is_a_date(query):
    assert periods_of(find_dates(query), [2026]) == []


def test_any_date_is_safe():
    assert find_dates("29 Feb") == [NamedDate(None, 2, 29)]

    @given(st.lists(st.sampled_from(["0", "2", "29", "99", "2026", "feb", "dec", "in", "-", "/", " ", "٣"])))
    def check(pieces):
        periods_of(find_dates("".join(pieces)), [1, 2026, 9999])

    check()


@pytest.mark.parametrize(
    "pair",
    [
        "reunião reuniões",
        "decisao decisões",
        "ação acoes",
        "papel papéis",
        "canal canais",
        "perfil perfis",
        "imagem imagens",
        "servidor servidores",
        "fatura faturas",
        "vez vezes",
        "mês meses",
    ],
)
def test_portuguese_singulars_and_plurals_find_each_other(pair):
    for number, word in enumerate(pair.split()):
        remember(f"Sobre {word}.", id=str(number))

    assert [sorted(find(word)) for word in pair.split()] == [["0", "1"]] * 2


def test_a_long_query_keeps_its_rarest_terms():
    counts = {"absent": 0} | {f"common{n}": 900 - n for n in range(30)} | {"rare": 1}

    kept = rarest(counts)

    assert kept[:2] == ["rare", "common29"]
    assert len(kept) == ALWAYS_KEPT_TERMS


def test_a_word_in_most_records_still_finds_them():
    say("a", *["Deploy."] * 100)

    assert len(find("deploy")) == len(find("deploy zyzzyva")) == 10


def test_nothing_crowds_out_a_reviewed_fact():
    words = " ".join(f"word{n}" for n in range(100))
    remember("After a long talk with the bank, refunds now take five days.", id="fact")
    say("a", *[f"Refunds, refunds. {words}"] * 50)
    for n in range(20):
        propose("Refunds, refunds.", ident=f"pending{n}")
        with memory_lock():
            storage.insert(
                [Draft("ana", f"run{n}", Store.EPISODIC, Origin.OBSERVED, START, f"Refunds. {words}", "ana")]
            )

    found = find_relevant(
        Binding(COMMAND_LINE, ("ana",), tuple(Store), include_pending=True), f"refunds {words}", 5
    )

    assert found[0].ident == "fact"
    assert {record.origin for record in found} > {Origin.WRITTEN}


def test_evidence_recall_on_locomo():
    folder = shared_data("locomo")
    benchmark.load(folder)

    assert benchmark.recall_of(folder, benchmark.ours(folder)) >= 0.75
