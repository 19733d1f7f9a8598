import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

DROP = """(zone, name) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["Crash on start"], name));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def go_back(page):
    """Chromium may refuse the history query of `page.go_back()` just after a navigation."""
    with page.expect_navigation():
        page.evaluate("setTimeout(() => history.back())")


def test_forms_act_once_and_on_what_they_show(open_dashboard, installation):
    page = open_dashboard("--no-worker")
    home = page.url

    page.goto(f"{home}people/")
    page.get_by_label("Name").fill("eve")
    page.get_by_role("button", name="Make their link").dblclick()
    link = page.locator("#secret-1").inner_text()
    page.reload()
    expect(page.locator("#secret-1")).to_have_text(link)

    page.goto(f"{home}memory/add/semantic/")
    page.get_by_label("Fact").fill("Kale.")
    for _ in range(2):  # Playwright's Chromium keeps no page for Back, and fetches it anew.
        expect(page.get_by_label("Fact")).to_have_value("Kale.")
        with page.expect_navigation():
            page.get_by_role("button", name="Add to memory").click()
        go_back(page)
    assert installation.execute("SELECT text FROM memory_record") == [("Kale.",)]

    page.goto(f"{home}import/sessions/")
    for name in ("a.jsonl", "b.jsonl"):
        page.locator("[data-drop]").evaluate(DROP, name)
    expect(page.locator("output")).to_have_text("Chosen: a.jsonl, b.jsonl.")
    assert page.locator("[name=files]").evaluate("input => input.files.length") == 2
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("output")).to_be_empty()

    for path, label, verb, text in (
        ("triage/", "Issue", "Triage", "Please add a dark theme"),
        ("notes/", "Or paste the meeting", "Take notes", "Rui: We decided to keep the supplier."),
    ):
        page.goto(home + path)
        page.locator("[name=files]").set_input_files(
            {"name": "old.txt", "mimeType": "text/plain", "buffer": b"Crash on start"}
        )
        with page.expect_navigation():
            page.get_by_role("button", name=verb).click()
        go_back(page)
        page.get_by_label(label).fill(text)
        with page.expect_navigation():
            page.get_by_role("button", name=verb).click()
        expect(page.locator("main .card").first).to_contain_text(text[-14:])


def test_on_a_phone_long_names_push_no_control_or_cost_out_of_view(open_dashboard, installation, provider):
    page, long = open_dashboard("--demo", "--no-worker"), "w" * 64
    home = page.url
    installation("user", "add", long, "--role", "member")
    installation("token", "create", long, "--label", long)
    installation("employee", "run", "example-release-manager", "--goal", long, "--online")

    for width in (375, 1100):
        page.set_viewport_size({"width": width, "height": 800})
        for path in ("people/", "tokens/", "runs/", "spend/", "jobs/", "review/", ""):
            page.goto(home + path)
            hidden = page.locator(".scroll").evaluate_all(
                "all => all.map(one => one.scrollWidth - one.clientWidth)"
            )
            assert not any(hidden), (width, path)
