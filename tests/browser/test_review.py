import json
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.support.factories import MODEL, claude_lines, write_files

pytestmark = pytest.mark.browser


def verdicts(installation):
    """The demo comes with one record already superseded."""
    return installation.execute("SELECT status FROM memory_event WHERE author = 'ada'")


def test_twenty_records_are_reviewed_by_keyboard_alone(open_dashboard, installation, provider, tmp_path):
    rules = [f"Rule {number} holds for everyone." for number in range(20)]
    provider.will(
        json.dumps({"records": [{"kind": "semantic", "text": rule, "quote": rule} for rule in rules]})
    )
    history = write_files(
        tmp_path / "h", {"a.jsonl": claude_lines(*(turn for rule in rules for turn in (rule, "Noted.")))}
    )
    installation("import", history, "--distill", "--online", "--model", MODEL, "--write")
    page = open_dashboard("--no-worker")
    page.goto(f"{page.url}review/")

    def at(number, *keys):
        expect(page.locator("mark")).to_have_text(rules[number])
        for key in keys:
            (page.keyboard.press if len(key) == 1 or key in ("Enter", "Escape") else page.keyboard.type)(key)

    at(0, "s")
    at(1, "r", "Not so, as usual", "Enter")
    at(2, "e", " Always.", "Enter")
    at(3, "r", "Escape", "a")
    at(4, "u")
    at(3, "c", "Sure?", "Enter")
    expect(page.get_by_text("Sure?")).to_be_visible()
    for number in [*range(3, 20), 0]:
        at(number, "a")

    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    expect(page.locator("#backlog")).to_be_empty()
    records = installation("memory", "semantic", "list", "--agent", "team", "--limit", 0)
    assert Counter(record["status"] for record in records) == {
        "approved": 18,
        "rejected": 1,
        "superseded": 1,
        "active": 1,
    }
    assert [one["fact"] for one in records if one["status"] == "active"] == [f"{rules[2]} Always."]


def test_a_verdict_that_the_server_never_got_says_so(open_dashboard):
    page = open_dashboard("--demo", "--no-worker")
    page.goto(f"{page.url}review/")
    notice, claim = page.get_by_text("The server did not answer"), page.locator(".claim").inner_text()

    page.context.set_offline(True)
    page.keyboard.press("a")
    expect(notice).to_be_visible()
    expect(page.locator(".claim")).to_have_text(claim)

    page.context.set_offline(False)
    page.keyboard.press("a")
    expect(notice).to_be_hidden()
    expect(page.locator(".claim")).not_to_have_text(claim)


@pytest.mark.parametrize(("ahead", "box"), [("rNot a", "Not a sure rule"), ("it is a", None)])
def test_what_is_typed_while_the_next_card_loads_judges_nothing(open_dashboard, installation, ahead, box):
    page = open_dashboard("--demo", "--no-worker")
    held = []

    def hold_the_first_verdict(route):
        if route.request.method == "POST" and not held:
            held.append(route)
        else:
            route.continue_()

    page.route("**/review/", hold_the_first_verdict)  # A page that is already open may miss a new route.
    page.goto(f"{page.url}review/")

    with page.expect_request("**/review/"):
        page.keyboard.press("a")
    page.keyboard.type(ahead)
    page.keyboard.press("Enter")
    held[0].continue_()
    expect(page.get_by_text("Approved.")).to_be_visible()
    page.keyboard.type(" sure rule" if box else " bad and stale rule")

    if box:
        expect(page.get_by_label("Why? Enter rejects it.")).to_have_value(box)
    else:
        expect(page.locator("#keys-paused")).to_be_visible()
        expect(page.locator("#keys-paused")).to_be_hidden()
    assert verdicts(installation) == [("approved",)]


def test_a_double_click_approves_one_record(open_dashboard, installation):
    page = open_dashboard("--demo", "--no-worker")
    page.goto(f"{page.url}review/")

    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Approved. 1 of 4")).to_be_visible()
    page.get_by_role("button", name="Approve").hover()
    page.mouse.down(click_count=2)  # Its second half, which lands on the next card.
    page.mouse.up(click_count=2)
    page.keyboard.press("s")

    expect(page.get_by_text("2 of 4")).to_be_visible()
    assert verdicts(installation) == [("approved",)]


