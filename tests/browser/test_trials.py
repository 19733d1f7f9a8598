import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
RULE = "Pull requests are never squashed."


def test_a_command_is_tried_on_the_projects_page(open_dashboard, installation):
    record = {
        "decision": RULE,
        "id": "m",
        "project": "github.com/acme/shop",
        "when": {"commands": ["gh pr merge --squash"]},
    }
    installation("memory", "decision", "add", "--space", "team", "--record", record)
    page = open_dashboard("--no-worker")
    home = page.url
    page.goto(f"{home}projects/")
    page.get_by_role("link", name="github.com/acme/shop").click()

    page.get_by_text("The brief at the start").click()
    expect(page.locator("#trial pre", has_text=RULE)).to_be_visible()
    page.get_by_text("Try a prompt, a command").click()
    page.get_by_label("Try", exact=True).select_option("command")
    page.get_by_label("Its text").fill("gh pr merge 7 --squash")
    page.get_by_role("button", name="Try it").click()

    expect(page.locator("#trial [role=status]")).to_contain_text("This would be stopped once.")
