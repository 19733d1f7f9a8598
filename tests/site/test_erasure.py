import json
from pathlib import Path

import pytest

from employees.models import Run
from memory.models import Record, Session
from tests.support.factories import MODEL, as_bytes, claude_lines, employee_file, hire, remember, write_files
from tests.support.installation import finished

SECRET = "The vault phrase is quokkazebra and nothing else."
REPLY = {
    "records": [
        {"kind": "semantic", "text": text, "quote": SECRET}
        for text in ("It is quokkazebra.", "quokkazebra 7")
    ]
}


def files_holding(installation, word):
    """Every file of the database. PostgreSQL's write-ahead log is outside a database's folder, and is recycled."""
    paths = list(installation.home.rglob("*"))
    if installation.admin_url:
        [(data, oid)] = installation.execute(
            "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = current_database()"
        )
        installation.execute("CHECKPOINT")
        paths += Path(data, "base", str(oid)).iterdir()
    return [path.name for path in paths if path.is_file() and word.encode() in path.read_bytes()]


@pytest.mark.parametrize(("noun", "ident"), [("record", "import-s1-0"), ("session", "s1")])
def test_erased_text_is_in_no_file_of_the_database_and_no_import_brings_it_back(
    installation, provider, tmp_path, noun, ident
):
    history = write_files(
        tmp_path / "h",
        {"a.jsonl": claude_lines(SECRET, "Noted."), "b.jsonl": claude_lines("Kale stays.", session="s2")},
    )
    api = installation.serve().api()
    for write in ("true", "false"):
        finished(
            api,
            api.post(
                "/imports/sessions", files={"files": (history / "a.jsonl").open("rb")}, data={"write": write}
            ),
        )
    provider.will(
        json.dumps(REPLY),
        '{"records": []}',
        "It was quokkazebra.",
        "As I said, quokkazebra.",
        "All is well.",
    )
    installation("import", history, "--distill", "--online", "--model", MODEL, "--write")
    [claim] = installation("review", "list")
    installation("review", "comment", claim["id"], "--agent", "team", "--text", "quokkazebra, really?")
    installation("review", "approve", claim["id"], "--agent", "team")
    for stores in (["transcript", "semantic", "episodic"], ["episodic"], ["transcript"]):
        api.put("/employees/ana", json=employee_file(stores=stores, agents=["ana", "team"]))
        installation(
            "employee", "run", "ana", "--goal", "Is the vault Quokkazebra, or quokkazebra?", "--online"
        )
    installation("memory", "export", tmp_path / "old")
    assert files_holding(installation, "quokkazebra")

    job = finished(
        api, api.post(f"/erasures/{noun}", json={"agent": "team", "id": ident, "reason": "A secret"})
    )

    assert (job["state"], job["result"]["runs"]) == ("done", 3)
    assert files_holding(installation, "quokkazebra") == []
    assert files_holding(installation, "Kale stays.")
    assert [run["response"] for run in installation("employee", "runs", "ana")] == [
        "All is well.",
        "[erased]",
        "[erased]",
    ]
    assert installation("memory", "show", "import-s1-0", "--agent", "team")["erased"]["reason"] == "A secret"

    write_files(history, {"a.jsonl": claude_lines(SECRET, "Noted.") + claude_lines("Later", first=2)})
    assert installation("import", history, "--write")["new"] == (noun == "record")
    installation("memory", "import", tmp_path / "old", "--write")
    installation("import", history, "--distill", "--online", "--model", MODEL, "--write")
    assert files_holding(installation, "quokkazebra") == []


def test_tombstones_travel_in_the_logs(cli, installation, tmp_path):
    history = write_files(tmp_path / "h", {"a.jsonl": claude_lines(SECRET)})
    cli("import", history, "--write")
    cli("session", "erase", "s1", "--agent", "team", "--reason", "Private")
    cli("memory", "export", tmp_path / "logs")

    installation("memory", "import", tmp_path / "logs", "--write")

    (history / "a.jsonl").write_bytes(as_bytes(claude_lines(SECRET, "More")))
    assert installation("import", history, "--write")["new"] == 0
    assert installation("session", "show", "s1", "--agent", "team") == cli(
        "session", "show", "s1", "--agent", "team"
    )


def test_a_fork_does_not_bring_an_erased_opening_back_as_its_title(cli, tmp_path):
    lines = claude_lines(SECRET, "Noted.")
    cli("import", write_files(tmp_path / "a", {"a.jsonl": lines}), "--write")
    cli("memory", "erase", "import-s1-0", "--agent", "team", "--reason", "Private")
    fork = [line | {"sessionId": "fork"} for line in lines] + claude_lines("Next", session="fork", first=2)

    report = cli("import", write_files(tmp_path / "b", {"b.jsonl": fork}), "--write")

    assert "quokka" not in str(report) + str(list(Session.objects.values()))


def test_erasing_a_write_back_erases_its_runs_goal(cli, provider):
    hire(stores=["episodic"])
    cli("employee", "run", "ana", "--goal", SECRET, "--online")

    cli("memory", "erase", Record.objects.get().ident, "--agent", "ana", "--reason", "Pasted by mistake")

    assert "quokka" not in str(list(Run.objects.values("goal", "request", "job__result")))


def test_only_an_admin_erases_and_is_told_of_other_copies(admin, member, work):
    record = remember(SECRET)
    remember(f"Bob noted: {SECRET}", agent="bob", id="copy")
    page = f"/memory/{record.pk}/erase/"

    assert member.post(page, {"reason": "Mine"}).status_code == 403
    assert "required" in admin.post(page, {"reason": " "}).text
    admin.post(page, {"reason": "A secret"})

    assert work().result["copies"] == [{"agent": "bob", "id": "copy"}]
    assert "Erased by ada" in member.get(record.get_absolute_url()).text
