"""`alembic why`, its route, its tool and its page, over a real repository."""

import json
import subprocess
from datetime import timedelta

import pytest

from alembic_client.lines import list_enclosing
from memory.projects.models import Project
from tests.client.test_copy import SHOP, connected, local  # noqa: F401 (fixtures)
from tests.spaces.test_projects import git, repository
from tests.support.factories import START, claude_call, claude_lines, hire, remember, write_files

pytestmark = pytest.mark.sql
CODE = "class Cart:\n    def add_item(self):\n        count = 1\n\n\ndef round_total(x):\n    return x\n"


def commit(folder, files):
    write_files(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "More")
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=folder, text=True).strip()


def session(ident, folder, path, made, day=0, error=None):
    """It makes an unrelated commit, edits a file, and commits that."""

    def committing(number, name):
        return claude_call(
            number, "Bash", {"command": "git commit"}, session=ident, result=f"[main {name}] X"
        )

    start = START + timedelta(days=day)
    return [
        *claude_lines(f"Work of {ident}", "Yes.", session=ident, start=start, cwd=str(folder)),
        *committing(1, "0a0a0a0"),
        *claude_call(2, "Edit", {"file_path": f"{folder}/{path}"}, error, session=ident),
        *committing(3, made),
    ]


def decide(ident, text, **fields):
    remember(text, "decision", "team", id=ident, **{"project": SHOP} | fields)


