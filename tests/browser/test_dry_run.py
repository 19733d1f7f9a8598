import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_the_address_holds_the_goal_and_the_browser_keeps_no_copy_of_the_page(open_dashboard):
    page = open_dashboard("--demo", "--no-worker")
    home = page.url
    address = f"{home}employees/example-release-manager/dry-run/"
    page.goto(address)

    page.get_by_label("Goal").fill("Plan Friday")

    expect(page).to_have_url(f"{address}?goal=Plan+Friday")
    assert "Goal" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    page.reload()
    expect(page.get_by_label("Goal")).to_have_value("Plan Friday")
    expect(page.locator("#preview aside")).to_be_visible()
