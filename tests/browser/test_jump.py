import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_ctrl_k_jumps_and_searches_and_its_keys_judge_no_claim(open_dashboard, installation):
    page = open_dashboard("--demo", "--no-worker")
    waiting = installation("review", "list")
    page.get_by_role("link", name="Review", exact=True).click()
    page.wait_for_load_state()

    page.keyboard.press("Control+k")
    page.keyboard.type("harb")
    expect(page.get_by_role("dialog").get_by_role("link")).to_have_text("example.invalid/harbour Project")
    for key in ("ArrowDown", "a", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="harbour")).to_be_visible()
    assert installation("review", "list") == waiting

    page.wait_for_load_state()
    page.get_by_role("button", name="Search").click()
    page.keyboard.type("release on Friday")
    page.keyboard.press("Enter")
    expect(page.locator(".entry").first).to_contain_text("We don't release on Fridays.")
