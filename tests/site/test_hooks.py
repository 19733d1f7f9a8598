import json
import os
import shutil
import socket
import sys
import tomllib
from functools import partial

import pytest

from alembic_client.settings import Setup, plan_changes
from coding_agents.context import MAX_BYTES, HookEvent, deliver
from distillation.core.spans import SentTurn, split_turn
from foundation.accounts.actors import COMMAND_LINE
from tests.support.factories import claude_lines, hire, propose, remember, write_files
from tests.support.installation import Installation, wait_for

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
    assert "".join(news).count("was retracted") == len(records)


def test_an_employee_narrows_it(ask):
    decide()
    hire(stores=["semantic"], agents=["team"])

    assert ask(employee="ana") == ""
    assert QUEUE in ask()


@pytest.fixture
def laptop(tmp_path):
    with Installation(tmp_path / "laptop" / "data", database_url="") as made:
        made.env["HOME"] = str(made.home.parent)
        yield made


def event(name="UserPromptSubmit", **more):
    return json.dumps(
        {"hook_event_name": name, "session_id": "s", "cwd": "/srv/shop", "prompt": AGAINST, **more}
    )


def test_the_command_answers_from_the_data_folder_and_from_a_server_without_django(installation, laptop):
    installation("memory", "decision", "add", *TEAM, "--record", {"decision": QUEUE, "project": "shop"})
    server = installation.serve("--no-worker")
    laptop.env["ALEMBIC_TOKEN"] = server.api().headers["Authorization"].split()[1]
    laptop.command = [
        sys.executable,
        "-c",
        "import sys; sys.modules['django'] = None; import alembic_site.__main__",
    ]

    def run(machine, *flags):
        return machine.run("hook", *flags, stdin=event(session_id=os.urandom(4).hex())).stdout

    for way in (partial(run, installation), partial(run, laptop, "--server", server.url)):
        # On a busy machine it may give up, as it should.
        output = wait_for(way)
        answer = json.loads(output)["hookSpecificOutput"]
        assert answer["hookEventName"] == "UserPromptSubmit"
        assert QUEUE in answer["additionalContext"]


def test_any_failure_is_silent_and_the_doctor_tells_of_it(laptop):
    laptop.env["ALEMBIC_TOKEN"] = "alb_x"
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        key = "ghp_" + "a1B2" * 9
        runs = [
            laptop.run("hook", "--nonsense", stdin=event()),
            laptop.run("hook", stdin="not JSON"),
            laptop.run("hook", "--server", "ftp://x", stdin=event()),
            laptop.run("hook", "--server", address, stdin=event(prompt=f"Use {key}")),
        ]
        with deaf.accept()[0] as connection:
            sent = b"".join(iter(lambda: connection.recv(9999), b"")).decode()

    assert {(run.returncode, run.stdout, run.stderr) for run in runs} == {(0, "", "")}
    assert "[redacted" in sent
    assert key not in sent
    [told] = [
        one for one in json.loads(laptop.run("doctor", "--json").stdout)["checks"] if one["name"] == "hook"
    ]
    assert told["ok"] is False
    assert "4 times" in told["detail"]
    assert "no answer within" in told["detail"]


OWN = {
    ".claude/settings.json": {
        "model": "opus",
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
    },
    ".claude.json": {"mcpServers": {"other": {"command": "x", "env": {"KEY": "their-secret"}}}},
    ".codex/config.toml": '# Mine\nmodel = "gpt"\n\n[mcp_servers.other]\ncommand = "x"\n',
}


def files_of(laptop):
    return {
        str(path.relative_to(laptop.home.parent)): path.read_text()
        for path in laptop.home.parent.rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_connecting_merges_keeps_the_token_apart_and_can_be_undone(installation, laptop, agent):
    server = installation.serve("--no-worker")
    token = laptop.env["ALEMBIC_TOKEN"] = server.api().headers["Authorization"].split()[1]
    write_files(laptop.home.parent, OWN)
    before, command = files_of(laptop), ("connect", agent, "--server", server.url)

    preview = laptop.run(*command).stdout
    assert files_of(laptop) == before
    assert token not in preview
    assert "their-secret" not in preview
    report = laptop(*command, "--write")
    del laptop.env["ALEMBIC_TOKEN"]

    after = files_of(laptop)
    assert report["projects"] == []
    assert all(one["ok"] for one in report["checks"]) is True
    assert [name for name, text in after.items() if token in text] == ["data/connections.json"]
    assert (laptop.home / "connections.json").stat().st_mode & 0o077 == 0
    assert laptop(*command, "--write")["changes"] == []
    laptop("connect", agent, "--remove", "--write")
    assert any(
        "their-secret" in text or "# Mine" in text for name, text in after.items() if "before-connect" in name
    )
    shutil.rmtree(laptop.home / "before-connect")
    read = {name: (tomllib.loads if name.endswith("toml") else json.loads) for name in OWN}
    assert {name: read[name](text) for name, text in files_of(laptop).items()} == {
        n: read[n](t) for n, t in before.items()
    }
    assert "# Mine" in files_of(laptop)[".codex/config.toml"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.a.command = "x"\nmcp_servers.a.args = []\nmodel = "gpt"\n[features]\nplugins = false\n',
        'mcp_servers = {a = {command = "x"}}\nmodel = "gpt"\n',
        'model = "gpt"\n[mcp_servers.a]\ncommand = "x"\n[features]\nb = 1\n[mcp_servers.b]\ncommand = "y"\n',
    ],
)
def test_connecting_keeps_any_layout_of_toml_and_its_line_ends(cli, tmp_path, monkeypatch, text, end):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    path = write_files(tmp_path, {"config.toml": text.replace("\n", end)}) / "config.toml"

    def apply(connection):
        changes = [one for one in plan_changes(Setup("codex"), connection) if one.path == path]
        for change in changes:
            change.write()
        saved = path.read_bytes().decode()
        assert saved.count(end) == saved.count("\n")
        return len(changes), tomllib.loads(saved)

    connection = {"token": "", "projects": [], "space": ""}
    (_, connected), (again, _), (_, removed) = apply(connection), apply(connection), apply(None)

    assert connected["mcp_servers"].pop("alembic")["args"][-1] == "mcp"
    assert connected == tomllib.loads(text)
    assert again == 0
    assert removed == tomllib.loads(text)


