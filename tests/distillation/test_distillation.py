import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from distillation import batches
from foundation.gateway.models import Call
from foundation.jobs.models import Job
from foundation.jobs.runner import carry_out
from memory.models import Record
from tests.support.factories import MODEL, claude_lines, hire, remember, upload, write_files
from tests.support.installation import wait_for
from tests.support.pages import button
from tests.support.provider import Reply, system_of

FLAGS = ("--distill", "--online", "--model", MODEL)
RULE = "We always deploy on Tuesdays."


def honest(request):
    """Claims each sentence that opens with "We"."""
    said = re.findall(r"We [^.\n]+\.", request["messages"][0]["content"])
    return Reply(json.dumps({"records": [{"kind": "semantic", "text": one, "quote": one} for one in said]}))


@pytest.fixture
def history(tmp_path, provider):
    provider.default = honest

    def write(*texts, session="s1", **options):
        return write_files(
            tmp_path / "h", {f"{session}.jsonl": claude_lines(*texts, session=session, **options)}
        )

    return write


def sent(provider):
    return " ".join(request["messages"][0]["content"] for request in provider.requests)


def test_distill_needs_online_a_model_and_a_price_before_it_does_anything(cli, history, provider):
    folder = history(RULE)

    assert "--distill needs --online" in cli.refusal("import", folder, "--distill", "--write")
    assert "needs a model" in cli.refusal("import", folder, "--distill", "--online", "--write")
    assert "no known price" in cli.refusal(
        "import", folder, "--distill", "--online", "--model", "local", "--write"
    )
    assert Record.objects.count() == 0
    assert provider.requests == []


def test_the_free_preview_shows_the_exact_requests_and_their_highest_cost(cli, history, provider):
    folder = history(RULE, "Filler. " * 4000, "Short.")

    plan = cli("import", folder, "--model", MODEL)["distillation"]
    assert provider.requests == []
    cli("import", folder, *FLAGS, "--write")

    assert plan["requests"] == provider.requests
    assert plan["count"] == 3
    assert Decimal(plan["max_cost_usd"]) == sum(call.reserved_usd for call in Call.objects.all())
    assert plan["requests"][0]["output_config"]["format"]["type"] == "json_schema"


def test_nothing_is_paid_for_twice(cli, history, provider):
    folder = history(RULE, "Noted.")

    look = cli("import", folder, *FLAGS)["distilled"]
    assert look["kept"] == 1
    assert look["cost_usd"] == "0.0004"
    assert Record.objects.count() == 0
    later = [
        cli("import", folder, *FLAGS, "--write", "--agent", agent)["distilled"]
        for agent in ("team", "team", "other")
    ]
    stored = cli("session", "distill", "--agent", "team", "--model", MODEL, "--online", "--write")

    assert [(one["cost_usd"], one["new"]) for one in [*later, stored]] == [
        ("0", 1),
        ("0", 0),
        ("0", 1),
        ("0", 0),
    ]
    cli("import", history(RULE, "Noted.", "We review every change."), *FLAGS, "--write")
    assert len(provider.requests) == 2
    assert sent(provider).count(RULE) == 1


