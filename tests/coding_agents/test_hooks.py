import json
from pathlib import Path

import pytest

from alembic_client.answers import MAX_BYTES
from alembic_client.cues.matching import BRIEF_RECORDS
from coding_agents.context import HookEvent, answer_event
from distillation.core.spans import SentTurn, split_turn
from foundation.accounts.actors import COMMAND_LINE
from tests.support.factories import hire, propose, remember

QUEUE = "The order queue runs on Postgres, and not on Redis."
AGAINST = "Move the order queue to Redis"
TEAM = ("--agent", "team")


def decide(text=QUEUE, **fields):
    return remember(text, "decision", "team", **{"project": "shop", **fields})


@pytest.fixture
def ask(api):
    def send(prompt=None, session="s", **more):
        event = {"event": "UserPromptSubmit", "prompt": prompt} if prompt else {"event": "SessionStart"}
        response = api.send("POST", "/hooks", event | {"session": session, "project": "shop", **more})
        assert response.status_code == 200, response.text
        return response.json()["context"]

    return send


def test_a_brief_has_only_what_a_person_vouched_for_in_this_project_and_may_be_read(cli, ask):
    decide(id="queue")
    decide("Everyone signs commits.", project="")
    decide("The till runs on Redis.", project="till")
    cli("space", "create", "diary", "--private")
    remember("A private order queue.", agent="diary")
    remember("A turn on the order queue.", "transcript", "team")
    propose("An unreviewed order queue.", "team")

    brief = ask()

    assert [line.split('"')[1] for line in brief.splitlines() if line.startswith("- ")] == [
        QUEUE,
        "Everyone signs commits.",
    ]
    assert f'written by command line] "{QUEUE}" id: "queue"' in brief
    assert QUEUE not in ask(session="elsewhere", project="", folder="/home/mel")
    assert not any(QUEUE in span.text for span in split_turn(SentTurn("k", "user", brief)))


def test_a_prompt_gets_what_bears_on_it_once_between_compactions(cli, ask, member):
    record = decide()

    assert [QUEUE in ask(prompt) for prompt in ("Fix the typo in the README", AGAINST, AGAINST)] == [
        False,
        True,
        False,
    ]
    assert [QUEUE in ask(source=source) for source in ("resume", "compact", "resume")] == [False, True, False]
    assert QUEUE in ask(AGAINST, session="another")
    assert "3 times, 3 by coding agents" in member.get(record.get_absolute_url()).text


@pytest.mark.usefixtures("embedding_model")
def test_with_the_model_a_prompt_need_share_no_word(cli, ask):
    decide("Prices are stored as whole cents, never floats.")
    cli("index")

    assert ask("add a dark mode toggle") == ""
    assert "whole cents" in ask("make the money field a decimal type")


@pytest.mark.parametrize("has_model", [False, True])
def test_naming_what_a_decision_turned_down_brings_that_decision(cli, ask, request, has_model):
    decide("Queries are written with Kysely.", alternatives=["Prisma", "raw SQL strings", "do it"])
    decide("Nobody may see this.", alternatives=["Prisma"], project="till")
    cli("memory", "retract", decide("Nor this.", alternatives=["Prisma"]).ident, *TEAM, "--reason", "Wrong")
    if has_model:
        request.getfixturevalue("embedding_model")
        cli("index")
    prompts = ("let the wishlist page have prisma", "trim the raw photos, do it", "?!")

    answers = [ask(prompt, session=prompt) for prompt in prompts]

    assert [answer.count("\n- [") for answer in answers] == [1, 0, 0]
    assert "Kysely" in answers[0]


@pytest.mark.usefixtures("embedding_model")
def test_one_request_among_several_gets_its_record(cli, ask):
    decide("Prices are stored as whole cents, never floats.")
    cli("index")
    others = (
        "Some small jobs for this afternoon. The health check should include the git sha of the running build. "
        "The README still names the old staging host, which went away in the spring. Give the footer a dark theme. "
    )

    assert ask(others) == ""
    assert "whole cents" in ask(others + "Store each price as a decimal number.")


def test_an_answer_that_comes_too_late_counts_as_not_given(ask):
    decide()
    ask(AGAINST, seconds=0)

    assert QUEUE in ask(AGAINST)


