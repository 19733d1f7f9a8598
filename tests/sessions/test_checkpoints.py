"""Sessions that a team keeps in its repository, and folders that hold no history."""

import json
import shutil
import subprocess

import pytest

from alembic_client.histories import checkpoints
from memory.models import Record, Session
from tests.support.factories import claude_lines, write_files

BRANCH = "entire/checkpoints/v1"
SOWING = claude_lines("Sow the kale.", "Sown.", "Water it.", "Watered.", session="s1")


def git(folder, *arguments, author="Ana Baker"):
    who = ("-c", f"user.name={author}", "-c", f"user.email={author.split()[0]}@garden.example")
    done = subprocess.run(["git", "-C", folder, *who, *arguments], capture_output=True, text=True, check=True)
    return done.stdout.strip()


def checkpoint(ident, session, lines, *, top=None, **facts):
    top = f"{ident[:2]}/{ident[2:]}/" if top is None else top
    return {
        f"{top}metadata.json": {"checkpoint_id": ident},
        f"{top}0/metadata.json": {"checkpoint_id": ident, "session_id": session, **facts},
        f"{top}0/full.jsonl": lines,
    }


def commit(folder, files, message, author="Ana Baker"):
    write_files(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message, author=author)
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def garden(tmp_path):
    """Ana's session is in two checkpoints and in chunks, and Bo's in one that a tool moved."""
    folder = tmp_path / "garden"
    git(tmp_path, "init", "-q", "-b", BRANCH, "garden")
    git(folder, "remote", "add", "origin", "git@git.example:acme/garden.git")
    commit(folder, checkpoint("aa01", "s1", SOWING[:2]), "Checkpoint: aa01")
    chunked = checkpoint("aa02", "s1", SOWING[:3])
    chunked["aa/02/0/full.jsonl.001"] = json.dumps(SOWING[3])
    commit(folder, chunked, "Checkpoint: aa02")
    moved = checkpoint(
        "bb01", "s2", claude_lines("Prune the roses.", session="s2"), migration_source_commit="a"
    )
    commit(folder, moved, "Checkpoint: bb01", "Cy Mover")
    git(folder, "switch", "-q", "--orphan", "main")
    source = {
        "package.json": {"name": "garden"},
        "tests/sample.jsonl": claude_lines("A sample.", session="s9"),
    }
    commit(folder, source, "Prune\n\nEntire-Checkpoint: bb01", "Bo Miller")
    commit(folder, {"kale.py": "ROWS = 2\n"}, "Sow\n\nEntire-Checkpoint: aa01")
    return folder


def texts():
    return sorted(Record.objects.values_list("text", flat=True))


@pytest.mark.parametrize("form", ["branch", "clone", "bare"])
def test_a_repository_gives_its_sessions_with_their_authors_commits_and_project(cli, garden, tmp_path, form):
    sown, pruned = git(garden, "log", "--format=%H").split()
    if form != "branch":
        git(tmp_path, "clone", "-q", *(["--bare"] if form == "bare" else []), garden, "copy")
        git(garden := tmp_path / "copy", "remote", "set-url", "origin", "git@git.example:acme/garden.git")

    first, again = (cli("import", garden, "--write") for _ in range(2))

    assert texts() == ["Prune the roses.", "Sow the kale.", "Sown.", "Water it.", "Watered."]
    assert (first["problems"], again["new"], again["sessions"]) == ([], 0, 2)
    assert {
        one["id"]: (one["person"], one["commits"], one["project_name"]) for one in cli("session", "list")
    } == {
        "s1": ("Ana Baker", [sown], "git.example/acme/garden"),
        "s2": ("Bo Miller", [pruned], "git.example/acme/garden"),
    }


def test_a_checkpoint_with_a_ref_of_its_own_and_a_slice_of_a_session_are_read(cli, garden):
    git(garden, "switch", "-q", "--orphan", "scratch")
    later = claude_lines("Now reap it.", session="s1", first=4)
    made = commit(garden, checkpoint("01KX", "s1", later, top=""), "Checkpoint: 01KX")
    git(garden, "update-ref", "refs/entire/checkpoints/KX/01KX", made)

    cli("import", garden, "--write")

    assert {"Now reap it.", "Watered."} <= set(texts())


