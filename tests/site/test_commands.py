"""What the manual and the Connect page tell people to type, through the installed program."""

import html
import json
import re
import subprocess
from pathlib import Path

import httpx2
import pytest
import typer

from alembic_site.cli.app import assemble
from tests.environment import CODING_AGENTS
from tests.support.factories import ROOT, claude_lines, employee_file, write_files
from tests.support.installation import COMMAND

TREE = typer.main.get_command(assemble())
REFERENCE = re.findall(r"^## alembic (.+)", (ROOT / "docs/commands.md").read_text(encoding="utf-8"), re.M)
FACT = "Refunds are kept in the ledger service."


@pytest.mark.parametrize("word", sorted({*TREE.commands, *(name.split()[0] for name in REFERENCE)}))
def test_every_documented_command_exists_in_a_fresh_process(word):
    """A process loads only the module of its first word, so each first word gets a process."""
    done = subprocess.run([COMMAND, word, "--help"], capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr
    offered = set(re.findall(r"^  ([a-z-]+)", done.stdout.partition("\nCommands:\n")[2], re.M))
    documented = {name.split()[1] for name in REFERENCE if name.startswith(f"{word} ")}
    assert offered >= documented | set(getattr(TREE.commands[word], "commands", ()))


def find_unknown(line):
    """Return the words of a command line that name no command or flag."""
    command, words = TREE, re.sub(r"'[^']*'", "TEXT", line).partition(" -- ")[0].split()
    while hasattr(command, "commands") and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        if words[0] not in command.commands:
            return [words[0]]
        command = command.commands[words.pop(0)]
    if hasattr(command, "commands") and words and not words[0].startswith("-"):
        return []  # A placeholder, such as STORE.
    known = {"--help", *(flag for one in command.params for flag in (*one.opts, *one.secondary_opts))}
    return [flag for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(words)) if flag not in known]


def test_every_command_line_in_the_manual_and_on_a_page_has_real_commands_and_flags():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("templates/**/*.html")]
    lines = [
        (page.name, line)
        for page in pages
        for line in re.findall(
            r"(?:^|[`>(]|\| )alembic ((?:(?! \| |&&)[^`<#)\n])+)", page.read_text(encoding="utf-8"), re.M
        )
    ]

    assert len(lines) > 200
    assert [(page, line) for page, line in lines if find_unknown(line)] == []
    assert find_unknown("employee memories ID") == ["memories"]
    assert find_unknown("employee memory ID --into FILE") == ["--into"]


@pytest.fixture
def paste(installation, tmp_path):
    """Runs the lines of a member's Connect page that call some programs, on a laptop with one session."""
    server = installation.serve("--no-worker")
    api = server.api()
    api.put("/employees/ana", json=employee_file(stores=["semantic"], agents=["team"]))
    api.post("/memory/semantic", json={"agent": "team", "record": {"fact": FACT}})
    link = api.post("/users", json={"name": "mel", "role": "member"}).json()["link"]
    browser = httpx2.Client(base_url=server.url, follow_redirects=True)

    def submit(address, **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(address).text)[1]
        return browser.post(address, data={"csrfmiddlewaretoken": token, **fields}).text

    submit(link, password="a long enough phrase", repeat="a long enough phrase")
    home, repository = tmp_path / "laptop", tmp_path / "laptop" / "shop"
    write_files(home, {".claude/projects/p/a.jsonl": claude_lines("We left Redis.", cwd=str(repository))})
    subprocess.run(["git", "init", "-q", repository], check=True)
    folders = [Path(program).parent for program in (COMMAND, CODING_AGENTS) if program]
    environment = {name: value for name, value in installation.env.items() if not name.startswith("ALEMBIC_")}
    environment |= {
        "HOME": str(home),
        "PATH": ":".join([*map(str, folders), environment["PATH"]]),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def run(scope, program, then=""):
        page = submit("/connect/", scope=scope)
        blocks = [html.unescape(block) for block in re.findall(r"<pre[^>]*>(.*?)</pre>", page, re.S)]
        assert all(re.search(r"\b(alembic|claude|codex|uv) [a-z]", block) for block in blocks)
        chosen = [block for block in blocks if re.search(rf"^(\w+=\S+ )?({program}) ", block, re.M)]
        done = subprocess.run(
            ["/bin/sh", "-ec", "\n".join([*chosen, then])],
            env=environment,
            cwd=repository,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_alembics_lines_on_the_connect_page_work_as_pasted(paste, tmp_path):
    printed = paste("laptop", "alembic")

    home = tmp_path / "laptop"
    assert "SessionStart" in json.loads((home / ".claude/settings.json").read_text())["hooks"]
    assert "SessionStart" in json.loads((home / ".codex/hooks.json").read_text())["hooks"]
    assert "We left Redis." in printed
    assert FACT in (home / "shop/AGENTS.md").read_text()


@pytest.mark.agents
def test_the_coding_agents_lines_on_the_connect_page_work_as_pasted(paste):
    printed = paste("agent", "claude|codex", then="claude mcp list; codex mcp get alembic")

    assert re.search(r"^alembic: .*/mcp .*Connected", printed, re.M)
    assert "bearer_token_env_var: ALEMBIC_AGENT_TOKEN" in printed
