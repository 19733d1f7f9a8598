"""`alembic distill run`, with a program on the PATH that stands for the person's agent."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.factories import claude_lines, write_files
from tests.support.installation import is_alive, wait_for

RUN = ("distill", "run", "--with", "claude")
PROGRAM = """#!{python} -SE
import json, os, re, sys, time
given, script = sys.stdin.read(), {script!r}
said = re.search("We chose plan .* for good", given)[0]
with open({log!r}, "a+") as log:
    print(json.dumps([said.split()[3], os.getpid(), os.listdir(), sorted(os.environ)]), file=log)
    log.seek(0)
    step = script.get(len(log.readlines()), "")
reply = {{"records": [{{"kind": "decision", "text": said, "quotes": [said]}}]}}
if step == "hang":
    time.sleep(60)
if sys.argv[1] == "exec":
    print("model: gpt-x", given, step and "ERROR: " + step, sep="\\n", file=sys.stderr)
    print(json.dumps(reply))
    sys.exit(bool(step))
if step.startswith("error:"):
    sys.exit(step)
result = {{"is_error": True, "result": step}} if step else {{"structured_output": reply}}
if step == "formless":
    result = {{"is_error": True, "subtype": "error_max_structured_output_retries"}}
print(json.dumps({{"structured_output": "Sure!"}} if step == "bad" else result))
"""


class Agent:
    def __init__(self, folder):
        self.folder, self.log = folder / "bin", folder / "log"
        self.will({})

    def will(self, script):
        """Have the calls with these numbers fail."""
        text = PROGRAM.format(python=sys.executable, script=script, log=str(self.log))
        for path in write_files(self.folder, {"claude": text, "codex": text}).iterdir():
            path.chmod(0o700)

    @property
    def calls(self):
        return list(map(json.loads, self.log.read_text().splitlines())) if self.log.exists() else []

    @property
    def plans(self):
        return "".join(call[0] for call in self.calls)


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ALEMBIC_HOME", str(tmp_path / "home"))
    return Agent(tmp_path)


def load(run, folder, names="abc"):
    files = {
        f"{one}.jsonl": claude_lines(f"We chose plan {one} for good.", "Error: rate limit.", session=one)
        for one in names
    }
    run("import", write_files(folder / "h", files), "--write")


def test_it_says_what_it_will_send_stops_at_the_limit_and_resumes(cli, agent, tmp_path, monkeypatch):
    load(cli, tmp_path)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert cli(*RUN, "--limit", 0) == {"requests": 0, "kept": 0, "dropped": 0, "left": 3}

    first = cli.run(*RUN, "--limit", 2, "--json")

    assert first.err.startswith("team has 3 sessions to distil: 3 requests, about ")
    assert "Request 2 of 2: kept 1, dropped 0." in first.err
    assert first.json == {"requests": 2, "kept": 2, "dropped": 0, "left": 1}
    assert cli("distill", "run", "--with", "codex") == {"requests": 1, "kept": 1, "dropped": 0, "left": 0}
    assert cli(*RUN)["requests"] == 0
    assert sorted(agent.plans) == list("abc")
    assert not any(files or "ANTHROPIC_API_KEY" in names for _, _, files, names in agent.calls)
    assert len(cli("review", "list", "--model", "gpt-x")) == 1


@pytest.mark.parametrize(
    ("program", "complaint", "advice"),
    [
        ("claude", "You've hit your limit · resets 3pm", "used up"),
        ("claude", "Not logged in · Please run /login", "`claude /login`"),
        ("claude", "error: unknown option '--safe-mode'", "Update it"),
        ("codex", "You've hit your usage limit.", "used up"),
        ("codex", "unexpected status 401 Unauthorized", "`codex login`"),
    ],
)
def test_an_obstacle_is_named_and_its_request_is_sent_in_the_next_run(
    cli, agent, tmp_path, program, complaint, advice
):
    load(cli, tmp_path)
    agent.will({2: complaint})

    stopped = cli.run("distill", "run", "--with", program, "--json")

    assert (stopped.status, stopped.json) == (1, {"requests": 1, "kept": 1, "dropped": 0, "left": 2})
    assert advice in stopped.err.splitlines()[-1]
    assert cli(*RUN) == {"requests": 2, "kept": 2, "dropped": 0, "left": 0}
    assert agent.plans[1] == agent.plans[3]


def test_a_missing_agent_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no `claude` is on the PATH" in cli.refusal(*RUN)


@pytest.mark.parametrize(("program", "step"), [("claude", "bad"), ("claude", "hang"), ("codex", "It broke.")])
def test_one_unusable_reply_is_left_for_the_next_run(cli, agent, tmp_path, program, step):
    load(cli, tmp_path)
    agent.will({1: step})

    assert cli("distill", "run", "--with", program, "--timeout", 2) == {
        "requests": 3,
        "kept": 2,
        "dropped": 0,
        "left": 1,
    }
    assert not is_alive(agent.calls[0][1])
    assert cli(*RUN) == {"requests": 1, "kept": 1, "dropped": 0, "left": 0}


def test_three_unusable_replies_in_a_row_stop_it(cli, agent, tmp_path):
    load(cli, tmp_path, "abcde")
    agent.will(dict.fromkeys(range(9), "bad") | {3: "formless"})

    stopped = cli.run(*RUN, "--json")

    assert (stopped.status, stopped.json["left"], len(agent.calls)) == (1, 5, 3)
    assert "model did not keep to the form of a reply" in stopped.err


def test_requests_that_always_fail_hold_up_no_others(cli, agent, tmp_path):
    load(cli, tmp_path, "abcde")
    record = {"fact": "We chose plan z for good."}
    cli("memory", "semantic", "add", "--space", "team", "--record", record)
    agent.will(dict.fromkeys((1, 2, 3), "bad"))
    assert cli.run(*RUN).status == 1
    failed = agent.plans

    cli.run(*RUN)

    assert sorted(agent.plans[:5]) == list("abcde")
    assert agent.plans[5] == "z"
    assert sorted(agent.plans[6:]) == sorted(failed)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_two_runs_share_what_an_ended_one_left_in_the_persons_own_space(
    installation, agent, tmp_path, ending
):
    installation("user", "add", "bo", "--role", "member")
    token = installation("token", "create", "bo", "--scope", "laptop")["token"]
    server = ("--server", installation.serve("--no-worker").url, "--json")
    environment, client = os.environ | {"ALEMBIC_TOKEN": token}, (sys.executable, "-m", "alembic_client")

    def run(*arguments):
        done = subprocess.run(
            [*client, *arguments, *server], env=environment, capture_output=True, check=True
        )
        return json.loads(done.stdout)

    load(run, tmp_path, "abcdef")
    agent.will({2: "hang"})
    # A shell's background job ignores an interrupt, and so do its children.
    interruptible = ("env", "--default-signal=INT")
    with subprocess.Popen(
        [*interruptible, *client, *RUN, *server], env=environment, stdout=subprocess.PIPE
    ) as first:
        wait_for(lambda: len(agent.calls) == 2)
        first.send_signal(ending)
        printed = first.stdout.read()
    if ending == signal.SIGKILL:
        os.kill(agent.calls[1][1], ending)
    else:
        assert json.loads(printed) == {"requests": 1, "kept": 1, "dropped": 0, "left": 5}
        assert not is_alive(agent.calls[1][1])

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: run(*RUN), range(2)))

    assert sum(one["kept"] for one in results) == 5
    assert sorted(agent.plans) == sorted(f"abcdef{agent.plans[1]}")