def test_settings_that_cannot_be_read_are_left_alone(laptop):
    write_files(laptop.home.parent, {".claude.json": "{broken"})

    done = laptop.run("connect", "claude", "--write")

    assert done.returncode == 1
    assert "nothing was changed" in done.stderr
    assert not (laptop.home.parent / ".claude").exists()


def test_only_chosen_projects_are_captured_and_what_missed_the_server_goes_later(
    installation, laptop, tmp_path
):
    server = installation.serve("--no-worker")
    laptop.env["ALEMBIC_TOKEN"] = server.api().headers["Authorization"].split()[1]
    space = laptop("connect", "claude", "--server", server.url, "--capture", "garden", "--write")["space"]
    files = {
        "a": claude_lines("First", session="a"),
        "b": claude_lines("Mine", session="b", cwd="/srv/diary"),
    }
    folder = write_files(tmp_path / "h", {f"{name}.jsonl": lines for name, lines in files.items()})

    def stop(name):
        return laptop.run(
            "hook", "--server", server.url, stdin=event("Stop", transcript_path=str(folder / f"{name}.jsonl"))
        )

    token, laptop.env["ALEMBIC_TOKEN"] = laptop.env["ALEMBIC_TOKEN"], "alb_wrong"
    assert stop("a").stdout == ""
    wait_for(
        lambda: (
            (laptop.home / "hook.log").exists() and "not captured" in (laptop.home / "hook.log").read_text()
        )
    )
    laptop.env["ALEMBIC_TOKEN"] = token
    stop("b")

    wait_for(lambda: not any(laptop.home.glob("to-capture/*/*")))
    assert installation.execute("SELECT text FROM memory_record") == [("First",)]
    assert installation.execute("SELECT agent FROM memory_record") == [(space,)]
    assert installation.execute("SELECT name FROM memory_space WHERE is_private") == [(space,)]


def test_local_capture_waits_for_a_space_once_there_are_several_people(installation, tmp_path):
    assert installation("connect", "claude", "--capture", "garden", "--write")["space"] == "team"
    for name in ("ada", "bob"):
        installation("user", "add", name, "--role", "member")
    folder = write_files(tmp_path / "h", {"a.jsonl": claude_lines("First")})
    log = installation.home / "hook.log"

    installation.run("hook", stdin=event("Stop", transcript_path=str(folder / "a.jsonl")))

    wait_for(lambda: log.exists() and "--space" in log.read_text())
    assert installation("session", "list") == []
    assert any(installation.home.glob("to-capture/*/*"))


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
    proposing = post("tools/list").json()["result"]["tools"][-1]
    assert proposing["name"] == "memory_propose"
    assert proposing["annotations"]["destructiveHint"] is False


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
    assert f"Left out: {400 - block.count('Fact ')} older" in block


def test_a_brief_has_the_projects_own_records_before_newer_ones_that_are_true_everywhere(ask):
    decide()
    for number in range(40):
        decide(f"Every team follows rule {number}.", project="")
    assert QUEUE in ask()


def test_each_agent_keeps_its_own_choice_and_a_name_must_match_whole(laptop, tmp_path):
    laptop("connect", "claude", "--capture", "garden", "--space", "mine", "--write")
    laptop("connect", "codex", "--capture", "shed", "--space", "team", "--write")
    for name in ("garden/diary", "shed", "garden"):
        lines = claude_lines(f"In {name}", session=name[-4:], cwd=f"/srv/{name}")
        path = write_files(tmp_path / name, {"s.jsonl": lines}) / "s.jsonl"
        laptop.run("hook", stdin=event("Stop", transcript_path=str(path)))

    wait_for(
        lambda: laptop.execute("SELECT 1 FROM memory_record") and not any(laptop.home.glob("to-capture/*/*"))
    )
    assert laptop.execute("SELECT agent, text FROM memory_record") == [("mine", "In garden")]


def test_the_data_folders_hook_serves_no_private_space_even_the_usual_one(cli, member):
    decide()
    cli("space", "close", "team", "--member", "mel")
    assert deliver(COMMAND_LINE, HookEvent(event="SessionStart", session="s", project="shop")) == ""
