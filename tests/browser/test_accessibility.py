import re

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.support.factories import MODEL
from tests.support.provider import Reply

pytestmark = pytest.mark.browser


@pytest.mark.parametrize(
    ("state", "scheme", "width"), [("empty", "dark", 1280), ("full", "light", 1280), ("full", "dark", 375)]
)
def test_every_page_passes_axe_and_fits_its_screen(
    open_dashboard, installation, provider, state, scheme, width
):
    page = open_dashboard(*(["--demo"] if state == "full" else []), "--no-worker")
    home = page.url
    waiting = [home, f"{home}distill/?model={MODEL}"]
    if state == "full":
        installation("employee", "run", "example-release-manager", "--goal", "Plan", "--online")
        provider.will(Reply("", tools=[("memory_search", {"query": "release"})]))
        chat = installation("chat", "example-release-manager", "--message", "Hi", "--online")["conversation"]
        installation(
            "chat", "example-release-manager", "--resume", chat, "--message", "/compress", "--online"
        )
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    axe, seen, findings = Axe(), set(), []

    while waiting:
        link = waiting.pop(0)
        kind = re.sub(r"(?<=/)(example-[\w-]+|[0-9a-f]*\d[0-9a-f]*)(?=/)|[?#].*", "", link)
        if kind in seen or re.search(r"csv=|/export/|/guide/|/adr/|/file/|/files/", link):
            continue
        seen.add(kind)
        page.goto(link)
        if link.endswith("/dry-run/"):
            page.get_by_label("Goal").fill("Plan")
            page.wait_for_selector("#preview aside")
        waiting += page.locator("a[href^='/']").evaluate_all("links => links.map(link => link.href)")
        serious = [
            one for one in axe.run(page).response["violations"] if one["impact"] in ("serious", "critical")
        ]
        findings += [(kind.removeprefix(home), one["id"], one["nodes"][0]["html"][:120]) for one in serious]
        findings += (
            [(kind, "too wide")] if page.evaluate("document.documentElement.scrollWidth") > width else []
        )

    assert not findings, findings
    assert len(seen) > 20
