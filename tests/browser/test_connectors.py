from playwright.sync_api import expect

from tests.support.hosted import run_hosted


def test_an_admin_adds_a_hosted_connector_and_signs_in(open_dashboard):
    with run_hosted() as hosted:
        page = open_dashboard("--no-worker")
        page.goto(f"{page.server.url}/connectors/")
        page.get_by_label("Name").fill("tracker")
        page.get_by_label("Address").fill(hosted.url)
        page.get_by_role("button", name="Add connector").click()
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text("acts as the account")).to_be_visible()
        page.get_by_role("link", name="Continue to").click()

        expect(page.get_by_text("You have signed in to tracker.")).to_be_visible()
        expect(page.get_by_text("file_ticket")).to_be_visible()
