"""`alembic check`, over real repositories and diffs."""

import json
import subprocess

import pytest

from alembic_client.cli.output import CI_VARIABLES
from tests.client.test_copy import SHOP, connected, local  # noqa: F401 (fixtures)
from tests.spaces.test_projects import git, repository
from tests.support.factories import remember
from tests.support.installation import COMMAND

BAD = "import requests\n"
DIFF = "--- a/app.py\n+++ b/app.py\n@@ -7,2 +7,3 @@\n one\n+import requests\n two\n"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.setenv("ALEMBIC_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(repository(tmp_path / "shop", f"https://{SHOP}.git"))
    when = {"code": ["import requests"], "commands": ["git push --force*"]}
    remember("We use httpx, 100%.\n::warning::No", "decision", "team", id="httpx", project=SHOP, when=when)
    remember("No pandas.", "decision", "team", project="github.com/acme/other", when={"code": ["pandas"]})
    return tmp_path / "shop"


def places(cli, *flags, stdin=b""):
    result = cli.run("check", *flags, "--json", stdin=stdin)
    found = [(one["path"], one["line"]) for one in result.json["findings"]]
    assert result.status == (1 if found else 0)
    return found


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "More")


def test_what_is_staged_comes_before_the_working_tree(cli, shop):
    (shop / "a.py").write_text("one\n")
    commit(shop)
    assert places(cli) == []
    (shop / "a.py").write_text(f"one\n# {BAD}import pandas\n{BAD}")
    (shop / "new.py").write_text(BAD)

    assert places(cli) == [("a.py", 4), ("new.py", 1)]
    git(shop, "add", "new.py")
    assert places(cli) == [("new.py", 1)]


def test_a_branch_is_checked_whatever_its_files_are_like(cli, shop, monkeypatch):
    kept = "".join(f"line_{number} = 1\n" for number in range(30))
    for name, text in {"old.py": kept, "gone.py": BAD + "x\n" * 9, "same.py": f"a\n{BAD}"}.items():
        (shop / name).write_text(text)
    commit(shop)
    git(shop, "tag", "start")
    (shop / "plan b").mkdir()
    (shop / "old.py").unlink()
    (shop / "gone.py").unlink()
    (shop / "same.py").rename(shop / "moved.py")
    (shop / "plan b/ação.py").write_text(kept + BAD.strip())
    (shop / "plan b/crlf.py").write_bytes(b"caf\xe9 = '\r\x0c'\r\nimport requests\r\n")
    (shop / "picture.png").write_bytes(b"\0" + BAD.encode())
    (shop / "ship.sh").write_text("echo 'git push --force'\ngit push \\\n  --force\n")
    commit(shop)
    monkeypatch.chdir(shop / "plan b")

    assert places(cli, "--base", "start") == [("plan b/ação.py", 31), ("plan b/crlf.py", 2), ("ship.sh", 2)]
    assert "shallow" in cli.refusal("check", "--base", "nothing")


def test_nothing_that_the_repository_configures_is_run(cli, shop, tmp_path):
    (shop / "a.py").write_text("one\n")
    (shop / ".gitattributes").write_text("*.py diff=own filter=own\n")
    commit(shop)
    for name in ("diff.external", "diff.own.textconv", "filter.own.clean", "core.fsmonitor"):
        git(shop, "config", name, f"touch {tmp_path / 'ran'}; cat")
    git(shop, "config", "filter.own.required", "true")
    (shop / "a.py").write_text(BAD)

    assert places(cli) == [("a.py", 1)]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "data", [DIFF.encode(), DIFF.replace("\n", "\r\n").encode("utf-16"), DIFF.replace("\n", " \r").encode()]
)
def test_a_diff_gives_the_line_in_the_new_file(cli, shop, data):
    assert places(cli, "--diff", "-", stdin=data) == [("app.py", 8)]


def test_what_is_no_whole_diff_does_not_pass(cli, shop):
    assert "no unified diff" in cli.refusal("check", "--diff", "-", stdin=BAD.encode())
    assert "damaged" in cli.refusal("check", "--diff", "-", stdin=DIFF.removesuffix(" two\n").encode())
    assert cli.run("check", "--diff", "-", "--base", "main").status == 2


def test_an_annotation_keeps_a_record_as_text(cli, shop, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    (shop / "a,b.py").write_text(BAD)

    [line] = cli.run("check").out.splitlines()

    assert line.startswith("::error file=a%2Cb.py,line=1,title=Goes against httpx::We use httpx, 100%25.")
    assert line in cli.run("check", "--json").err


@pytest.mark.sql
def test_a_token_is_enough_and_a_fresh_copy_serves_while_the_server_is_down(connected):  # noqa: F811
    (connected.folder / "merge.sh").write_text("gh pr merge 7 --squash\n")

    def check(home):
        command = [COMMAND, "check", "--json", *connected.flags]
        env = connected.env | {"ALEMBIC_HOME": str(connected.folder.with_name(home))}
        return subprocess.run(command, cwd=connected.folder, env=env, capture_output=True, check=False)

    first = check("ci")
    connected.server.stop()
    second, without_copy = check("ci"), check("another")

    assert [one["id"] for one in json.loads(first.stdout)["findings"]] == ["merge"]
    assert second.stdout == first.stdout
    assert b"this machine's copy" in second.stderr
    assert without_copy.returncode == 1
    assert without_copy.stdout == b""


@pytest.mark.sql
def test_a_jobs_log_gets_only_a_link_to_a_private_record(connected):  # noqa: F811
    record = {
        "decision": "Quokka is leaving.",
        "id": "quokka",
        "project": SHOP,
        "when": {"code": [BAD.strip()]},
    }
    connected.store("space", "create", "quokkas", "--private", "--member", "mel")
    connected.store("memory", "decision", "add", "--space", "quokkas", "--record", record)
    (connected.folder / "a.py").write_text(BAD)
    (connected.folder / "merge.sh").write_text("gh pr merge 7 --squash\n")

    def log(*words, **variables):
        env = connected.env | dict.fromkeys(CI_VARIABLES, "") | variables
        command = [COMMAND, *words, *connected.flags]
        done = subprocess.run(command, cwd=connected.folder, env=env, capture_output=True, check=False)
        return (done.stdout + done.stderr).decode()

    assert "Quokka is leaving" in log("check")
    for shown in (log("check", CI="true"), log("check", "--json", GITHUB_ACTIONS="true")):
        assert "quokka" not in shown.lower()
        assert "Goes against a private record" in shown
        assert "Goes against merge" in shown
    commit(connected.folder)
    git(connected.folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert "quokka" in log("verify", "--json")
    assert [one["id"] for one in json.loads(log("verify", "--json", CI="true"))["records"]] == ["merge"]
