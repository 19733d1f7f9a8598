import json
import shutil
import subprocess

import pytest
from django.apps import apps

from alembic_client.projects import KnownFolders, Repository, name_remote
from tests.spaces.conftest import SAID
from tests.support.factories import claude_lines, hire, remember, upload, write_files
from tests.support.pages import button
from tests.support.provider import Reply

SHOP = "github.com/acme/shop"


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["git", "-c", "user.name=a", "-c", "user.email=a@b", *map(str, arguments)],
        cwd=folder,
        check=True,
        capture_output=True,
    )


def repository(folder, remote=None):
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "First")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def sessions_in(*folders):
    return {
        f"{n}.jsonl": claude_lines(f"Hello {n}", session=f"s{n}", cwd=str(one))
        for n, one in enumerate(folders)
    }


def codex(folder, remote):
    message = {"type": "user_message", "message": "Hello"}
    header = {
        "id": "c1",
        "timestamp": "2026-04-01T10:00:00Z",
        "cwd": folder,
        "git": {"repository_url": remote},
    }
    return [
        {"timestamp": header["timestamp"], "type": kind, "payload": one}
        for kind, one in (("session_meta", header), ("event_msg", message))
    ]


def projects(cli):
    return {one["name"]: one["sessions"] for one in cli("project", "list")}


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("git@github.com:Acme/Shop.git", SHOP),
        ("https://GitHub.com/acme/shop/", SHOP),
        ("https://ada:p@ss/w0rd@github.com:443/acme/shop.git?token=x", SHOP),
        ("ssh://git@ssh.github.com:443/acme/shop.GIT", SHOP),
        ("git+ssh://git@github.com/acme/shop", SHOP),
        ("github.com:/acme/shop", SHOP),
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "dev.azure.com/acme/web/_git/shop"),
        ("https://acme@dev.azure.com/acme/web/_git/shop", "dev.azure.com/acme/web/_git/shop"),
        ("git@github.com-work:acme/shop.git", SHOP),
        ("git@github-personal:acme/shop.git", SHOP),
        ("git@work.github.com:acme/shop.git", SHOP),
        ("git@github.com.work:acme/shop.git", SHOP),
        ("git@gist.github.com:acme/1f2e.git", "gist.github.com/acme/1f2e"),
        ("git@github.acme.example:acme/shop.git", "github.acme.example/acme/shop"),
        ("git@gitlab-ce.acme.example:acme/shop.git", "gitlab-ce.acme.example/acme/shop"),
        ("https://acme.visualstudio.com/DefaultCollection/Web/_git/shop", "dev.azure.com/acme/web/_git/shop"),
        ("ssh://acme@acme.visualstudio.com:22/Web/_ssh/shop", "dev.azure.com/acme/web/_git/shop"),
        ("acme@vs-ssh.visualstudio.com:v3/acme/web/shop", "dev.azure.com/acme/web/_git/shop"),
        ("https://acme.visualstudio.com/_git/shop", "dev.azure.com/acme/shop/_git/shop"),
        ("git@gitlab-work:acme/shop.git", "gitlab.com/acme/shop"),
        ("git@ssh.dev.azure.com:v3/acme/Web Team/shop", "dev.azure.com/acme/web%20team/_git/shop"),
        ("file:///srv/git/Shop.git", "Shop"),
        ("C:\\git\\shop\\.git", "shop"),
        ("", ""),
    ],
)
def test_a_remote_gives_a_name(remote, name):
    assert name_remote(remote) == name


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("/home/a/code/shop/src/app", "shop"),
        ("/home/a/code/blog", "blog"),
        ("/home/a/notes", "notes"),
        ("/x/Till/.claude/worktrees/9/core", "Till"),
        ("C:\\Users\\a\\till\\.worktrees\\3", "till"),
        ("/home/a/.codex/worktrees/1f2e/till/src", "till"),
        ("/", ""),
        ("/workspace", ""),
        ("/usr/src/app", ""),
        ("/workspace/src", ""),
        ("/github/workspace", ""),
        ("/go/src/app", ""),
        ("/home/jovyan/work", ""),
        ("/sandbox", ""),
        ("/workspaces/till", "till"),
    ],
)
def test_a_folder_gives_a_guess(folder, name):
    known = KnownFolders(
        (one, Repository()) for one in ("/home/a", "/home/a/code", "/home/a/code/shop", folder)
    )

    assert known.guess(folder).name == name


