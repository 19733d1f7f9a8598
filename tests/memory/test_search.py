import pytest
from hypothesis import given
from hypothesis import strategies as st

from alembic_client.terms import best_passage, query_terms
from foundation.accounts.actors import COMMAND_LINE
from memory.queries import search_records
from tests.support.factories import remember


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We deployed the services.", "deploying service"),
        ("A reunião é amanhã.", "REUNIAO"),
        ("A reuniao e amanha.", "reunião"),
        ("Rename foo-bar today.", "foo-bar"),
        ("See src/a.py for it.", "a.py"),
        ("Use snake_case names.", "snake_case"),
        ("最新の状態にアップデート", "状態"),
        ("请打开地图看看", "地图"),
        ("Don't touch it.", "don't"),
        ("Never use rm -rf here.", "-rf"),
        ("Мы выбрали Постгрес.", "постгрес"),
    ],
)
def test_search_finds_words_as_people_type_them(cli, text, query):
    remember("Something else entirely.")
    remember(text, id="wanted")

    assert [record["id"] for record in cli("memory", "search", query, "--agent", "ana")] == ["wanted"]


def test_the_best_match_is_first_and_scope_holds(cli, api):
    for number in range(20):
        remember(f"The deploy number {number} went out.")
    remember("The deploy broke the payroll.", id="best")
    remember(
        "Chosen.", store="decision", id="detail", rationale="Because of payroll and many other long words."
    )
    remember("Payroll deploy, payroll deploy.", agent="bob")

    found = cli("memory", "search", "what broke the payroll deploy?", "--agent", "ana", "--limit", 3)

    assert [record["id"] for record in found][:2] == ["best", "detail"]
    assert (
        api.read("/memory/search", agent="ana", q="what broke the payroll deploy?", limit=3)["items"] == found
    )
    assert [r["id"] for r in cli("memory", "search", "payroll", "--agent", "ana", "--store", "decision")] == [
        "detail"
    ]


def test_any_query_is_safe():
    remember("zyzzyva")

    @given(st.text() | st.text("\"'*():^&|!\\%_-. ANDORNEAR"))
    def check(query):
        assert [
            record.text
            for record in search_records(f"{query} zyzzyva", actor=COMMAND_LINE, space="ana", limit=5)
        ] == ["zyzzyva"]

    check()


def test_a_huge_record_is_stored_and_found():
    remember("needle " + " ".join(f"地{chr(0x4E00 + n % 20000)}w{n}" for n in range(200_000)), id="huge")

    assert [
        record.ident for record in search_records("needle", actor=COMMAND_LINE, space="ana", limit=5)
    ] == ["huge"]


def test_a_passage_is_the_part_that_matches():
    text = "Filler words. " * 300 + "The boiler code is 4417." + " More filler." * 300

    passage = best_passage(text, query_terms("boiler"), 200)

    assert "The boiler code is 4417." in passage
    assert passage[0] == "…"
    assert passage[-1] == "…"
    assert len(passage) <= 202


def test_search_pages_through_every_match_once(api, viewer):
    records = [{"id": str(n), "fact": "Kale " * (1 + n % 7) + f"bed {n}"} for n in range(130)]
    api.send("POST", "/memory/semantic/batch", {"agent": "ana", "records": records})

    found, cursor = [], ""
    while cursor is not None:
        page = api.read("/memory/search", q="kale bed", limit=50, cursor=cursor)
        found, cursor = found + [record["id"] for record in page["items"]], page["next"]
    second = viewer.get("/memory/", {"q": "kale bed", "cursor": 50})

    assert sorted(found, key=int) == [record["id"] for record in records]
    assert [r.ident for r in second.context["page"].rows] == found[50:100]
    assert "cursor=100" in second.text
