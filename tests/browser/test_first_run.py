import re

import pytest
from playwright.sync_api import expect

from tests.support.factories import MODEL, claude_lines, skill_text, write_files, zipped
from tests.support.provider import Reply, system_of

pytestmark = pytest.mark.browser


def test_from_an_empty_store_to_a_paid_turn(open_dashboard, installation, provider, tmp_path):
    files = {
        "projects/garden/a.jsonl": claude_lines("Which bed is driest?", "The east bed is the driest."),
        "projects/garden/b.jsonl": claude_lines("A private matter", session="s2"),
        "projects/garden/notes.md": "Not a history.",
        "skills.zip": zipped({"garden/watering/SKILL.md": skill_text("watering", "Water at dawn.")}),
    }
    write_files(tmp_path, files)
    page = open_dashboard()

    page.get_by_role("link", name="Import your history").click()
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "projects")
    expect(page.locator("output")).to_have_text(re.compile(r"^Chosen: [ab].jsonl, [ab].jsonl.$"))
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("A private matter").uncheck()
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Open the sessions").click()
    expect(page.locator("tbody tr")).to_have_count(1)

    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Skills").click()
    page.get_by_role("link", name="Import").first.click()
    page.get_by_label("Choose files").set_input_files(tmp_path / "skills.zip")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("link", name="Open skills")).to_be_visible()

    page.get_by_role("link", name="Employees").click()
    page.get_by_role("link", name="Hire").first.click()
    page.get_by_label("Id", exact=True).fill("gardener")
    page.get_by_label("Identity").fill("You tend the garden.")
    page.get_by_label("Model", exact=True).fill(MODEL)
    for choice in ("watering", "transcript", "episodic", "team", "ada-private"):
        page.get_by_role("checkbox", name=choice).check()
    page.get_by_role("button", name="Hire").click()

    page.get_by_label("Goal").fill("Which bed needs water?")
    expect(page.locator("#preview")).to_contain_text("The east bed is the driest.")
    assert provider.requests == []

    installation("memory", "episodic", "add", "--agent", "team", "--record", {"episode": "It rained."})
    page.get_by_role("button", name="Run online, for at most $").click()
    expect(page.locator(".diff .added").filter(has_text="It rained.")).to_be_visible()

    provider.will(Reply("Water the **east** bed", gate=(gate := provider.gate()), rest=" at dawn."))
    page.get_by_role("button", name="Run online").click()
    expect(page.locator("#reply .prose")).to_have_text("Water the east bed")
    gate.set()
    expect(page.locator("#reply .prose")).to_have_text("Water the east bed at dawn.")
    assert ["Water at dawn." in system_of(request) for request in provider.requests] == [True]

    page.get_by_role("link", name="Episodic record").click()
    expect(page.locator("main")).to_contain_text("Goal: Which bed needs water?")
    page.get_by_text("Administration").click()
    page.get_by_role("link", name="Spend").click()
    expect(page.locator("#call-1")).to_contain_text("$0.0004")


def test_a_chosen_folder_keeps_its_paths_and_waits_for_its_project(open_dashboard, tmp_path):
    paths = ("CLAUDE.md", "web/CLAUDE.md", "README.md", "node_modules/x/CLAUDE.md")
    write_files(tmp_path / "shop", dict.fromkeys(paths, "Never run npm install."))
    page = open_dashboard()

    page.get_by_role("link", name="Import your history").click()
    page.get_by_role("link", name="Import documents").click()
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "shop")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_label("Their project")).to_be_focused()
    page.get_by_label("They hold in every project").check()
    page.get_by_role("button", name="Preview").click()

    expect(page.locator("tbody label")).to_have_count(2)
    expect(page.get_by_label("web/CLAUDE.md")).to_be_checked()
