from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from memory.models import Record
from operations.demo import add_examples
from tests.support.factories import hire, remember
from tests.support.provider import system_of

AGENT = ("--agent", "example")


@pytest.fixture
def queue(cli):
    add_examples()
    return cli("review", "list")


def act(client, action, ident, **given):
    return client.post("/review/", {"action": action, "record": Record.objects.get(ident=ident).pk, **given})


def statuses(cli, ident):
    return [(event["status"], event["author"]) for event in cli("memory", "show", ident, *AGENT)["history"]]


def test_the_demo_fills_the_queue_through_the_real_check(cli, queue, viewer):
    add_examples()

    assert cli("review", "dropped")["rates"] == [
        {"model": "example", "replies": 3, "unusable": 0, "kept": 5, "dropped": 1, "drop_rate": 0.1667}
        | {"submitted": False}
    ]
    assert cli("review", "list") == queue
    assert "5 records to review" in viewer.get("/").text
    assert "5 · 0m" in viewer.get("/skills/").text


def test_the_page_shows_the_quote_in_its_turns_and_similar_records(queue, viewer):
    remember("The fare class migration stays in one piece.", agent="example")

    page = viewer.get("/review/").text

    for shown in (
        "<mark>Agreed. We will split it</mark>",
        "Not as it is.",
        "quotes a person&#x27;s message",
        "stays in one piece",
    ):
        assert shown in page


def test_approving_lets_a_record_into_prompts_still_marked_with_the_reviewers_name(cli, api, queue):
    hire(stores=["decision"], agents=["example"])

    [approved] = api.send("POST", "/review/approve", {"agent": "example", "ids": [queue[0]["id"]]}).json()[
        "items"
    ]

    system = system_of(cli("employee", "run", "ana", "--goal", "Migration")["request"])
    assert approved == queue[0] | {"status": "approved", "reviewed_by": "mel"}
    assert "| distilled, a model's interpretation | approved by mel] \"The fare class" in system
    assert "booking id" not in system


def test_editing_writes_the_persons_own_record_and_undo_takes_it_back(cli, member, queue):
    ident = queue[0]["id"]

    act(member, "edit", ident, text="We split big migrations.")

    [own] = cli("memory", "search", "big migrations", *AGENT, "--store", "decision")
    assert own.items() >= {"origin": "written", "author": "mel", "supersedes": ident}.items()
    assert member.get("/review/").context["last"].record.ident == ident
    act(member, "undo", ident)
    assert statuses(cli, ident) == [("superseded", "mel"), ("pending", "mel")]
    assert statuses(cli, own["id"]) == [("retracted", "mel")]


def test_a_reviewer_may_let_a_record_supersede_an_older_one(cli, member, queue):
    older = remember("Migrations go in one piece.", agent="example", id="older")
    assert "awaits review" in cli.refusal("memory", "supersede", "older", "--by", queue[0]["id"], *AGENT)

    act(member, "approve", queue[0]["id"], supersedes=[older.pk])
    act(member, "undo", queue[0]["id"])

    assert statuses(cli, "older") == [("superseded", "mel"), ("active", "mel")]


def test_of_two_verdicts_at_once_the_second_sees_the_first(cli, api_as, queue):
    def send(pair):
        response = pair[0].send("POST", f"/review/{pair[1]}", {"agent": "example", "ids": [queue[0]["id"]]})
        connection.close()
        return response

    with ThreadPoolExecutor(2) as pool:
        responses = sorted(
            pool.map(send, [(api_as("admin"), "approve"), (api_as("member"), "reject")]),
            key=lambda r: r.status_code,
        )

    [(status, author)] = statuses(cli, queue[0]["id"])
    assert [response.status_code for response in responses] == [200, 409]
    assert f"already {status} by {author}" in responses[1].json()["detail"]


def test_a_member_cannot_overwrite_or_undo_a_colleagues_verdict(cli, admin, member, queue):
    act(admin, "reject", queue[0]["id"], reason="Out of date")

    assert (
        "already rejected by ada. Their reason: &#x27;Out of date"
        in act(member, "approve", queue[0]["id"]).text
    )
    assert act(member, "undo", queue[0]["id"]).status_code == 403
    assert "already rejected" in cli.refusal("review", "approve", queue[1]["id"], queue[0]["id"], *AGENT)
    assert len(cli("review", "list")) == 4


@pytest.mark.parametrize("action", ["approve", "reject", "edit", "undo", "comment"])
def test_viewers_cannot_review(cli, viewer, api_as, queue, action):
    body = {"ids": [queue[0]["id"]]} if action in ("approve", "reject") else {"id": queue[0]["id"]}
    body |= {"text": "Mine"} if action in ("edit", "comment") else {}

    assert act(viewer, action, queue[0]["id"], text="Mine").status_code == 403
    assert api_as("viewer").send("POST", f"/review/{action}", {"agent": "example", **body}).status_code == 403
    assert cli("review", "list") == queue


def test_filters_and_bulk_verdicts(cli, member, api, queue):
    def count(**filters):
        assert member.get("/review/list/", filters).status_code == 200
        return len(api.read("/review", **filters)["items"])

    assert count(session="example-refunds") == 2
    assert count(project="/example/harbour") == 5
    assert count(model="example") == 5
    assert count(agent="team") == 0
    assert count(project="/other") == 0
    assert count(model="exam") == 0
    ticked = list(Record.objects.filter(origin="distilled").values_list("pk", flat=True))
    cli("review", "approve", queue[0]["id"], *AGENT)

    page = member.post("/review/list/", {"verdict": "rejected", "records": ticked}, follow=True).text

    assert "You rejected 4 records" in page
    assert "already approved by command line" in page


def test_retracting_lists_the_runs_that_saw_the_record(cli, provider):
    remember("Wrong.", id="a")
    hire(stores=["semantic"])
    run = cli("employee", "run", "ana", "--goal", "Go", "--online")["run"]

    assert cli("memory", "retract", "a", "--agent", "ana", "--reason", "Wrong")["runs"] == [run]
