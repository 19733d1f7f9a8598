import pytest
from playwright.sync_api import expect, sync_playwright

from tests.environment import CHROMIUM

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_dashboard(browser, installation):
    """Serve, and sign in as the first admin. The test fails if a script breaks or the policy blocks something."""
    context, complaints = browser.new_context(), []

    def open_with(*arguments):
        page = context.new_page()
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on(
            "console", lambda message: "Content Security" in message.text and complaints.append(message.text)
        )
        page.server = installation.serve(*arguments)
        page.goto(page.server.setup_link)
        page.get_by_label("Name").fill("ada")
        page.get_by_label("Password", exact=True).fill("a long enough phrase")
        page.get_by_label("Password again").fill("a long enough phrase")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Home")).to_be_visible()
        return page

    yield open_with
    context.close()
    assert complaints == []