def test_clones_subfolders_and_worktrees_are_one_project_and_nothing_runs(cli, tmp_path):
    shop = repository(tmp_path / "shop", "https://ada:hunter2secret@github.com/Acme/shop.git")
    clone, local = repository(tmp_path / "other", "git@github.com:acme/shop"), repository(tmp_path / "Local")
    git(shop, "worktree", "add", tmp_path / "fix")
    git(local, "worktree", "add", tmp_path / "try")
    for key in ("core.fsmonitor", "core.pager", "core.sshCommand", "alias.config"):
        git(shop, "config", key, f"touch {tmp_path}/ran")
    folders = (
        shop,
        shop / "src",
        tmp_path / "fix",
        shop / ".claude/worktrees/deleted",
        clone,
        local,
        tmp_path / "try",
    )

    cli("import", write_files(tmp_path / "h", sessions_in(*folders)), "--write")

    assert projects(cli) == {SHOP: 5, "Local": 2}
    assert not (tmp_path / "ran").exists()
    assert [one for one in apps.get_models() if "hunter2" in str(list(one.objects.values()))] == []
    for pattern in (SHOP, "*/ACME/*", "git@github.com:acme/shop.git"):
        assert cli("import", tmp_path / "h", "--exclude-project", pattern)["sessions"] == 2
    assert cli("import", tmp_path / "h", "--project", shop)["sessions"] == 4
    assert len(cli("session", "list", "--project", tmp_path / "fix")) == 5
    shutil.rmtree(tmp_path / "fix")
    cli(
        "import",
        write_files(
            tmp_path / "later", {"a.jsonl": claude_lines("Hi", session="x", cwd=f"{tmp_path}/fix/src")}
        ),
        "--write",
    )
    assert projects(cli)[SHOP] == 6


def test_an_upload_goes_by_its_files_in_any_order_and_never_by_the_servers_disk(cli, api, work, tmp_path):
    here = repository(tmp_path / "here", "git@host.example:secret/name")
    files = sessions_in("/u/shop/.claude/worktrees/1/core", "/u/shop", here)
    files["c.jsonl"] = codex("/u/shop/.claude/worktrees/2/build", "https://x:y@github.com/acme/shop.git")

    for name, lines in files.items():
        api.post("/api/v1/imports/sessions", {"files": upload(name, lines), "agent": "team", "write": True})
        work()

    assert projects(cli) == {SHOP: 3, "here": 1}


def test_importing_the_same_file_again_betters_a_project_but_not_a_persons_choice(
    cli, history, distil, tmp_path
):
    folders = [history(SAID, session=name, cwd=str(tmp_path / "shop")) for name in ("s1", "s2")]
    cli("import", *folders, "--write")
    wording = cli("review", "edit", distil("team")[0]["id"], "--agent", "team", "--text", "Tuesdays.")
    cli("project", "set", "mine", "--session", "s2", "--agent", "team")
    repository(tmp_path / "shop", f"https://{SHOP}")

    cli("import", *folders, "--write")

    assert projects(cli) == {SHOP: 1, "mine": 1}
    assert wording["project"] == "shop"
    assert cli("memory", "show", wording["id"], "--agent", "team")["project"] == SHOP


def test_the_laptop_sends_its_projects_and_mcp_takes_one_from_its_folder(installation, tmp_path):
    api, shop = installation.serve("--no-worker").api(), tmp_path / "shop"
    installation.env["ALEMBIC_TOKEN"] = api.headers["Authorization"].split()[1]
    server = ("--server", str(api.base_url).removesuffix("/api/v1/"))
    send = (
        "import",
        write_files(tmp_path / "h", sessions_in(shop, "/srv/blog")),
        "--space",
        "team",
        "--write",
        *server,
    )
    installation(*send)
    repository(shop, f"https://{SHOP}")
    api.post(
        "/employees",
        json={
            "id": "ana",
            "soul": {"identity": "x"},
            "memory": {"stores": ["transcript"], "agents": ["team"]},
        },
    )

    for flags in (server, (), server):  # By its guessed project, and the last time by its true one.
        process = subprocess.Popen(
            [installation.command, "mcp", "--employee", "ana", *flags],
            env=installation.env,
            cwd=shop,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        search = {"name": "memory_search", "arguments": {"query": "hello"}}
        with process:
            for number, (method, params) in enumerate([("initialize", hello), ("tools/call", search)]):
                print(
                    json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}),
                    file=process.stdin,
                    flush=True,
                )
                answer = process.stdout.readline()
        assert "Hello 0" in answer
        assert "Hello 1" not in answer
        if not flags:
            installation(*send)
    assert projects(installation) == {SHOP: 1, "blog": 1}


