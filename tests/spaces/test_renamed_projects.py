"""One repository stays one project through renames, aliases and old hosts, and two never become one."""

import json
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps

from alembic_client.sync import Mirror
from tests.spaces.test_projects import SHOP, codex, git, projects, repository, sessions_in
from tests.support.factories import claude_lines, remember, write_files

CASES = Path(__file__).parents[1] / "data" / "report-cases"
OLD = "github.com/acme-old/store"
FACT = "Invoices close on the fifth."


@pytest.fixture
def load(cli, tmp_path):
    def one_session(folder, *flags):
        name = f"s{len(list(tmp_path.glob('h*')))}"
        lines = claude_lines(f"Hello {name}", session=name, cwd=str(folder))
        done = cli.run("import", write_files(tmp_path / f"h{name}", {"s.jsonl": lines}), "--write", *flags)
        assert done.status == 0, done.err
        return done.err

    return one_session


@pytest.fixture
def shop(load, tmp_path):
    folder = repository(tmp_path / "shop", f"https://{OLD}")
    load(folder)
    return folder


def clone(source, folder, remote):
    git(folder.parent, "clone", source, folder)
    git(folder, "remote", "set-url", "origin", remote)
    return folder


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("project-ssh-alias", {"github.com/bakery/orders": 2}),
        ("project-azure-old-hosts", {"dev.azure.com/bakery/shop/_git/orders": 4}),
        ("project-container-workspace", {"github.com/bakery/orders": 1}),
    ],
)
def test_the_reported_cases(cli, case, expected):
    for path in sorted((CASES / case).iterdir()):
        cli("import", path, "--write")

    assert projects(cli) == expected


def test_two_remotes_of_one_folder_are_offered_for_merging(cli, member):
    told = cli.run("import", CASES / "project-renamed", "--write").err

    assert "alembic project merge github.com/bakery-old/orders --into github.com/bakery/orders" in told
    assert [one.get("may_be_part_of") for one in cli("project", "list")].count(
        ["github.com/bakery/orders"]
    ) == 1
    assert "their sessions ran in the same folder" in member.get("/projects/").text


@pytest.mark.sql
def test_a_renamed_repository_keeps_its_project_and_both_names_find_it(cli, shop, load):
    remember(FACT, agent="team", project=OLD)
    git(shop, "remote", "set-url", "origin", f"https://{SHOP}")

    load(shop)

    assert projects(cli) == {SHOP: 2}
    for name in (OLD, SHOP):
        assert cli("memory", "search", "invoices", "--space", "team", "--project", name)[0]["fact"] == FACT


def test_a_new_name_in_a_private_space_joins_the_project_and_stays_private(cli, shop, load, tmp_path):
    cli("space", "create", "own", "--private")
    load(shop, "--space", "own")
    git(shop, "remote", "set-url", "origin", "https://github.com/ana/zebrafish")

    load(shop, "--space", "own")

    assert projects(cli) == {OLD: 3}
    assert "no project" in cli.refusal("project", "show", "github.com/ana/zebrafish")


def test_any_alias_joins_but_a_fork_is_only_offered(cli, shop, load, tmp_path):
    load(clone(shop, tmp_path / "aliased", "work:acme-old/store.git"))
    told = load(clone(shop, tmp_path / "fork", "git@github.com:ana/till.git"))

    assert projects(cli) == {OLD: 2, "github.com/ana/till": 1}
    assert "they start at the same commit" in told
    cli("project", "keep-apart", "github.com/ana/till", OLD)
    assert cli.run("project", "list").err == ""


def test_another_repository_in_the_same_folder_is_neither_joined_nor_offered(cli, shop, load, tmp_path):
    git(shop, "commit", "--amend", "--allow-empty", "-m", "Another history")
    git(shop, "remote", "set-url", "origin", f"https://{SHOP}")

    assert "merge" not in load(shop)
    assert projects(cli) == {OLD: 1, SHOP: 1}


def test_a_file_with_the_old_remote_goes_by_the_clone_that_has_its_commit(cli, tmp_path):
    shop = repository(tmp_path / "shop", f"https://{SHOP}")
    lines = codex(str(shop), f"https://{OLD}")
    [head] = (shop / ".git/refs/heads").iterdir()
    lines[0]["payload"]["git"]["commit_hash"] = head.read_text().strip()

    cli("import", write_files(tmp_path / "h", {"c.jsonl": lines, **sessions_in(shop)}), "--write")

    assert projects(cli) == {SHOP: 2}


def test_the_hook_knows_a_renamed_clone_before_any_import_and_offers_to_merge_another(installation, tmp_path):
    shop = repository(tmp_path / "shop", f"https://{OLD}")
    installation("import", write_files(tmp_path / "h", sessions_in(shop)), "--write")
    installation(
        "memory", "semantic", "add", "--space", "team", "--record", json.dumps({"fact": FACT, "project": OLD})
    )
    other = clone(shop, tmp_path / "other", f"https://{SHOP}")
    git(shop, "remote", "set-url", "origin", f"https://{SHOP}")

    def start(folder):
        event = {"hook_event_name": "SessionStart", "session_id": folder.name, "cwd": str(folder)}
        return installation.run("hook", stdin=json.dumps(event)).stdout

    assert FACT in start(shop)
    told = start(other)
    assert FACT not in told
    assert f"knows no project {SHOP}, but has {OLD}" in told


@pytest.mark.sql
def test_an_open_project_merges_into_its_new_name_though_only_a_private_space_knew_that(cli, viewer):
    remember(FACT, agent="team", project="github.com/acme-old/shop")
    for space in ("mine", "theirs"):
        cli("space", "create", space, "--private")
    remember("A plan.", agent="mine", project=SHOP)
    remember("Another.", agent="theirs", project="github.com/acme-old/shop")

    assert cli("project", "merge", "github.com/acme-old/shop", "--into", SHOP)["name"] == SHOP
    assert list(projects(cli)) == [SHOP]
    assert SHOP in viewer.get("/projects/").text


def test_a_project_stored_under_an_alias_gets_the_sessions_of_its_usual_name(cli):
    remember(FACT, agent="team", project="github.com-work/bakery/orders")
    import_module("memory.migrations.0033_first_commits_of_projects").add_usual_names(apps, None)

    cli("import", CASES / "project-ssh-alias", "--write")

    assert projects(cli) == {"github.com-work/bakery/orders": 2}


@pytest.mark.sql
@pytest.mark.parametrize("step", [1, -1])
def test_a_private_name_that_is_merged_away_reaches_no_laptop_and_still_finds_its_project(cli, api, step):
    private = "github.com/hush/takeover"
    remember(FACT, agent="team", project=SHOP)
    cli("space", "create", "mine", "--private")
    remember("A plan.", agent="mine", project=private)
    name, into = (SHOP, private)[::step]

    assert cli("project", "merge", name, "--into", into)["name"] == SHOP

    changes = api.send("POST", "/sync", {}).json()
    assert "takeover" not in json.dumps(changes)
    copy = Mirror("https://alembic.example", "").copy
    copy.apply(changes)
    assert copy.find_projects(private, "") == copy.find_projects(SHOP, "") != []