def test_a_run_after_a_crash_uses_the_reply_that_was_paid_for(cli, history, provider, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(batches, "judge", lambda *_: 1 / 0)
        assert cli.run("import", history(RULE), *FLAGS, "--write").status == 1

    result = cli("import", history(RULE), *FLAGS, "--write")["distilled"]

    assert result["new"] == 1
    assert result["cost_usd"] == "0"
    assert len(provider.requests) == 1


def test_a_call_that_may_have_been_billed_is_passed_over_until_it_is_resolved(cli, history, provider):
    history(RULE)
    folder = history("We review every change.", session="s2")
    provider.will(Reply(status=500))
    assert "may have been billed" in cli.refusal("import", folder, *FLAGS, "--write")

    result = cli("import", folder, *FLAGS, "--write")["distilled"]
    assert result["new"] == 1
    assert len(result["failures"]) == 1
    assert len(provider.requests) == 2
    cli("spend", "resolve", Call.objects.get(state="unknown").pk, "--not-billed")

    assert cli("import", folder, *FLAGS, "--write")["distilled"]["new"] == 1


def test_when_the_budget_runs_out_the_job_stops_cleanly_and_goes_on_later(cli, history, provider, settings):
    for n in range(3):
        folder = history(f"We keep rule number {n}.", session=f"s{n}")
    settings.MONTHLY_BUDGET_USD = (
        Decimal(cli("import", folder, "--model", MODEL)["distillation"]["max_cost_usd"]) / 3
    )

    stopped = cli.run("import", folder, *FLAGS, "--write", "--json")
    assert stopped.status == 1
    assert "monthly budget" in stopped.err
    assert Job.objects.get().state == "stopped"
    assert stopped.json["distilled"]["new"] == 1
    assert stopped.json["distilled"]["remaining"] == 2
    settings.MONTHLY_BUDGET_USD = Decimal(25)

    assert cli("import", folder, *FLAGS, "--write")["distilled"]["new"] == 2
    assert len(provider.requests) == 3


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Reply("Here you go!"), "malformed"),
        (Reply('{"records": {}}'), "malformed"),
        (Reply(" "), "empty"),
        (
            Reply(json.dumps({"records": [{"kind": "semantic", "text": RULE, "quote": RULE}]}), "refusal"),
            "refused",
        ),
        (
            Reply(json.dumps({"records": [{"kind": "semantic", "text": RULE, "quote": RULE}]}), "max_tokens"),
            "cut_off",
        ),
    ],
)
def test_an_unusable_reply_gives_no_record_is_reported_and_is_retried_only_on_request(
    cli, history, provider, reply, outcome
):
    provider.will(reply)

    for _ in range(2):
        result = cli("import", history(RULE), *FLAGS, "--write")["distilled"]
        assert result["outcomes"] == {outcome: 1}
        assert len(result["failures"]) == 1
        assert result["kept"] == 0

    assert len(provider.requests) == 1
    assert cli("import", history(RULE), *FLAGS, "--write", "--retry")["distilled"]["outcomes"] == {
        "answered": 1
    }


def test_dropped_claims_stay_outside_memory_with_a_rate_for_the_model(cli, viewer, history, provider):
    provider.will(
        json.dumps(
            {
                "records": [
                    {"kind": "semantic", "text": text, "quote": RULE} for text in (RULE, "Deploy at 14:30.")
                ]
            }
        )
    )

    cli("import", history(RULE), *FLAGS, "--write")

    report = cli("review", "dropped")
    assert report["rates"][0]["drop_rate"] == 0.5
    assert report["dropped"][0]["detail"] == "14:30"
    assert "Deploy at 14:30." in viewer.get("/review/dropped/").text
    assert not Record.objects.filter(text__contains="14:30").exists()


def test_the_same_claim_is_more_evidence_and_a_rejected_one_stays_rejected(
    cli, history, installation, tmp_path
):
    cli("import", history(RULE), *FLAGS, "--write")
    [claim] = cli("review", "list")
    cli("review", "reject", claim["id"], "--agent", "team")
    cli("review", "comment", claim["id"], "--agent", "team", "--text", "Not any more.")

    result = cli("import", history("We always  deploy on tuesdays.", session="s2"), *FLAGS, "--write")[
        "distilled"
    ]

    shown = cli("memory", "show", claim["id"], "--agent", "team")
    assert result["new"] == 0
    assert result["evidence"] == 1
    assert cli("review", "list") == []
    assert shown["status"] == "rejected"
    assert shown["evidence"][0]["source"] == "import-s2-0"
    cli("memory", "export", tmp_path / "logs")
    installation("memory", "import", tmp_path / "logs", "--write")
    assert installation("memory", "show", claim["id"], "--agent", "team") == shown


