"""The pages that answer questions: Home, search, a project's guide, the dry run and budgets."""

import json
import re
from datetime import timedelta

import pytest
from django.urls import reverse

from memory.projects.models import Project
from tests.conftest import signed_in
from tests.support.factories import MODEL, START, claude_lines, hire, propose, remember, upload, write_files
from tests.support.pages import button

QUEUE = "The order queue runs on Postgres."
TEAM = ("--space", "team")


def decide(text=QUEUE, space="team", **fields):
    return remember(text, "decision", space, **{"project": "shop", **fields})


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def test_home_ticks_off_the_first_steps_and_then_drops_them(cli, member, api, tmp_path):
    def ticks():
        return member.get("/").text.count('class="badge done"')

    seen = [ticks()]
    cli("import", write_files(tmp_path, {"a.jsonl": claude_lines(QUEUE, "Noted.")}), "--write")
    seen.append(ticks())
    reply = json.dumps({"records": [{"kind": "decision", "text": QUEUE, "quote": QUEUE}]}).encode()
    request = cli("distill", "next", *TEAM)
    cli("distill", "submit", request["id"], *TEAM, "--model", "m", stdin=reply)
    seen.append(ticks())
    cli("review", "approve", cli("review", "list")[0]["id"], *TEAM)
    seen.append(ticks())
    api.send("POST", "/hooks", {"event": "SessionStart", "session": "s", "project": "garden"})

    assert seen == [0, 1, 1, 2]
    assert "Import your history" not in member.get("/").text


def test_a_colleagues_import_is_no_step_of_mine(member, admin, work):
    files = upload("a.jsonl", claude_lines(QUEUE))
    admin.post("/import/sessions/", {"files": files, "agent": "team"})
    button(admin.get(f"/jobs/{work().pk}/"), "Import").press()
    work()

    assert 'class="badge done"' in admin.get("/").text
    assert 'class="badge done"' not in member.get("/").text


def test_home_has_search_then_what_needs_a_person_then_decisions(member):
    decide(project="")
    propose("Bread is baked at dawn.", "team", "first")
    claim = propose("The order queue runs on Redis.", "team")

    home = member.get("/").text

    assert in_order(home, 'role="search"', "2 records to review", "may conflict with", "Recent decisions")
    assert home.count("may conflict with") == 1
    assert f"/review/?record={claim.pk}" in home
    assert "runs on Redis" in member.get(f"/review/?record={claim.pk}").text
    assert "baked at dawn" in member.get("/review/?record=x").text


def test_home_says_when_it_has_not_compared_every_claim(member):
    for number in range(11):
        assert "Only the first" not in member.get("/").text
        propose(f"Claim {number}.", "team", f"p{number}")

    assert "Only the first 10 claims" in member.get("/").text


def test_a_procedures_short_title_is_no_conflict_with_a_fact(member):
    remember(
        "Cut a release", "procedural", "team", steps=["Tag the commit", "Deploy one region", "Watch errors"]
    )
    propose("Release 2.4 is blocked until the backfill has ended.", "team")

    assert "may conflict" not in member.get("/").text


def test_search_puts_what_holds_first_and_marks_its_words(cli, viewer):
    remember("Shall the <b>order</b> queue stay where the order queue is?", "transcript", "team")
    decide("The order queue runs on Redis.", id="old")
    cli("memory", "supersede", "old", *TEAM, "--record", {"decision": QUEUE})
    propose("The order queue is too slow.", "team")

    answer, _, rest = viewer.get("/memory/", {"q": "order queues"}).text.partition(
        "Evidence, and other matches"
    )

    assert "The <mark>order</mark> <mark>queue</mark> runs on Postgres." in answer
    assert answer.index("Postgres") < answer.index("Replaced") < answer.index("Redis")
    assert "Redis" not in rest
    assert "too slow" not in answer
    assert "too slow" in rest
    assert "&lt;b&gt;<mark>order</mark>&lt;/b&gt;" in rest