def test_only_the_copies_that_are_new_are_read_again(cli, garden, monkeypatch):
    asked, ask = [], checkpoints._ask
    monkeypatch.setattr(
        checkpoints, "_ask", lambda git, blob: asked.append((git.args[-1], blob)) or ask(git, blob)
    )
    first = cli("import", garden, "--write")
    shorter = ("--batch", git(garden, "rev-parse", f"{BRANCH}:aa/01/0/full.jsonl"))
    assert shorter in asked
    asked.clear()

    again = cli("import", garden, "--write")
    git(garden, "switch", "-q", BRANCH)
    longer = SOWING + claude_lines("Now reap it.", session="s1", first=4)
    commit(garden, checkpoint("aa03", "s1", longer), "Checkpoint: aa03")
    grown = cli("import", garden, "--write")

    assert shorter not in asked
    assert (again["turns"], again["new"], grown["new"]) == (first["turns"], 0, 1)


def test_a_later_commit_is_added_to_a_stored_session_and_explains_its_line(cli, garden, monkeypatch):
    cli("import", garden, "--write")
    made = commit(garden, {"water.py": "LITRES = 3\n"}, "Water\n\nEntire-Checkpoint: aa02")

    cli("import", garden, "--write")

    monkeypatch.chdir(garden)
    [change] = cli("why", "water.py:1")["sessions"]
    assert (change["person"], change["commits"], change["made_line"]) == ("Ana Baker", [made[:7]], True)


def test_a_server_learns_the_authors_of_sessions_that_it_has(
    cli, installation, garden, monkeypatch, tmp_path
):
    server = installation.serve("--no-worker")
    monkeypatch.setenv("ALEMBIC_TOKEN", server.api().headers["Authorization"].split()[1])

    for path in (write_files(tmp_path / "own", {"s1.jsonl": SOWING}), garden):
        cli("import", path, "--server", server.url, "--space", "team", "--write")

    assert {
        (one["person"], len(one["commits"]), one["turns"]) for one in installation("session", "list")
    } == {
        ("Ana Baker", 1, 4),
        ("Bo Miller", 1, 1),
    }


def test_what_a_partial_clone_lacks_is_one_line(cli, garden, tmp_path):
    git(garden, "switch", "-q", BRANCH)
    long = {f"cc0{n}": claude_lines("Dig. " * 2000, session=f"long{n}") for n in range(2)}
    for ident, lines in long.items():
        commit(garden, checkpoint(ident, ident, lines), f"Checkpoint: {ident}")
    git(garden, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--no-checkout", "--filter=blob:limit=5k", garden.as_uri(), "partial")

    report = cli("import", tmp_path / "partial")

    [problem] = report["problems"]
    assert "lacks 2 files" in problem["reason"]
    assert report["sessions"] == 2


@pytest.mark.parametrize("is_zipped", [False, True])
def test_unpacked_checkpoints_are_read_without_complaint(cli, garden, tmp_path, is_zipped):
    git(garden, "switch", "-q", BRANCH)
    shutil.rmtree(garden / ".git")

    report = cli("import", shutil.make_archive(tmp_path / "all", "zip", garden) if is_zipped else garden)

    assert (report["new"], report["problems"]) == (5, [])


def test_a_repository_without_checkpoints_is_not_read_as_history(cli, garden):
    git(garden, "branch", "-D", BRANCH)

    assert "no checkpoints" in cli.refusal("import", garden)
    assert cli("import", garden / "tests")["sessions"] == 1


def test_files_that_are_no_histories_give_one_line(cli, tmp_path):
    strays = {f"data/{n}.json": {"n": n} if n % 2 else "not JSON" for n in range(30)}

    report = cli("import", write_files(tmp_path / "all", strays | {"good.jsonl": SOWING}))

    [problem] = report["problems"]
    assert "30 files" in problem["reason"]
    assert report["sessions"] == 1


def test_an_author_survives_a_backup_and_goes_with_an_erased_session(cli, garden, tmp_path):
    cli("import", garden, "--write")
    cli("memory", "export", tmp_path / "logs")
    assert "Ana Baker" in "".join(path.read_text() for path in (tmp_path / "logs").rglob("*.jsonl"))

    cli("session", "erase", "s1", "--agent", "team", "--reason", "Private")
    cli("import", garden, "--write")

    assert Session.objects.filter(ident="s1").values_list("person", "commits").get() == ("", "")


def test_a_search_by_person_goes_by_whose_session_it_was_and_not_by_who_imported_it(cli, garden, api):
    cli("import", garden, "--write")

    def finds(person):
        asked = {"input": {"query": "roses", "person": person}}
        return "Prune" in api.send("POST", "/tools/memory_search", asked).json()["text"]

    importer = Session.objects.get(ident="s2").author
    assert list(map(finds, ("bo miller", "Ana Baker", importer))) == [True, False, False]