def test_our_own_output_and_withdrawn_turns_are_never_sent_or_counted_as_evidence(cli, history, provider):
    fact = remember(RULE, agent="team")
    hire(stores=["semantic", "episodic"], agents=["ana", "team"])
    provider.will("We said this in a turn.")
    prompt = system_of(cli("employee", "run", "ana", "--goal", "Go", "--online")["request"])
    provider.requests.clear()
    echoes = [
        prompt,
        Record.objects.get(origin="observed").text,
        json.dumps(cli("memory", "semantic", "list", "--agent", "team")),
    ]
    folder = history("\n".join(echoes), "Noted.", "We regret this one.")
    cli("import", folder, "--write")
    cli("memory", "retract", "import-s1-2", "--agent", "team", "--reason", "Private")

    cli("import", folder, *FLAGS, "--write")
    assert "We " not in sent(provider)
    cli(
        "import",
        history("When?", RULE, session="s2", start=timezone.now() + timedelta(days=1)),
        *FLAGS,
        "--write",
    )

    assert fact.further_evidence == []
    assert cli("review", "list") == []


def test_the_page_and_the_api_send_only_what_their_dry_run_showed(
    cli, member, viewer, api, history, provider, work
):
    cli("import", history(RULE), "--space", "team", "--write")
    address, choice = f"/distill/?model={MODEL}&agent=team", {"agent": "team", "model": MODEL}
    stale = member.get(address).context["plan"]["digest"]
    cli("import", history(RULE, "We agree on that."), "--space", "team", "--write")

    assert "have changed" in member.post(address, {"digest": stale}).text
    plan = api.send("POST", "/distillations", choice | {"digest": stale}).json()["dry_run"]
    assert viewer.post(address, {"digest": plan["digest"]}).status_code == 403
    page = member.post(address, {"digest": plan["digest"]}).url
    assert work().result["new"] == 2

    assert provider.requests == plan["requests"]
    assert "new for review" in member.get(page).text
    assert api.send("POST", "/distillations/dry-run", choice).json()["count"] == 0


def test_two_jobs_over_the_same_sessions_pay_once(cli, api, history, provider):
    for n in range(6):
        cli("import", history(f"We keep rule number {n}.", session=f"s{n}"), "--write")
    choice = {"agent": "team", "model": MODEL}
    choice["digest"] = api.send("POST", "/distillations/dry-run", choice).json()["digest"]
    jobs = [api.send("POST", "/distillations", choice).json()["id"] for _ in range(2)]

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda job: (carry_out(job), connection.close()), jobs))

    assert len(provider.requests) == 6
    assert len(cli("review", "list")) == 6


def test_an_uploads_preview_shows_its_uploader_the_requests_that_are_later_sent(
    cli, member, admin, api, provider, work
):
    provider.default = honest
    files = [upload(f"{n}.jsonl", claude_lines(f"We keep rule {n}.", session=f"s{n:02}")) for n in range(23)]
    member.post("/import/sessions/", {"files": files, "agent": "team", "model": MODEL})
    job = work()
    page = f"/import/sessions/{job.pk}/requests/"

    first = api.read(f"/imports/sessions/{job.pk}/requests")
    rest = api.read(f"/imports/sessions/{job.pk}/requests", cursor=first["next"])

    assert all(part in member.get(f"/jobs/{job.pk}/").text for part in ("23 requests", page))
    assert member.get(page, {"first": 20}).text.count("The exact request") == 3
    assert admin.get(page).status_code == 403
    assert job.result["distillation"]["requests"] == []
    api.send("POST", f"/jobs/{job.pk}/confirm")
    work()
    cli("session", "distill", "--agent", "team", "--model", MODEL, "--online")
    shown = first["items"] + rest["items"]
    assert len(shown) == 23
    assert rest["next"] is None
    assert member.get(page).status_code == 409
    assert all(request in provider.requests for request in shown)