@pytest.mark.parametrize(
    ("command", "told", "untold"),
    [
        (("retract", "queue", "--reason", "Too slow"), ["retracted", "Too slow"], []),
        (
            ("supersede", "queue", "--record", {"decision": "It runs on SQS."}),
            ["replaced", "It runs on SQS."],
            [],
        ),
        (("erase", "queue", "--reason", "Secret"), ["was erased"], ["Postgres", "Secret"]),
    ],
)
def test_every_session_that_saw_a_record_is_told_once_when_it_goes(cli, ask, command, told, untold):
    decide(id="queue")
    for session in "ab":
        ask(session=session)
    cli("memory", *command, *TEAM)

    for session in "ab":
        news = ask("Go on", session)
        assert [words for words in told + untold if words in news] == told
        assert ask("Go on", session) == ""
    assert ask("Go on", "c") == ""


def test_it_keeps_within_both_agents_limits_and_tells_the_rest_later(cli, ask):
    records = [decide(f"{n} " + "决定" * 900, id=f"r{n}", rationale="理由" * 900) for n in range(12)]
    sizes = [len(ask(source="resume").encode()) for _ in records]
    for record in records:
        cli("memory", "retract", record.ident, *TEAM, "--reason", "不对" * 900)
    news = [ask("Go on") for _ in range(4)]

    assert 0 < max(*sizes, *(len(one.encode()) for one in news)) <= MAX_BYTES + 200
    assert "".join(news).count("was retracted") == BRIEF_RECORDS


def test_an_employee_narrows_it(ask):
    decide()
    hire(stores=["semantic"], agents=["team"])

    assert ask(employee="ana") == ""
    assert QUEUE in ask()


def test_the_mcp_address_refuses_another_sites_page_and_names_an_unknown_tool_as_the_protocol_says(
    installation,
):
    server = installation.serve("--no-worker")
    api = server.api()

    def post(method, origin=server.url, **params):
        headers = {"Origin": origin, "Accept": "application/json, text/event-stream"}
        return api.post(
            f"{server.url}/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params},
            headers=headers,
        )

    assert post("tools/list", "https://evil.example").status_code == 403
    assert post("tools/call", name="nothing").json()["error"]["code"] == -32602
    tools = {one["name"]: one for one in post("tools/list").json()["result"]["tools"]}
    assert tools["memory_propose"]["annotations"]["destructiveHint"] is False


def test_the_block_leaves_room_in_what_codex_reads(cli):
    hire(stores=["semantic"])
    facts = "".join(
        json.dumps({"fact": f"Fact {n} says that the oven stays at its heat overnight."}) + "\n"
        for n in range(400)
    )
    cli("memory", "semantic", "add", "--agent", "ana", "--record", "-", stdin=facts.encode())

    block = cli("employee", "memory", "ana")["block"]

    assert len(block.encode()) <= 16 * 1024
    assert "Fact 399" in block
    assert block.count("written") == 1
    assert f"Left out: {400 - block.count('Fact ')} records" in block


def test_a_brief_has_the_projects_own_records_before_newer_ones_that_are_true_everywhere(ask):
    decide()
    for number in range(40):
        decide(f"Every team follows rule {number}.", project="")
    assert QUEUE in ask()


def test_the_data_folders_hook_serves_no_private_space_even_the_usual_one(cli, member):
    decide()
    cli("space", "close", "team", "--member", "mel")
    assert (
        answer_event(COMMAND_LINE, HookEvent(event="SessionStart", session="s", project="shop")).context == ""
    )


@pytest.mark.usefixtures("embedding_model")
def test_a_prompt_in_portuguese_gets_only_the_record_whose_words_it_shares(cli, ask):
    case = Path(__file__).parents[1] / "data" / "report-cases" / "hook-portuguese"
    cli("memory", "semantic", "add", *TEAM, "--record", "-", stdin=(case / "facts.jsonl").read_bytes())
    cli("index")
    prompts = [json.loads(line)["prompt"] for line in (case / "events.jsonl").read_bytes().splitlines()]

    answers = [ask(prompt, session=str(number)) for number, prompt in enumerate(prompts)]

    assert [answer.count("\n- [") for answer in answers] == [0] * 6 + [1, 1]
    assert "Redis" in answers[6]
    assert "centavos" in answers[7]
