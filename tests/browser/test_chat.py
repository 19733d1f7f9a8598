import pytest
from playwright.sync_api import expect

from tests.support.factories import employee_file
from tests.support.provider import Reply

pytestmark = pytest.mark.browser


def test_a_chat_streams_shows_receipts_stops_and_compresses(open_dashboard, installation, provider):
    page = open_dashboard("--demo")
    page.goto(f"{page.url}employees/example-release-manager/chat/")
    looking = Reply("", tools=[("memory_search", {"query": "Fridays"})])
    provider.will(
        looking,
        Reply("**Never** on", gate=(gate := provider.gate()), rest=" Fridays."),
        Reply("Endless", gate=provider.gate()),
    )

    def send(text):
        page.get_by_label("Message").fill(text)
        page.keyboard.press("Enter")

    send("When do we release?")
    expect(page.locator(".prose strong")).to_have_text("Never")
    gate.set()
    expect(page.locator("#status")).to_contain_text("$0.0008")
    page.locator("summary", has_text="tool receipt").click()
    expect(page.locator("details[open]")).to_contain_text("We don't release on Fridays.")

    send("Go on for ever")
    expect(page.locator(".prose").last).to_have_text("Endless")
    installation("memory", "semantic", "add", "--agent", "example", "--record", {"fact": "Pier 4 is closed."})
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Cancelled by ada")).to_be_visible()

    page.get_by_role("button", name="Type /compress").click()
    page.get_by_role("button", name="Send, for at most $0.00", exact=True).click()
    page.get_by_role("link", name="Receipt").click()
    expect(page.locator(".diff .added")).to_contain_text("Pier 4 is closed.")


def test_a_draft_and_an_open_receipt_outlast_streaming_stop_and_a_colleagues_turn(
    open_dashboard, installation, provider
):
    page = open_dashboard("--demo")
    page.goto(f"{page.url}employees/example-release-manager/chat/")
    provider.will(
        Reply("", tools=[("memory_search", {"query": "Fridays"})]), Reply("Endless", gate=provider.gate())
    )
    page.get_by_label("Message").fill("When do we release?")
    page.keyboard.press("Enter")

    page.locator("summary", has_text="tool receipt").click()
    page.get_by_label("Message").fill("Half a thought")
    expect(page.locator(".prose").last).to_have_text("Endless")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Cancelled by ada")).to_be_visible()
    [chat] = [one for one in installation("conversation", "list") if one["conversation"] in page.url]
    page.server.api().post(
        f"/employees/{chat['employee']}/chat",
        json={"conversation": chat["conversation"], "message": "From a colleague"},
    )

    expect(page.locator(".turn.user").last).to_contain_text("From a colleague")
    expect(page.locator(".prose").last).to_have_text("Done.")
    expect(page.locator("details[open]")).to_contain_text("We don't release on Fridays.")
    expect(page.get_by_label("Message")).to_have_value("Half a thought")
    expect(page.locator("#status")).to_contain_text("Reserved")


def test_a_call_that_waits_holds_the_chat_until_it_is_allowed(open_dashboard, installation, provider, desk):
    page = open_dashboard()
    desk.add(installation.run)
    page.server.api().put("/employees/ana", json=employee_file(connectors=["desk"]))
    provider.will(Reply("", tools=[("desk__write", {})]), "Written.")
    page.goto(f"{page.url}employees/ana/chat/")
    page.get_by_label("Message").fill("Write it down")
    page.keyboard.press("Enter")

    expect(page.get_by_role("button", name="Allow once")).to_be_visible(timeout=30_000)
    expect(page.get_by_role("button", name="Send")).to_be_disabled()
    page.get_by_role("button", name="Allow once").click()

    expect(page.locator(".prose")).to_have_text("Written.", timeout=30_000)
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    assert desk.calls == ["write"]