@pytest.fixture
def shop(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ALEMBIC_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(folder := repository(tmp_path / "shop", f"https://{SHOP}.git"))
    made = commit(folder, {"app/cart.py": CODE, "app/tax.py": "RATE = 1\n"})
    sessions = {
        "open/a.jsonl": session("wrote", folder, "app/cart.py", made),
        "open/b.jsonl": session("later", folder, "app/cart.py", "bbbbbbb", day=1),
        "open/c.jsonl": session("namesake", folder, "old/app/cart.py", "ccccccc"),
        "open/d.jsonl": session("failed", folder, "app/cart.py", "ddddddd", error="No such text"),
        "own/e.jsonl": session("secret", folder, "app/cart.py", "eeeeeee", day=2),
    }
    write_files(tmp_path, sessions)
    cli("user", "add", "zoe", "--role", "member")
    cli("space", "create", "vault", "--private", "--member", "zoe")
    cli("import", tmp_path / "open", "--agent", "team", "--write")
    cli("import", tmp_path / "own", "--agent", "vault", "--write")
    decide("round", "`round_total` in cart.py rounds half up.")
    decide("file", "Only app/cart.py knows of discounts.")
    decide("cue", "Money is never a float.", when={"paths": ["app/*.py"]})
    decide("tax", "app/tax.py has the rates.")
    decide("elsewhere", "app/cart.py is theirs.", project="github.com/acme/other")
    decide("old", "app/cart.py is in cents.")
    cli("memory", "retract", "old", "--agent", "team", "--reason", "Wrong")
    remember("app/cart.py hides a bonus.", "decision", "vault", id="hidden", project=SHOP)
    return folder, made


def ties(answer):
    return [(one["id"], one["tie"]) for one in answer["records"] if one["agent"] == "team"]


def changes(answer):
    return [(one["id"], one["commits"]) for one in answer["sessions"]]


def test_a_file_has_its_current_records_and_the_sessions_that_edited_it(cli, shop, monkeypatch):
    folder, made = shop
    monkeypatch.chdir(folder / "app")
    answer = cli("why", "cart.py")

    assert ties(answer) == [("file", "file"), ("round", "file"), ("cue", "cues")]
    assert changes(answer) == [("secret", ["eeeeeee"]), ("later", ["bbbbbbb"]), ("wrote", [made])]
    assert answer["sessions"][1]["title"] == "Work of later"


def test_a_line_puts_its_definition_and_its_commit_first_even_after_a_rename(cli, shop):
    folder, made = shop
    git(folder, "mv", "app/cart.py", "app/basket.py")
    commit(folder, {})
    answer = cli("why", "app/basket.py:7")

    assert (answer["former"], answer["names"]) == (["app/cart.py"], ["round_total"])
    assert ties(answer)[:2] == [("round", "definition"), ("file", "file")]
    assert changes(answer)[0] == ("wrote", [made])
    assert f"It committed {made}. It made this line." in cli.run("why", "app/basket.py:7").out
    assert ("file", "file") in ties(cli("why", "app/cart.py"))


def test_verified_anchors_count_in_place_of_the_text_and_come_with_their_state(cli, api, shop):
    subjects = api.send("POST", "/verify/subjects", {"projects": [Project.objects.get(name=SHOP).pk]})
    keys = {one["id"]: one["key"] for one in subjects.json()["items"]}
    common = {"revision": 0, "seen": "", "cause": "", "base": "", "is_settled": True, "reason": "It moved."}
    found = {
        "tax": ("changed", {"kind": "edited", "value": "app/cart.py"}, "app/cart.py"),
        "round": ("unchanged", {"kind": "path", "value": "app/"}, "app/cart.py"),
        "file": ("unchanged", {"kind": "path", "value": "lib/x.py"}, "lib/x.py"),
    }
    results = [
        common | {"key": keys[ident], "state": state, "anchors": [anchor], "files": [file]}
        for ident, (state, anchor, file) in found.items()
    ]
    api.send("POST", "/verify/results", {"commit": "f" * 40, "commit_at": 1, "results": results})
    answer = api.send("POST", "/why", {"project": SHOP, "path": "./app/cart.py"}).json()

    assert [(one["id"], one["tie"], one["state"]) for one in answer["records"]] == [
        ("tax", "edited", "changed"),
        ("cue", "cues", None),
        ("round", "folder", "unchanged"),
    ]
    assert "Its state is changed. It moved." in cli.run("why", "app/cart.py").out


def test_no_entrance_shows_a_colleague_what_is_private(api, member, shop):
    project = Project.objects.get(name=SHOP)
    page = f"{project.get_absolute_url()}why/"
    asked = {"path": "app/cart.py", "commit": "eeeeeee"}
    texts = [
        api.send("POST", "/why", asked | {"project": SHOP}).text,
        api.send("POST", "/tools/memory_why", {"input": asked}).text,
        member.get(page, {"path": "app/cart.py:3"}).text,
    ]

    for text in texts:
        assert all(part in text for part in ("knows of discounts", "Work of later", "bbbbbbb"))
        assert not any(part in text for part in ("Work of secret", "eeeeeee", "bonus"))
    assert json.loads(texts[0])["more_sessions"] == 0
    assert page in member.get(project.get_absolute_url()).text


def test_an_employee_that_binds_no_transcripts_gets_no_sessions(api, shop):
    hire(stores=["decision"], agents=["team"])
    text = api.send("POST", "/employees/ana/tools/memory_why", {"input": {"path": "app/cart.py"}}).text

    assert "knows of discounts" in text
    assert "Work of" not in text


def test_bad_places_are_refused_with_the_cause(cli, api, member, shop, monkeypatch, tmp_path):
    for place, cause in {
        "app": "is a folder",
        "app/none.py": "There is no file",
        "app/cart.py:0": "has 7 lines",
        "app/cart.py:8": "has 7 lines",
        "../open/a.jsonl": "outside this repository",
    }.items():
        assert cause in cli.refusal("why", place)
    assert "top of its repository" in api.send("POST", "/why", {"project": SHOP, "path": "/etc/x"}).text
    assert "Name the file" in api.send("POST", "/why", {"path": "x"}).text
    page = member.get(f"/projects/{Project.objects.get(name=SHOP).pk}/why/", {"path": "../x"})
    assert (page.status_code, "top of its repository" in page.text) == (400, True)
    monkeypatch.chdir(tmp_path)
    assert "in no git repository" in cli.refusal("why", "x")


def test_a_laptops_token_may_ask_and_an_unknown_repository_has_no_answer(connected, monkeypatch, tmp_path):  # noqa: F811
    connected.add("Only cart.py knows of discounts.", id="file")
    answers = []
    for folder in (connected.folder, repository(tmp_path / "own", "https://github.com/me/diary")):
        commit(folder, {"cart.py": CODE})
        monkeypatch.chdir(folder)
        answers.append(ties(json.loads(connected.run("why", "cart.py:3", "--json"))))

    assert answers == [[("file", "file")], []]


@pytest.mark.parametrize(
    ("path", "code", "names"),
    [
        ("a.py", "class Cart:\n    def add(self):\n        n = sum(\n            1,", ["add", "Cart"]),
        ("a.py", "def one():\n    pass\n\nprint(1)", []),
        ("a.go", "func (s *Store) Save(\n\tx int,\n) error {\n\tif x {\n\t\treturn nil", ["Save"]),
        ("a.ts", "export class Shop {\n  async open(x) {\n    const y = 1;", ["open", "Shop"]),
    ],
)
def test_the_definitions_that_hold_a_line(path, code, names):
    assert list_enclosing(path, code.split("\n"), code.count("\n") + 1) == names