def test_a_private_claim_is_shared_by_keyboard(open_dashboard, installation, provider, tmp_path):
    said = "Releases are on Tuesdays."
    page = open_dashboard("--no-worker")
    home = page.url
    page.goto(f"{home}spaces/")
    page.get_by_role("button", name="Make my private space").click()
    expect(page.get_by_text("Your space is ada-private")).to_be_visible()
    provider.will(json.dumps({"records": [{"kind": "semantic", "text": said, "quote": said}]}))
    history = write_files(tmp_path / "h", {"a.jsonl": claude_lines(said)})
    installation(
        "import", history, "--space", "ada-private", "--distill", "--online", "--model", MODEL, "--write"
    )
    page.goto(f"{home}review/")

    page.get_by_label("True in").select_option("")
    page.get_by_role("heading", name="Review").click()
    page.keyboard.press("h")
    page.keyboard.press("Enter")

    expect(page.get_by_text("Approved, and shared to team.")).to_be_visible()
    [copy] = installation("memory", "semantic", "list", "--agent", "team")
    assert copy["quote"] == said
    assert copy.get("project") is None


@pytest.mark.parametrize(
    ("key", "refused"),
    [("e", " The key is sk-ant-api03-" + "Zq8xW3" * 15), ("c", "x" * 20_000)],
    ids=["edit", "comment"],
)
def test_a_correction_after_a_refusal_goes_into_the_box(open_dashboard, installation, key, refused):
    page = open_dashboard("--demo", "--no-worker")
    page.goto(f"{page.url}review/")
    page.keyboard.press(key)
    page.keyboard.insert_text(refused)
    page.keyboard.press("Enter")
    expect(page.locator("#card [role=alert]")).to_be_visible()
    box = page.locator("#card details[open] textarea")
    expect(box).to_be_focused()

    page.keyboard.type(" a sad")
    page.locator(".claim").click()
    page.keyboard.type("a")

    assert box.input_value().endswith(f"{refused} a sada")
    assert verdicts(installation) == []


def test_approve_discards_no_edit(open_dashboard, installation):
    page = open_dashboard("--demo", "--no-worker")
    page.goto(f"{page.url}review/")
    claim = page.locator(".claim").inner_text()
    page.keyboard.type("e Mostly.")
    page.keyboard.press("Escape")
    page.keyboard.type("cSure?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Sure?")).to_be_visible()

    page.keyboard.press("a")

    expect(page.get_by_text("nothing was approved")).to_be_visible()
    expect(page.get_by_label("In your own words")).to_have_value(f"{claim} Mostly.")
    assert verdicts(installation) == []
    page.get_by_role("link", name="Discard my changes").click()
    expect(page.get_by_text("nothing was approved")).to_be_hidden()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Approved.")).to_be_visible()


def test_on_a_phone_the_claim_and_approve_are_on_the_first_screen(open_dashboard):
    page = open_dashboard("--demo", "--no-worker")
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto(f"{page.url}review/")

    approve, claim = page.get_by_role("button", name="Approve"), page.locator(".claim").bounding_box()

    expect(approve).to_be_in_viewport(ratio=1)
    assert claim["y"] + claim["height"] <= approve.bounding_box()["y"]


def test_choices_and_a_wording_outlast_a_comment_and_saved_anchors(open_dashboard):
    page = open_dashboard("--demo", "--no-worker")
    page.goto(f"{page.url}review/")
    page.get_by_label("True in").select_option("")
    page.get_by_label("Behind it").select_option("agreed")
    page.locator("summary", has_text="Comment").click()
    page.get_by_label("For your colleagues").fill("Sure?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Sure?")).to_be_visible()
    expect(page.get_by_label("True in")).to_have_value("")
    expect(page.get_by_label("Behind it")).to_have_value("agreed")

    page.locator("summary", has_text="Edit").click()
    page.get_by_label("In your own words").fill("Split it.")
    page.locator("summary", has_text="Anchors in the code").click()
    page.get_by_label("Paths and names").fill("fares.py")
    page.get_by_role("button", name="Save anchors").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    expect(page.get_by_role("textbox", name="In your own words")).to_have_value("Split it.")
    assert page.evaluate("sessionStorage.drafts") is None
