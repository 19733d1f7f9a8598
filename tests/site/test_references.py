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


def test_the_readmes_walk_through_runs(installation, provider, tmp_path):
    script = re.search(
        r"## From history to a paid turn\n\n```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S
    )[1]
    said = "We left Redis because it lost jobs."
    write_files(tmp_path, {".claude/projects/p/a.jsonl": claude_lines(said, "Noted.")})
    provider.will(
        "It lost jobs.",
        Reply(f'{{"records": [{{"kind": "decision", "text": "{said}", "quote": "{said}"}}]}}'),
    )
    env = installation.env | {
        "HOME": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}:{installation.env['PATH']}",
    }

    done = subprocess.run(
        [shutil.which("sh"), "-ec", script],
        env=env,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )

    assert (done.returncode, "It lost jobs." in done.stdout, f"> {said}\n" in done.stdout) == (
        0,
        True,
        True,
    ), done.stderr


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