@pytest.fixture
def two(cli, history):
    for name in ("shop", "blog"):
        remember(f"Python for the {name}.", agent="team", id=name, project=name)
        cli(
            "import", history(f"Python in a turn of the {name}.", session=name, cwd=f"/srv/{name}"), "--write"
        )
    remember("Python everywhere.", agent="team", id="all")
    hire(stores=["semantic", "transcript", "episodic"], agents=["team", "ana"])


def seen(cli, *flags, goal="Python?"):
    return sorted(cli("employee", "run", "ana", "--goal", goal, *flags)["memory"])


def test_a_question_in_one_project_gets_no_others_records(two, cli, api):
    wanted = ["all", "import-shop-0", "shop"]

    assert (
        seen(cli, "--project", "SHOP") == seen(cli, "--project", "/srv/shop/src", goal="Unrelated") == wanted
    )
    assert (
        sorted(one["id"] for one in cli("memory", "search", "python", "--agent", "team", "--project", "shop"))
        == wanted
    )
    assert seen(cli, "--project", "new") == ["all"]
    assert "blog" not in cli("employee", "memory", "ana", "--project", "shop")["block"]
    assert "for the blog" not in str(cli("chat", "ana", "--message", "Hi", "--project", "shop"))
    left_out = api.send("POST", "/employees/ana/dry-run", {"goal": "x", "project": "shop"}).json()["left_out"]
    assert left_out.pop("other_projects") == 2
    assert set(left_out.values()) == {0}


def test_where_projects_mix_each_record_shows_its_own(two, cli, api):
    assert (
        '"Python for the blog." project: "blog"'
        in cli("employee", "run", "ana", "--goal", "Python?")["request"]["system"]
    )
    for given, count in (({}, 3), ({"project": "blog"}, 3), ({"project": "*"}, 5)):
        found = api.send(
            "POST", "/employees/ana/tools/memory_search?project=shop", {"input": {"query": "python", **given}}
        )
        assert len(found.json()["text"].splitlines()) == count


def test_a_binding_narrows_and_outlives_a_rename_and_a_merge(two, cli, history):
    hire(stores=["semantic"], agents=["team"], memory={"projects": ["shop"]})
    assert seen(cli) == ["all", "shop"]
    assert seen(cli, "--project", "blog") == ["all"]

    cli("project", "rename", "shop", "--to", f"https://{SHOP}.git")
    assert "is taken" in cli.refusal("project", "rename", "blog", "--to", "Shop")
    for _ in range(2):
        cli("project", "merge", "blog", "--into", SHOP)
    cli("import", history("Later", session="later", cwd="/srv/blog"), "--write")

    assert seen(cli) == ["all", "blog", "shop"]
    assert projects(cli) == {SHOP: 3}


def test_a_merge_never_gives_an_open_project_a_private_name(cli, viewer):
    remember("We bill in cents.", agent="team", project="shop")
    remember("A plan.", agent="mine", project="zebrafish")
    cli("user", "add", "kim", "--role", "member")
    cli("space", "close", "mine", "--member", "kim")

    assert "only private spaces know" in cli.run("project", "merge", "shop", "--into", "zebrafish").out

    assert list(projects(cli)) == ["shop"]
    assert "zebrafish" not in viewer.get("/projects/").text


def test_write_backs_and_proposals_stay_in_their_project(two, cli, provider):
    provider.will(Reply("", tools=[("memory_propose", {"store": "semantic", "text": "Python is fine."})]))
    cli("chat", "ana", "--message", "Python?", "--project", "shop", "--online")
    cli("employee", "run", "ana", "--goal", "Python in both?", "--online")

    assert [one["project"] for one in cli("review", "list")] == ["shop"]
    assert [one.get("project") for one in cli("memory", "episodic", "list", "--agent", "ana")] == [
        None,
        "shop",
    ]
    assert seen(cli, "--project", "blog") == [
        "all",
        "blog",
        "import-blog-0",
    ]  # The mixed one may repeat the shop's.
    assert cli("memory", "search", "python", "--agent", "ana", "--project", "blog") == []


def test_one_claim_in_two_projects_is_two_claims_and_a_reviewer_can_widen_one(cli, history, distil, member):
    for name in ("shop", "blog"):
        cli("import", history(SAID, session=name, cwd=f"/srv/{name}"), "--write")
    assert sorted(one["project"] for one in distil("team")) == ["blog", "shop"]

    button(member.get("/review/?project=shop"), "Approve").press(project="")
    cli("project", "set", "other", "--session", "blog", "--agent", "team")
    cli("project", "set", "third", "--session", "shop", "--agent", "team")

    assert [one["project"] for one in distil("team")] == ["other"]
    assert "project" not in cli("memory", "semantic", "list", "--agent", "team", "--status", "approved")[0]
