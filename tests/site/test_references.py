import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from alembic_site.references import DOCS, find_removed, generate
from tests.support.factories import ROOT, claude_lines, write_files
from tests.support.provider import Reply


@pytest.mark.parametrize("name", ["openapi.json", "commands.md"])
def test_a_reference_is_current_and_nothing_public_has_gone(name):
    text = generate()[name]

    assert find_removed(name, text) == []
    assert text == (DOCS / name).read_text(encoding="utf-8"), "Run `make references`."


@pytest.mark.parametrize(
    ("name", "old", "gone"),
    [
        ("openapi.json", '"request_id"', "post /api/v1/employees/{id}/dry-run responses.request_id"),
        ("openapi.json", '"/api/v1/memory/search"', "get /api/v1/memory/search query:q"),
        ("commands.md", "- `--distill`", "alembic import --distill"),
    ],
)
def test_a_removal_is_noticed(name, old, gone):
    assert gone in find_removed(name, generate()[name].replace(old, '"other"'))


def follow(installation, folder, page, heading=""):
    """Runs the shell blocks of a page, or of one section, as a person who pastes them would."""
    text = (ROOT / page).read_text()
    text = text.partition(f"## {heading}\n")[2].partition("\n## ")[0] if heading else text
    env = installation.env | {
        "HOME": str(folder),
        "PATH": f"{Path(sys.executable).parent}:{installation.env['PATH']}",
    }
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.S))
    done = subprocess.run(
        [shutil.which("sh"), "-ec", script],
        env=env,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorial_runs(installation, provider, tmp_path):
    printed = follow(installation, tmp_path, "docs/tutorial.md", "From a session to a teammate's agent")

    given = json.loads(re.search(r"^.*hookSpecificOutput.*$", printed, re.M)[0])["hookSpecificOutput"][
        "additionalContext"
    ]
    assert "The order queue runs on Postgres" in given
    assert "Orders went missing" in given
    assert "quotes a person and the assistant" in given
    assert "every night" not in given
    assert "  - Why: Orders went missing" in printed
    assert provider.requests == []


def test_the_readmes_import_runs(installation, tmp_path):
    write_files(tmp_path, {".claude/projects/p/a.jsonl": claude_lines("We left Redis.", "Noted.")})

    follow(installation, tmp_path, "README.md", "From your history")

    assert "UserPromptSubmit" in json.loads((tmp_path / ".claude/settings.json").read_text())["hooks"]
    assert (tmp_path / ".claude/skills/alembic-distill/SKILL.md").exists()
    assert "We left Redis." in str(installation("distill", "next", "--space", "team"))


def test_the_readmes_walk_through_runs(installation, provider, tmp_path):
    said = "We left Redis because it lost jobs."
    write_files(tmp_path, {".claude/projects/p/a.jsonl": claude_lines(said, "Noted.")})
    provider.will(
        "It lost jobs.",
        Reply(f'{{"records": [{{"kind": "decision", "text": "{said}", "quote": "{said}"}}]}}'),
    )

    printed = follow(installation, tmp_path, "README.md", "From history to a paid turn")

    assert "It lost jobs." in printed
    assert f"> Person: {said}\n" in printed


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ], (page.name, anchor)
