import json

import pytest

from employees.models import EmployeeVersion
from foundation.jobs.models import Job
from memory.models import Erasure, Record, Session
from operations.secrets import scanning
from tests.conftest import Api
from tests.support.factories import claude_lines, hire, remember, skill_text, write_files
from tests.support.pages import button

SECRET = "Walrus" + "2031!x"
SAID = f"The password for the staging db is {SECRET}, so paste {SECRET} in."


@pytest.fixture(autouse=True)
def _stored():
    remember(SAID, "transcript", "team", id="turn")
    remember("Deploy it.", "procedural", "ops", id="how", steps=["Log in.", f"mysql -uroot -p{SECRET} shop"])
    remember("The password is [redacted password].", agent="team", id="masked")
    remember("Invoices close on the 5th.", agent="team", id="plain")


def found(report):
    return [(one["agent"], one["id"]) for one in report["findings"]]


def scan(api, work, **body):
    job = api.send("POST", "/secret-scans", body).json()["id"]
    work()
    return job, api.read(f"/jobs/{job}")["result"]


def test_a_scan_shows_each_finding_masked_and_stores_only_pointers(cli):
    report = cli("secret", "scan")

    assert report["records"] == 4
    assert report["found"] == 2
    assert report["next"] is None
    assert [one["excerpts"] for one in report["findings"]] == [
        [SAID.replace(SECRET, "[redacted password]")],
        ["mysql -uroot -p[redacted password] shop"],
    ]
    assert Job.objects.values_list("result", flat=True).get()["findings"] == [
        {"agent": "team", "id": "turn", "kinds": ["password"]},
        {"agent": "ops", "id": "how", "kinds": ["password"]},
    ]
    assert SECRET not in str(list(Job.objects.values())) + cli.run("secret", "show", report["job"]).out
    assert found(cli("secret", "scan", "--space", "ops")) == [("ops", "how")]
    assert "Check the space" in cli.refusal("secret", "scan", "--space", "nowhere")


def test_findings_of_several_spaces_are_erased_by_one_job_and_only_once(cli):
    job = cli("secret", "scan")["job"]

    assert "lists no record" in cli.refusal("secret", "erase", job, "plain", "--reason", "Leak")
    assert cli.run("secret", "erase", job, "--reason", "Leak").status == 2
    assert cli("secret", "erase", job, "--all", "--reason", "Leak")["records"] == 2
    assert "already" in cli.refusal("secret", "erase", job, "turn", "--reason", "Leak")

    assert Job.objects.filter(kind="erasure.purge").count() == 1
    assert SECRET not in str(list(Record.objects.values()))
    assert cli("secret", "show", job)["findings"] == []
    assert cli("secret", "scan")["found"] == 0


def test_an_id_that_two_spaces_have_needs_its_space(cli):
    remember(SAID, agent="ops", id="turn")
    job = cli("secret", "scan")["job"]

    assert "--space" in cli.refusal("secret", "erase", job, "turn", "--reason", "Leak")
    cli("secret", "erase", job, "turn", "--space", "ops", "--reason", "Leak")

    assert found(cli("secret", "show", job)) == [("team", "turn"), ("ops", "how")]