def test_a_dry_run_totals_every_request_and_pages_them(cli, api, member, history):
    for number in range(55):
        folder = history(f"We keep rule number {number}.", session=f"s{number:02}")
    cli("import", folder, "--write")
    choice, command = (
        {"agent": "team", "model": MODEL},
        ("session", "distill", "--agent", "team", "--model", MODEL),
    )

    whole, first = cli(*command), api.send("POST", "/distillations/dry-run", choice).json()
    rest = api.send("POST", f"/distillations/dry-run?cursor={first['next']}", choice).json()

    assert len(first["requests"]) == 50
    assert rest["next"] is None
    assert first["requests"] + rest["requests"] == whole["requests"]
    assert {(one["count"], one["digest"], one["max_cost_usd"]) for one in (first, rest)} == {
        (55, whole["digest"], whole["max_cost_usd"])
    }
    assert cli(*command, "--limit", 50, "--cursor", 50) == rest
    with CaptureQueriesContext(connection) as queries:
        page = member.get("/distill/", {"model": MODEL, "first": 40})
    assert page.text.count("The exact request") == 15
    assert len(queries) < 30


def test_a_later_dry_run_does_not_load_the_earlier_jobs_list_of_requests(cli, history):
    cli("import", history(RULE), *FLAGS, "--write")

    with CaptureQueriesContext(connection) as queries:
        assert cli("session", "distill", "--agent", "team", "--model", MODEL)["paid_before"] == 1

    assert not [query for query in queries if '"params"' in query["sql"]]


@pytest.mark.parametrize(
    ("reply", "key", "said"),
    [
        (Reply(status=500), "unresolved", "may have been billed"),
        (Reply("No JSON"), "unusable", "no usable reply"),
    ],
)
def test_after_a_failed_call_nothing_says_that_the_model_has_read_the_turns(
    cli, member, history, provider, reply, key, said
):
    provider.will(reply)
    cli.run("import", history(RULE), *FLAGS, "--write")
    command = ("session", "distill", "--agent", "team", "--model", MODEL)

    page = member.get("/distill/", {"model": MODEL}).text

    assert said in page
    assert "has read" not in page
    assert "paid for again" not in page
    assert cli(*command)[key] == 1
    assert said in cli.run(*command).out


def test_a_secret_in_a_turn_that_a_person_wrote_is_not_distilled_into_memory(cli, provider):
    turn = "We connect with password=Xk29fjs8Qp to the east database."
    remember(turn, store="transcript", agent="team", session="s1")
    claim = {
        "kind": "semantic",
        "text": "The east database opens with Xk29fjs8Qp.",
        "quote": "to the east database",
    }
    provider.will(json.dumps({"records": [claim]}))

    result = cli("session", "distill", "--agent", "team", "--model", MODEL, "--online", "--write")

    assert result["kept"] == 0
    assert result["claims"][0]["reason"] == "holds a secret"
    assert "Xk29" not in str(result)


def test_distil_just_after_changing_the_model_never_pays_for_the_old_one(
    cli, member, history, provider, work
):
    cli("import", history(RULE), "--write")
    page = button(member.get("/distill/?agent=team"), "Show the requests").press(model=MODEL)

    asked = button(page, "Distil online").press(model="claude-haiku-5-5")
    assert "nothing was sent" in asked.text
    assert Job.objects.count() == 0
    button(asked, "Distil online").press()
    work()

    assert [request["model"] for request in provider.requests] == ["claude-haiku-5-5"]


def test_a_call_that_another_job_finished_meanwhile_is_no_failure(installation, provider, tmp_path):
    files = {
        f"s{n}.jsonl": claude_lines(f"Keep rule {n}.", "Noted.", session=f"s{n}", first=n * 2) for n in (1, 2)
    }
    installation("import", write_files(tmp_path / "h", files), "--write")
    distil, gate = ("session", "distill", "--space", "team", "--model", MODEL, "--online"), provider.gate()
    provider.will(Reply('{"records": []}', gate=gate))
    first = installation.start(*distil, "s1")
    wait_for(lambda: provider.requests)

    def after_the_first(request):
        gate.set()
        first.communicate(timeout=30)
        return Reply('{"records": []}')

    provider.default = after_the_first

    assert installation(*distil)["failures"] == []
    assert len(provider.requests) == 2
