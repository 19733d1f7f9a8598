"""A search for what was replaced gives what holds now."""

from datetime import timedelta

import pytest

from tests.support.factories import START, claude_lines, hire, remember, write_files

QUESTION = "why did we leave Heroku?"
OLD, NOW, WHY = "The shop is hosted on Heroku.", "Everything runs on Fly.", "The dynos cost too much."


def replace(cli, ident, text, new, **fields):
    record = {"decision": text, "id": new, **fields}
    cli("memory", "supersede", ident, "--agent", "team", "--record", record, "--reason", WHY)


@pytest.fixture
def _replaced(cli):
    remember(OLD, "decision", "team", id="heroku")
    replace(cli, "heroku", "It is on Render.", "render")
    replace(cli, "render", NOW, "fly")


@pytest.mark.usefixtures("_replaced")
class TestAReplacedDecision:
    def test_is_found_as_the_current_one_with_why(self, cli, api):
        [found] = cli("memory", "search", QUESTION, "--agent", "team")

        assert found["id"] == "fly"
        assert found["replaced"][0]["text"] == OLD
        assert found["replaced"][0]["reason"] == WHY
        assert api.read("/memory/search", agent="team", q=QUESTION)["items"] == [found]
        assert WHY in cli.run("memory", "search", QUESTION, "--agent", "team").out

    @pytest.mark.parametrize("filters", [{"status": ""}, {"status": "active"}, {"store": "decision"}])
    def test_is_shown_on_the_page(self, viewer, filters):
        page = viewer.get("/memory/", {"q": QUESTION, **filters}).text

        assert page.count(NOW) == 1
        assert "The shop is hosted on" in page
        assert f"because: {WHY}" in page

    def test_is_itself_found_by_its_status(self, cli):
        found = cli("memory", "search", QUESTION, "--agent", "team", "--status", "superseded")

        assert [one["id"] for one in found] == ["heroku"]

    def test_leads_an_agent_to_the_current_one_and_stays_out_itself(self, cli, api):
        answer = api.send("POST", "/tools/memory_search", {"input": {"query": QUESTION}}).json()["text"]
        hire(stores=["decision"], agents=["team"])

        assert NOW in answer
        assert OLD not in answer
        assert cli("employee", "run", "ana", "--goal", QUESTION)["memory"] == ["fly"]

    def test_comes_once_over_all_pages(self, api):
        remember("Heroku billed us twice.", agent="team", id="bill")
        seen, query = [], {"agent": "team", "q": "Heroku Render Fly", "limit": 1}
        while page := api.read("/memory/search", **query):
            seen += [one["id"] for one in page["items"]]
            if not page["next"]:
                break
            query["cursor"] = page["next"]

        assert sorted(seen) == ["bill", "fly"]

    def test_leads_nowhere_once_its_replacement_is_retracted(self, cli):
        cli("memory", "retract", "fly", "--agent", "team", "--reason", "Not so.")

        assert cli("memory", "search", QUESTION, "--agent", "team") == []

    def test_leads_to_no_other_projects_record(self, cli):
        replace(cli, "fly", "The till has its own server.", "till", project="till")

        assert cli("memory", "search", QUESTION, "--agent", "team", "--project", "shop") == []


def test_the_sessions_search_puts_the_best_match_first(cli, api, viewer, tmp_path):
    said = ["Why does the invoice export time out?", *(f"Tidy the export, part {n}." for n in range(14))]
    files = {
        f"{n}.jsonl": claude_lines("Good morning to you.", text, session=f"s{n}", start=START + timedelta(n))
        for n, text in enumerate(said)
    }
    cli("import", write_files(tmp_path, files), "--space", "team", "--write")
    query = "invoice export time out"

    first = api.read("/sessions", q=query, limit=10)
    rest = api.read("/sessions", q=query, limit=10, cursor=first["next"])

    assert first["items"][0]["id"] == "s0"
    assert len({one["id"] for one in first["items"] + rest["items"]}) == 15
    assert cli("session", "list", "--search", query)[0]["id"] == "s0"
    assert viewer.get("/sessions/", {"q": query}).context["page"].rows[0].ident == "s0"


def test_a_shared_record_is_found_once_and_replaces_nothing(cli, api):
    cli("space", "create", "diary", "--private", "--member", "mel")
    remember(OLD, "decision", "diary", id="heroku")
    api.send("POST", "/shares", {"agent": "diary", "id": "heroku", "to": "team"})

    [found] = api.read("/memory/search", q=QUESTION)["items"]

    assert found["agent"] == "team"
    assert "replaced" not in found