def test_memory_opens_on_knowledge_and_pages_through_all_of_it(viewer):
    stores = ["semantic", "decision", "procedural", "transcript"]
    for number in range(160):
        remember(f"Item {number}.", stores[number % 4], at=(START + timedelta(hours=number // 3)).isoformat())
    found, query = [], {}

    while query is not None:
        response = viewer.get("/memory/", query)
        found += map(int, re.findall(r"Item (\d+)\.", response.text))
        query = {"cursor": cursor} if (cursor := response.context["page"].next) else None

    assert found == [number for number in reversed(range(160)) if number % 4 != 3]


@pytest.fixture
def shop(cli):
    """Its queue has moved twice, and Ali has a private decision."""
    decide("The queue is a file.", id="a", at="2026-01-01T00:00:00Z")
    for old, new, said in (("a", "b", "The queue is in Redis."), ("b", "c", QUEUE)):
        record = {"id": new, "decision": said, "rationale": "Jobs were *lost*.", "project": "shop"}
        cli("memory", "supersede", old, *TEAM, "--record", record)
    remember("Deploy", "procedural", "team", steps=["Tag it"], project="shop")
    remember("Everyone signs commits.", agent="team")
    decide("The till is blue.", project="till")
    cli("user", "add", "ali", "--role", "member")
    cli("space", "create", "vault", "--private", "--member", "ali")
    decide("The client is Quokka.", "vault")
    return Project.objects.get(name="shop").get_absolute_url()


def test_a_projects_page_tells_what_replaced_what_and_what_agents_were_given(shop, viewer, api):
    api.send(
        "POST",
        "/hooks",
        {
            "event": "UserPromptSubmit",
            "session": "s",
            "project": "shop",
            "prompt": "Take the order queue off Postgres",
        },
    )

    page = viewer.get(shop).text

    assert in_order(page, QUEUE, "is in Redis", "is a file", "signs commits", "Tag it", "1 time")
    assert "till is blue" not in page
    assert "Quokka" not in page
    assert "Quokka" in signed_in("ali", "member").get(shop).text


def test_the_markdown_is_the_same_at_every_entrance_and_holds_nothing_private_or_erased(shop, cli, api):
    cli("memory", "erase", "a", *TEAM, "--reason", "Secret")

    text = signed_in("ali", "member").get(f"{shop}guide/").getvalue().decode()

    assert (
        text
        == cli("project", "show", "shop")["markdown"]
        == api.read("/projects/guide", name="shop")["markdown"]
    )
    assert in_order(text, QUEUE, r"Why: Jobs were \*lost\*.", "is in Redis", "Step 1: Tag it")
    assert "Quokka" not in text
    assert "is a file" not in text


def test_jump_offers_projects_employees_and_answers_that_may_be_read(shop, viewer):
    hire("shopkeeper")

    assert re.findall(r'href="([^"]+)"', viewer.get("/jump/", {"q": "SHOP"}).text) == [
        shop,
        "/employees/shopkeeper/",
    ]
    assert "Postgres" in viewer.get("/jump/", {"q": "order queue"}).text
    assert viewer.get("/jump/", {"q": "Quokka client"}).text.strip() == ""


def test_a_dry_run_says_why_each_record_went_in_and_keeps_its_goal_in_the_address(viewer):
    hire(stores=["semantic"])
    remember("Invoices close on the 5th.")
    remember("Bread is baked at dawn.")

    typed = viewer.post(
        "/employees/ana/dry-run/", {"goal": "Invoices & bills?"}, headers={"HX-Request": "true"}
    )
    page = viewer.get(typed["HX-Replace-Url"]).text

    assert in_order(
        page,
        "Invoices &amp; bills?</textarea>",
        "<mark>Invoices</mark> close",
        "it matches the goal",
        "baked at dawn",
        "it is recent",
    )
    assert in_order(page, "The exact request", "Where the tokens go")


def test_a_dry_run_does_not_call_a_neighbouring_turn_a_match(viewer):
    hire(stores=["transcript"])
    for text in ("When do invoices close?", "Bread is baked at dawn."):
        remember(text, "transcript", session="s")

    page = viewer.get("/employees/ana/dry-run/?goal=invoices+close").text

    assert page.count("it matches the goal") == 1
    assert page.count("was said near a better one") == 1


def test_a_stale_page_does_not_put_an_old_budget_back(cli, admin):
    def press(page, usd):
        seen = re.search(r'name="seen" value="([^"]*)"', page)[1]
        return admin.post("/spend/budgets/", {"monthly_usd": usd, "seen": seen}, follow=True).text

    old = admin.get("/spend/").text
    cli("spend", "budget", "3")

    assert "changed it since" in (new := press(old, "25"))
    assert "left of $3.00" in new
    assert ["left of $7.00" in (page := press(new, "7")) and "is saved" in page for _ in range(2)] == [
        True,
        True,
    ]


def test_jumping_offers_pages_that_the_sidebar_lacks(admin, viewer):
    def offers(person, words, path):
        return f'href="{path}"' in person.get(reverse("jump"), {"q": words}).text

    assert offers(viewer, "budget", "/spend/") is True
    assert offers(viewer, "import", reverse("sessions-import")) is True
    assert [offers(one, "webhook", "/webhooks/") for one in (admin, viewer)] == [True, False]


def test_the_overall_budget_is_set_at_every_entrance_and_then_holds(cli, admin, api_as, provider):
    hire()
    run = ("employee", "run", "ana", "--goal", "Plan", "--online")

    button(admin.get("/spend/"), "Set").press(monthly_usd="0.01")
    assert "the monthly budget" in cli.refusal(*run)
    assert provider.requests == []
    assert (
        api_as("admin").send("PUT", "/budgets", {"monthly_usd": 7}).json()["items"][0]["monthly_usd"] == "7"
    )
    cli(*run)
    assert cli("spend", "budget", "none")[0]["monthly_usd"] == "25"


def test_an_employees_and_an_orders_budgets_are_set_beside_it(cli, admin, member, api, provider):
    hire()
    remember("So that the space exists.", agent="team")
    cli("distill", "auto", *TEAM, "--model", MODEL, "--monthly-usd", "5")

    button(admin.get("/spend/"), "Set", 1).press(monthly_usd="3")
    button(member.get("/spend/"), "Set").press(monthly_usd="4")

    assert [(one["name"], one["monthly_usd"]) for one in api.read("/budgets")["items"]] == [
        ("", "25"),
        ("ana", "3"),
        ("team", "4"),
    ]
    assert (
        api.send("PUT", "/budgets", {"kind": "employee", "name": "ana", "monthly_usd": 9}).status_code == 403
    )
    assert "was not changed" in button(admin.get("/spend/"), "Set").press(monthly_usd="-1").text
    assert "monthly_usd" in cli.refusal("spend", "budget", "lots")