def test_a_scan_that_finds_more_than_it_lists_says_where_to_go_on(cli, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_LISTED", 1)
    monkeypatch.setattr(scanning, "BATCH", 1)

    first = cli("secret", "scan")
    second = cli("secret", "scan", "--after", first["next"])

    assert first["found"] == 2
    assert found(first) == [("team", "turn")]
    assert found(second) == [("ops", "how")]
    assert second["next"] is None


def test_the_api_pages_findings_and_erases_only_what_the_scan_listed(api_as, work):
    ada = api_as("admin")
    job = ada.send("POST", "/secret-scans").json()["id"]
    assert ada.get(f"/api/v1/secret-scans/{job}/findings").status_code == 409
    work()
    first = ada.read(f"/secret-scans/{job}/findings", limit=1)
    second = ada.read(f"/secret-scans/{job}/findings", cursor=first["next"])

    def erase(*idents):
        records = [{"agent": "team", "id": ident} for ident in idents]
        return ada.send(
            "POST", f"/secret-scans/{job}/erasures", {"records": records, "reason": "Leak"}
        ).status_code

    assert [one["id"] for one in first["items"] + second["items"]] == ["turn", "how"]
    assert SECRET not in json.dumps([first, second])
    assert erase("turn", "plain") == 422
    assert erase() == 422
    assert erase("turn") == 202
    assert erase("turn") == 409
    assert work().result["records"] == 1
    assert Erasure.objects.get().record.ident == "turn"


def test_a_scan_is_for_admins_and_as_private_as_what_it_read(cli, api_as, work):
    ada, ali, mel = api_as("admin"), Api("ali", "admin"), api_as("member")
    cli("space", "create", "vault", "--private", "--member", "ali")
    remember(SAID, agent="vault", id="hidden")

    (open_scan, outside), (private_scan, inside) = scan(ada, work), scan(ali, work)

    assert outside["records"] == 4
    assert outside["found"] == 2
    assert inside["found"] == 3
    assert [job["id"] for job in ada.read("/jobs")["items"]] == [open_scan]
    assert mel.read("/jobs")["items"] == []
    assert ada.get(f"/api/v1/secret-scans/{private_scan}/findings").status_code == 404
    assert "can read for secrets" in ada.read(f"/jobs/{open_scan}")["title"]
    assert ali.read(f"/jobs/{private_scan}")["title"] == "Scan every space for secrets"
    assert ada.send("POST", "/secret-scans", {"agent": "vault"}).status_code == 422
    cli("space", "close", "ops", "--member", "ali")
    assert ada.get(f"/api/v1/secret-scans/{open_scan}/findings").status_code == 404


def test_a_borrowed_token_scans_no_private_space(cli, api_as, work):
    ada, ali = api_as("admin"), Api("ali", "admin")
    cli("space", "create", "vault", "--private", "--member", "ali")
    remember(SAID, agent="vault", id="hidden")
    token = ada.send("POST", "/tokens", {"name": "ali"}).json()["token"]
    ali.defaults["HTTP_AUTHORIZATION"] = f"Bearer {token}"

    assert found(scan(ali, work)[1]) == [("team", "turn"), ("ops", "how")]


def test_on_the_page_a_double_click_and_a_stale_form_do_no_harm(admin, work):
    start = button(admin.get("/secrets/"), "Scan")
    start.press(), start.press()
    address = f"/secrets/{work().pk}/"
    assert address in admin.get(f"/jobs/{Job.objects.get().pk}/").text
    page = admin.get(address)
    erase, stale, staler = (button(admin.get(address), "Erase ticked") for _ in range(3))

    assert "<mark>[redacted password]</mark>" in page.text
    assert SECRET not in page.text
    assert "at least one" in erase.press(reason="Leak").text
    assert 'aria-label="team turn" checked' in erase.press(records=["team turn"], reason="").text
    for _ in range(2):
        erase.press(records=["team turn"], reason="Leak")
    assert "already" in stale.press(records=["team turn"], reason="Leak").text
    assert Erasure.objects.count() == 1
    staler.press(records=["team turn", "ops how"], reason="Leak")

    assert work().result["records"] == 1
    assert Job.objects.filter(kind="erasure.purge").count() == 2
    assert "Nothing is left" in admin.get(address).text


def test_a_scan_reads_comments_and_points_at_titles_chats_skills_and_employees(
    cli, admin, provider, tmp_path
):
    cli("review", "comment", "plain", "--space", "team", "--text", SAID)
    cli("import", write_files(tmp_path / "h", {"s1.jsonl": claude_lines("Hello.", "Hi.")}), "--write")
    Session.objects.update(title=SAID)
    skills = {"a/SKILL.md": skill_text("a"), "a/run.sh": SAID, "b/SKILL.md": skill_text("b")}
    cli("import", "--skills", write_files(tmp_path / "skills", skills), "--write")
    hire(stores=[])
    cli("chat", "ana", "--message", SAID, "--online")
    EmployeeVersion.objects.update(file={"soul": {"values": [SAID]}})

    report = cli("secret", "scan")

    assert ("team", "plain") in found(report)
    assert [one["what"] for one in report["elsewhere"]] == ["session's title", "chat", "skill", "employee"]
    assert SECRET not in json.dumps(report)
    page, shown = admin.get(f"/secrets/{report['job']}/").text, cli.run("secret", "show", report["job"]).out
    for one in report["elsewhere"]:
        assert one["path"] in page
        assert one["path"] in shown
    assert cli("secret", "scan", "--space", "ops")["elsewhere"] == []


def test_a_secret_in_a_reason_is_found_by_a_scan_and_by_an_erasure(cli):
    cli("memory", "retract", "plain", "--space", "team", "--reason", SAID)
    cli("review", "comment", "masked", "--space", "team", "--text", f"It was {SECRET}")
    assert ("team", "plain") in found(cli("secret", "scan"))

    report = cli("memory", "erase", "turn", "--space", "team", "--reason", "A secret")

    assert {"agent": "team", "id": "plain"} in report["copies"]
    assert {"agent": "team", "id": "masked"} in report["mentions"]
