"""`alembic verify` over real repositories, and what people and agents then see."""

import json
import os
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from memory.models import Grounding, GroundingEvent
from tests.client.test_copy import SHOP, connected, local  # noqa: F401 (fixtures)
from tests.distillation.test_claims import submit
from tests.spaces.test_projects import git
from tests.support.factories import claude_lines, hire, remember, write_files
from tests.support.pages import button

pytestmark = pytest.mark.sql
THEN = datetime.now(UTC) - timedelta(days=100)
RETRY = "def retry_payment(order):\n    return send(order, attempts=3)\n"
OTHER = "\n\ndef list_orders():\n    return []\n"
RULE = "`retry_payment` makes three attempts."


class Shop:
    """A clone, whose commits are dated in days after the records."""

    def __init__(self, folder, cli):
        self.folder, self.cli = folder, cli
        git(folder, "init", "-b", "main")
        git(folder, "remote", "add", "origin", f"https://{SHOP}.git")

    def commit(self, day, files, message="Work on the shop", push=True):
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        git(self.folder, "add", "-A")
        at = (THEN + timedelta(days=day)).isoformat()
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", message],
            cwd=self.folder,
            env=os.environ | {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at},
            check=True,
        )
        if push:
            git(self.folder, "update-ref", "refs/remotes/origin/main", "HEAD")
        return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=self.folder, text=True).strip()

    def verify(self, ident="rule"):
        return next(one for one in self.cli("verify", "--write")["records"] if one["id"] == ident)

    def state(self, ident="rule"):
        return self.verify(ident)["state"]


