import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.environment import DATABASE_URL, REDIS_URL
from tests.support.factories import claude_lines, write_files
from tests.support.histories import write_database

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(
        bool(DATABASE_URL or REDIS_URL), reason="A team's server doesn't look at its own disk"
    ),
]


def test_a_history_on_this_machine_is_two_clicks_away(open_dashboard, installation, tmp_path):
    installation.env["HOME"] = str(
        write_files(tmp_path / "ana", {".claude/projects/p/a.jsonl": claude_lines("Kale")})
    )
    write_database(tmp_path / "ana/.hermes/state.db", "hermes")
    page = open_dashboard()
    page.goto(f"{page.server.url}/import/sessions/")
    assert Axe().run(page).violations_count == 0

    page.get_by_role("button", name="Preview Hermes Agent").click()
    expect(page.get_by_text("How hot is the oven?")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()

    expect(page.get_by_text("Imported into")).to_be_visible()
    assert {one["source"] for one in installation("session", "list")} == {"hermes"}
