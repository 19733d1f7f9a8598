"""Employees at work in a whole installation, with a real worker and the makers' own MCP servers."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.environment import CODING_AGENTS
from tests.support.factories import ROOT, employee_file, hire, write_files
from tests.support.installation import children_of, wait_for
from tests.support.provider import Reply


def test_the_manuals_monday_job_runs_from_start_to_end(installation, provider, team_chat, tmp_path):
    shop = write_files(tmp_path / "shop", {"a.py": "price = 1.5"})
    for words in (["init"], ["add", "."], ["commit", "-m", "Store prices as floats"]):
        subprocess.run(
            ["git", "-c", "user.name=A", "-c", "user.email=a@b.test", *words],
            cwd=shop,
            check=True,
            capture_output=True,
        )
    file = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/connectors.md").read_text(), re.DOTALL)[1]
    git = [Path(sys.executable).with_name("mcp-server-git"), "--repository", shop]
    assert installation.run("connector", "add", "git", "--allow", "git_log", "--", *git).returncode == 0
    installation("webhook", "add", "team-chat", team_chat.url)
    installation(
        "memory", "decision", "add", "--agent", "team", "--record", {"decision": "Prices are whole cents."}
    )
    installation("employee", "import", write_files(tmp_path / "e", {"r.yaml": file}), "--write")
    calls = [("git__git_log", {"repo_path": str(shop)}), ("memory_search", {"query": "prices"})]
    provider.will(Reply("", tools=calls), "One commit goes against whole cents.")
    installation.execute("UPDATE employees_schedule SET next_at = '2020-01-06 09:00:00'")

    api = installation.serve().api()

    assert wait_for(lambda: team_chat.posts)[0].endswith("One commit goes against whole cents.")
    commits, decisions = (str(one) for one in provider.requests[1]["messages"][-1]["content"])
    assert "Store prices as floats" in commits
    assert "whole cents" in decisions
    assert provider.refused == []
    [run] = api.get("/schedules/1/runs").json()["items"]
    assert len(api.get(f"/conversations/{run['conversation']}/turns").json()["items"][0]["tools"]) == 2


def test_a_wait_survives_a_restart_and_a_call_is_not_repeated_after_a_kill(
    installation, provider, desk, tmp_path
):
    desk.add(installation.run)
    installation(
        "employee",
        "import",
        write_files(tmp_path / "e", {"a.json": employee_file(connectors=["desk"])}),
        "--write",
    )
    provider.will(Reply("", tools=[("desk__hang", {})]), "It may have happened.")
    turn = installation("chat", "ana", "--message", "Go", "--online")
    server = installation.serve()
    api = server.api()

    api.post(f"/approvals/{turn['waiting']}/allow")
    wait_for(lambda: desk.calls)
    for process in [server.worker, *children_of(server.worker)]:
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)
    installation.execute("UPDATE jobs_job SET lease_until = '2020-01-01 00:00:00' WHERE state = 'running'")

    result = wait_for(lambda: api.get(f"/jobs/{turn['job']}").json()["result"])
    assert "was not repeated" in result["tools"][0]["result"]
    assert desk.calls == ["hang"]


def test_a_connector_over_http_gets_its_header(installation, cli, api_as, provider):
    server = installation.serve("--demo", "--no-worker")
    header, admin = server.api().headers["Authorization"], api_as("admin")
    body = {"name": "other", "url": f"{server.url}/mcp", "allow": ["memory_search"]}
    assert admin.send("POST", "/connectors", body).status_code == 409
    added = admin.send("POST", "/connectors", body | {"headers": {"Authorization": header}})
    hire(connectors=["other"])
    provider.will(
        Reply("", tools=[("other__memory_search", {"query": "Friday", "project": "example.invalid/harbour"})])
    )

    assert "Friday" in cli("chat", "ana", "--message", "Go", "--online")["tools"][0]["result"]
    assert header.split()[1] not in added.text


@pytest.mark.agents
def test_the_makers_filesystem_and_everything_servers(cli, provider, tmp_path):
    programs, note = Path(CODING_AGENTS).parent, tmp_path / "note.txt"
    cli.run("connector", "add", "files", "--", programs / "mcp-server-filesystem", tmp_path)
    cli.run(
        "connector",
        "add",
        "all",
        "--allow=get-tiny-image",
        "--allow=echo",
        "--",
        programs / "mcp-server-everything",
    )
    hire(connectors=["files", "all"])
    calls = [
        ("all__echo", {"message": "Hi"}),
        ("all__get-tiny-image", {}),
        ("files__write_file", {"path": str(note), "content": "x"}),
    ]
    provider.will(Reply("", tools=calls))

    waiting = cli("chat", "ana", "--message", "Go", "--online")["waiting"]
    assert not note.exists()
    echo, image, _ = (one["result"] for one in cli("approval", "allow", waiting)["tools"])

    assert echo == "Echo: Hi"
    assert "[image left out" in image
    assert note.read_text() == "x"
    assert provider.refused == []
    assert [len(one["tools"]) for one in cli("connector", "list")] == [13, 14]