@pytest.fixture
def shop(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("ALEMBIC_HOME", str(tmp_path / "home"))
    shop = Shop(tmp_path / "clone", cli)
    shop.commit(-10, {"pay.py": RETRY + OTHER, "deploy/fly.toml": "region = 'ams'\nsize = 1\n"})
    monkeypatch.chdir(shop.folder)
    return shop


def decide(text=RULE, ident="rule", space="team", **fields):
    return remember(text, "decision", space, id=ident, project=SHOP, at=THEN.isoformat(), **fields)


def ask(api, event, **given):
    body = {"event": event, "session": "s", "project": SHOP, "is_trial": True, **given}
    return api.send("POST", "/hooks", body).json()


@pytest.mark.parametrize(
    ("files", "state"),
    [
        ({"pay.py": RETRY + OTHER.replace("[]", "load()")}, "unchanged"),
        ({"pay.py": RETRY.replace("    return", "    # As agreed.\n\n    return") + OTHER}, "unchanged"),
        ({"pay.py": None, "billing/payments.py": RETRY + OTHER}, "unchanged"),
        ({"pay.py": OTHER, "retries.py": RETRY}, "unchanged"),
        ({"pay.py": RETRY.replace("3", "5") + OTHER}, "changed"),
        ({"pay.py": OTHER, "README.md": "We removed retry_payment."}, "gone"),
        ({"pay.py": None}, "gone"),
    ],
)
def test_a_function_is_compared_by_itself_wherever_it_has_moved(shop, files, state):
    decide()
    assert shop.state() == "unchanged"
    cause = shop.commit(5, files)
    shop.commit(6, {"other.txt": "Later work."})

    found = shop.verify()

    assert found["state"] == state
    assert found["cause"] == ("" if state == "unchanged" else cause)


def test_a_named_file_is_followed_and_a_record_with_no_names_is_unanchored(shop):
    decide("The region is set in fly.toml.")
    decide("We ship on Mondays, from GitHub.", "habit")
    shop.commit(1, {"deploy/fly.toml": None, "ops/fly.toml": "region = 'ams'\nsize = 1\n"})
    assert shop.state() == "unchanged"
    assert shop.state("habit") == "unanchored"

    shop.commit(2, {"ops/fly.toml": None})

    assert shop.state() == "gone"


def test_only_the_remotes_branch_counts_and_nothing_is_stored_unasked(shop, cli):
    decide()
    shop.commit(1, {"pay.py": OTHER}, push=False)
    (shop.folder / "pay.py").unlink()

    assert [one["state"] for one in cli("verify")["records"]] == ["unchanged"]
    assert not Grounding.objects.exists()


def test_nothing_that_the_repository_configures_is_run(shop, tmp_path):
    decide()
    shop.commit(1, {"pay.py": RETRY.replace("3", "4"), ".gitattributes": "*.py diff=own filter=own\n"})
    for name in ("diff.external", "diff.own.textconv", "filter.own.smudge", "core.fsmonitor", "core.pager"):
        git(shop.folder, "config", name, f"touch {tmp_path / 'ran'}; cat")

    assert shop.state() == "changed"
    assert not (tmp_path / "ran").exists()


def test_an_outdated_or_shallow_clone_cannot_tell_and_overrides_nothing(shop, tmp_path, monkeypatch):
    decide()
    older = shop.commit(1, {"a.txt": "a"})
    shop.commit(2, {"pay.py": RETRY.replace("3", "4")})
    assert shop.state() == "changed"
    git(tmp_path, "clone", "--depth=1", shop.folder.as_uri(), "shallow")
    git(tmp_path / "shallow", "remote", "set-url", "origin", f"https://{SHOP}.git")
    git(shop.folder, "update-ref", "refs/remotes/origin/main", older)
    decide(f"Again: {RULE}", "new")

    assert "git fetch" in shop.verify()["reason"]
    monkeypatch.chdir(tmp_path / "shallow")
    assert "--unshallow" in shop.verify("new")["reason"]
    assert Grounding.objects.get(record__ident="rule").state == "changed"


def test_what_is_gone_leaves_the_brief_and_stops_nothing_until_it_is_said_to_hold(shop, api, member, cli):
    record = decide(when={"commands": ["make retry"], "asks": ["change the payment attempts"]})
    call = {"tool": "Bash", "input": {"command": "make retry"}}
    cause = shop.commit(1, {"pay.py": OTHER})
    assert "stop" in ask(api, "PreToolUse", **call)

    assert shop.state() == "gone"

    assert RULE not in ask(api, "SessionStart")["context"]
    assert RULE not in cli("agents-md", "--project", SHOP)["block"]
    assert not ask(api, "PreToolUse", **call).get("stop")
    assert "its code is gone" in ask(api, "UserPromptSubmit", prompt="change the payment attempts")["context"]
    [moved] = cli("anchor", "moved")
    assert moved["status"] == "active"
    assert moved["code"]["cause"] == cause
    assert "What it rests on is gone" in member.get(record.get_absolute_url()).text
    page = member.get("/review/moved/")
    assert f"https://{SHOP}/commit/{cause}" in page.text

    assert button(page, "It still holds A").press().redirect_chain == [("/review/moved/", 302)]

    assert shop.state() != "gone"
    assert RULE in ask(api, "SessionStart")["context"]
    assert api.send("GET", "/review/moved").json()["items"] == []


def test_what_has_changed_says_so_everywhere_and_is_asked_about_once_for_each_change(shop, api, member, cli):
    decide()
    hire("ana", ["decision"], ["team"])
    shop.commit(1, {"pay.py": RETRY.replace("3", "4") + OTHER})
    assert shop.state() == "changed"
    label = "its code has changed"
    assert label in ask(api, "SessionStart")["context"]
    assert label in json.dumps(cli("employee", "run", "ana", "--goal", "How many attempts at a payment?"))
    assert label in api.send("POST", "/tools/memory_search", {"input": {"query": "attempts"}}).json()["text"]

    cli("anchor", "holds", "rule", "--space", "team")
    shop.commit(2, {"pay.py": RETRY.replace("3", "4")})
    assert shop.state() == "unchanged"
    shop.commit(3, {"pay.py": RETRY.replace("3", "9")})
    assert shop.state() == "changed"
    stale = button(member.get("/review/moved/"), "It still holds A")
    shop.commit(4, {"pay.py": None})
    assert shop.state() == "gone"

    assert "More has changed" in stale.press().text
    button(member.get("/review/moved/"), "Retract it").press()
    assert cli("memory", "show", "rule", "--space", "team")["status"] == "retracted"


def test_a_person_chooses_anchors_and_an_erasure_takes_them(shop, member, cli):
    record = decide("We run in Amsterdam.")
    assert shop.state() == "unanchored"

    button(member.get(record.get_absolute_url()), "Save anchors").press(anchors="deploy/fly.toml\r\n\r\n")
    shop.commit(1, {"deploy/fly.toml": "region = 'fra'\nsize = 1\n"})

    assert shop.state() == "changed"
    assert cli("anchor", "show", "rule", "--space", "team")["anchors"] == [
        {"kind": "path", "value": "deploy/fly.toml"}
    ]
    cli("memory", "erase", "rule", "--space", "team", "--reason", "Private.")
    assert not Grounding.objects.exists()
    assert not GroundingEvent.objects.exists()


def test_what_people_said_of_anchors_comes_back_from_the_logs(shop, cli, tmp_path, installation):
    decide()
    cli("anchor", "set", "rule", "--space", "team", "--to", "retry_payment")
    confirmed = shop.commit(1, {"pay.py": RETRY.replace("3", "4")})
    shop.verify()
    cli("anchor", "holds", "rule", "--space", "team")
    shop.commit(2, {"pay.py": None})
    assert shop.state() == "gone"

    cli("memory", "export", tmp_path / "logs")
    installation("memory", "import", tmp_path / "logs", "--write")

    restored = installation("memory", "show", "rule", "--space", "team")
    assert restored["anchors"] == {"chosen": ["retry_payment"], "confirmed": confirmed}


def distil_on_branch(cli, shop, tmp_path, at=THEN):
    """Import a session on the branch `retries`, distil a claim from it, and return the claim's id."""
    said = "Have back_off double the wait between attempts."
    lines = claude_lines(said, "I will.", start=at, cwd=str(shop.folder), gitBranch="retries")
    cli("import", write_files(tmp_path / "history", {"s1.jsonl": lines}), "--write", "--space", "team")
    submit(cli, {"kind": "decision", "text": "back_off doubles the wait.", "quotes": [said]})
    return cli("review", "list")[0]["id"]


BACK_OFF = {"wait.py": "def back_off(wait):\n    return wait * 2\n"}


@pytest.mark.parametrize(
    ("message", "state"),
    [(None, "unmerged"), ("Back off between attempts (#7)", "unchanged"), ("#7", "unchanged")],
)
def test_a_branch_counts_once_it_is_squashed(shop, cli, member, tmp_path, message, state):
    claim = distil_on_branch(cli, shop, tmp_path)
    git(shop.folder, "switch", "-c", "retries")
    shop.commit(0.01, BACK_OFF, "Back off between attempts", push=False)
    git(shop.folder, "switch", "main")
    shop.commit(3, {"a.txt": "Other work."})
    if message:
        shop.commit(4, BACK_OFF, message)

    assert shop.state(claim) == state
    assert ("Its code was never merged" in member.get("/review/").text) is (state == "unmerged")


@pytest.mark.parametrize(("later", "is_unmerged"), [({"a.txt": "Other work."}, True), (BACK_OFF, False)])
def test_a_deleted_branch_is_unmerged_if_its_files_never_changed(shop, cli, tmp_path, later, is_unmerged):
    shop.commit(0, {"wait.py": "def back_off(wait):\n    return wait\n"})
    said = "Have back_off double the wait between attempts."
    lines = claude_lines(
        said, "I will.", start=THEN + timedelta(days=5), cwd=str(shop.folder), gitBranch="gone"
    )
    edit = {"file_path": str(shop.folder / "wait.py"), "old_string": "wait", "new_string": "wait * 2"}
    lines[1]["message"]["content"].append({"type": "tool_use", "id": "t1", "name": "Edit", "input": edit})
    cli("import", write_files(tmp_path / "history", {"s1.jsonl": lines}), "--write", "--space", "team")
    submit(cli, {"kind": "decision", "text": "back_off doubles the wait.", "quotes": [said]})
    shop.commit(9, later, "#7")

    assert (shop.state(cli("review", "list")[0]["id"]) == "unmerged") is is_unmerged


def test_a_record_still_rests_on_the_edited_file_after_its_session_is_dropped(shop, cli, tmp_path):
    said = "Always make three attempts before giving up."
    lines = claude_lines(said, "I will.", start=THEN, cwd=str(shop.folder))
    edit = {"file_path": str(shop.folder / "pay.py"), "old_string": "2", "new_string": "3"}
    lines[1]["message"]["content"].append({"type": "tool_use", "id": "t1", "name": "Edit", "input": edit})
    cli("import", write_files(tmp_path / "history", {"s1.jsonl": lines}), "--write", "--space", "team")
    submit(cli, {"kind": "decision", "text": said, "quotes": [said]})
    claim = cli("review", "list")[0]["id"]
    cli("review", "approve", claim, "--space", "team")

    cli("space", "retention", "team", "--days", 30, "--write")

    assert [one["value"] for one in shop.verify(claim)["anchors"]] == ["pay.py"]


def test_progress_counts_a_claims_moved_code_once_it_is_approved(shop, cli, tmp_path):
    claim = distil_on_branch(cli, shop, tmp_path)
    git(shop.folder, "switch", "-c", "retries")
    shop.commit(0.01, BACK_OFF, "Back off between attempts", push=False)
    git(shop.folder, "switch", "main")
    assert shop.state(claim) == "unmerged"
    assert cli("progress")["weeks"][-1]["moved"] == 0

    cli("review", "approve", claim, "--space", "team")

    assert cli("progress")["weeks"][-1]["moved"] == 1


def test_a_young_branch_is_not_held_against_its_record(shop, cli, tmp_path):
    claim = distil_on_branch(cli, shop, tmp_path, at=THEN + timedelta(days=98))
    git(shop.folder, "switch", "-c", "retries")
    shop.commit(98.01, BACK_OFF, push=False)

    assert shop.state(claim) == "unanchored"


def test_a_connected_laptop_verifies_by_itself_after_a_fetch(connected, cli):  # noqa: F811
    shop = Shop(connected.folder.with_name("clone"), cli)
    shop.commit(-10, {"pay.py": RETRY})
    connected.add(RULE, id="rule", at=THEN.isoformat())
    shop.commit(1, {"pay.py": OTHER})

    connected.hook("SessionStart", cwd=str(shop.folder))

    deadline = time.monotonic() + 60
    while not (moved := connected.store("anchor", "moved")) and time.monotonic() < deadline:
        time.sleep(0.5)
    assert [one["code"]["state"] for one in moved] == ["gone"]
    assert RULE not in connected.context("SessionStart", session="next", cwd=str(shop.folder))


def test_a_clone_without_the_branch_leaves_it_unmerged(shop, cli, tmp_path):
    claim = distil_on_branch(cli, shop, tmp_path)
    git(shop.folder, "switch", "-c", "retries")
    shop.commit(0.01, BACK_OFF, push=False)
    git(shop.folder, "switch", "main")
    assert shop.state(claim) == "unmerged"

    git(shop.folder, "branch", "-D", "retries")
    shop.commit(3, {"a.txt": "Other work."})

    assert shop.state(claim) == "unmerged"


def test_a_record_stands_while_a_file_that_it_names_does_and_a_revert_clears_it(shop):
    decide("Set the region in fly.toml, and never by OLD_REGION.")
    shop.commit(-5, {"a.sh": "deploy $OLD_REGION\n"})
    shop.commit(1, {"a.sh": "deploy\n"})
    assert shop.state() == "changed"

    shop.commit(2, {"a.sh": "deploy $OLD_REGION\n"})

    assert shop.state() == "unchanged"


def test_a_passage_stands_however_it_is_marked_up_and_a_personal_file_stays_out(shop, cli):
    rule = "Never use npm here, because the lock file belongs to pnpm and the two would drift apart within a week."
    shop.commit(0, {"CLAUDE.md": f"{rule}\n", "CLAUDE.local.md": "My own notes on this repository.\n"})
    imported = cli("import", "--docs", shop.folder, "--write", "--space", "team")
    assert [Path(one["path"]).name for one in imported["documents"]] == ["CLAUDE.md"]
    submit(cli, {"kind": "semantic", "text": "Use pnpm.", "quotes": [rule]})
    claim = cli("review", "list")[0]["id"]

    states = []
    for day, text in enumerate(
        [rule.replace(" npm", "\n**npm**"), rule.replace("week", "day"), "Use any."], 1
    ):
        shop.commit(day, {"CLAUDE.md": text})
        states.append(shop.state(claim))

    assert states == ["unchanged", "changed", "gone"]


def test_a_documents_record_also_rests_on_the_code_that_it_names_and_on_its_adrs_status(shop, cli):
    rule = "Always pay through `retry_payment`."
    adr = "# 1. Jobs\n\n## Status\n\nAccepted\n\n## Decision\n\nWe will keep jobs in the database.\n"
    shop.commit(0, {"CLAUDE.md": f"{rule}\n", "docs/adr/0001-jobs.md": adr})
    cli("import", "--docs", shop.folder, "--write", "--space", "team")
    submit(cli, {"kind": "semantic", "text": rule, "quotes": [rule]})
    claims = [one["id"] for one in cli("review", "list")]
    assert list(map(shop.state, claims)) == ["unchanged", "unchanged"]

    shop.commit(1, {"pay.py": OTHER, "docs/adr/0001-jobs.md": adr.replace("Accepted", "Superseded by 2")})

    assert list(map(shop.state, claims)) == ["changed", "changed"]
    for claim in claims:
        cli("anchor", "holds", claim, "--space", "team")
    assert not {"changed", "gone"} & set(map(shop.state, claims))


def test_a_chosen_anchor_may_be_newer_than_its_record_and_a_mistyped_one_is_named(shop, cli):
    decide()
    shop.commit(1, {"pay.py": RETRY.replace("retry_payment", "pay_again")})

    cli("anchor", "set", "rule", "--space", "team", "--to", "pay_again")
    assert shop.state() == "unchanged"
    cli("anchor", "set", "rule", "--space", "team", "--to", "pay_agian")
    assert shop.verify()["reason"] == "pay_agian is not in the code."
