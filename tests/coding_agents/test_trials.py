"""A project's page shows the brief, tries moments, and counts uses."""

import pytest

from memory.models import Exposure, UseCount
from memory.projects.models import Project
from tests.support.factories import START, remember
from tests.support.pages import button

SHOP, RULE, FIX = "github.com/acme/shop", "We use httpx.", "Start the database first."


@pytest.fixture
def rule():
    remember(FIX, "procedural", "team", project=SHOP, when={"errors": ["connection refused"]})
    when = {"commands": ["pip install requests"], "code": ["import requests"]}
    return remember(RULE, "decision", "team", project=SHOP, when=when)


def test_a_viewer_reads_the_brief_and_tries_moments_without_a_trace(rule, viewer):
    remember("Another project's rule.", "decision", "team", project="github.com/acme/other")
    address = f"/projects/{Project.objects.get(name=SHOP).pk}/"
    assert f'hx-get="{address}trial/"' in viewer.get(address).text
    page = viewer.get(f"{address}trial/")
    assert RULE in page.text
    assert "Another project" not in page.text
    form = button(page, "Try it")

    for _ in range(2):
        assert "would be stopped once" in form.press(kind="command", text="pip install requests").text
    assert "would be stopped once" in form.press(kind="edit", text="import requests", path="a.py").text
    assert "An edit needs" in form.press(kind="edit", text="import requests").text
    assert FIX in form.press(kind="error", text="Connection refused").text
    assert "Nothing would be stopped or given" in form.press(kind="prompt", text="Hello").text
    assert not Exposure.objects.exists()


def test_the_command_gives_what_the_api_does(rule, cli, api):
    event = {"event": "PreToolUse", "session": "s", "project": SHOP, "is_trial": True, "tool": "Bash"}
    answer = api.send("POST", "/hooks", event | {"input": {"command": "pip install requests"}}).json()

    assert RULE in answer["stop"]
    assert cli("project", "try", SHOP, "--command", "pip install requests") == answer
    assert RULE in cli("project", "try", SHOP)["context"]
    assert cli.run("project", "try", SHOP, "--edit", "x").status == 2


def test_most_used_has_pruned_counts_and_stops_but_no_repeats(rule, api, member, cli):
    UseCount.objects.create(record=rule, use="brief", week=START.date(), count=4)
    event = {"event": "PreToolUse", "session": "s", "project": SHOP, "tool": "Bash"}
    for _ in range(2):
        api.send("POST", "/hooks", event | {"input": {"command": "pip install requests"}})

    assert "5 times, with 1 stop" in member.get(f"/projects/{Project.objects.get().pk}/").text
    assert "5 times, with 1 stop" in cli("project", "show", SHOP)["markdown"]
