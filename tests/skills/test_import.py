import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from skills.models import Skill, SkillVersion
from tests.support.factories import DATA, SAVED_AS, shared_data, skill_text, upload, write_files, zipped

CASES = json.loads((DATA / "skill-cases" / "expected.json").read_text(encoding="utf-8"))


def names(report):
    return [skill["name"] for skill in report["skills"]]


@pytest.mark.parametrize("case", CASES)
def test_each_case_gives_its_expected_result(cli, case):
    result = cli.run("import", "--skills", DATA / "skill-cases" / case, "--write", "--json")

    expected = CASES[case]
    if expected.get("error"):
        assert result.status == 1
        assert result.json["skills"] == []
        assert len(result.json["problems"]) == 1
    else:
        assert [(s["name"], s["description"]) for s in result.json["skills"]] == [
            (expected["name"], expected["description"])
        ]
        assert "\r" not in cli("skill", "show", expected["name"])["body"]


def test_every_real_sample_loads_and_survives_an_export(cli, tmp_path):
    report = cli("import", "--skills", shared_data("skill-samples"), "--write")
    cli("skill", "export", tmp_path)

    again = cli("import", "--skills", tmp_path)

    assert len(report["skills"]) == 42
    assert report["problems"] == []
    assert [skill["change"] for skill in again["skills"]] == ["unchanged"] * 42


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_skill_is_the_same_however_it_was_saved(cli, tmp_path, save):
    text = skill_text("café", body="Um.\n\nDois.")
    cli("import", "--skills", write_files(tmp_path / "a", {"x/SKILL.md": text}), "--write")

    report = cli("import", "--skills", write_files(tmp_path / "b", {"x/Skill.MD": save(text)}))

    assert [skill["change"] for skill in report["skills"]] == ["unchanged"]


def test_a_preview_writes_nothing_and_only_a_change_makes_a_version(cli, tmp_path):
    write_files(
        tmp_path,
        {"money/audit/SKILL.md": skill_text("audit", "First."), "money/audit/scripts/a.sh": b"\xff\x00"},
    )
    assert cli("import", "--skills", tmp_path)["written"] is False
    assert not Skill.objects.exists()

    for change in (
        {},
        {},
        {"money/audit/scripts/a.sh": "new"},
        {"money/audit/SKILL.md": skill_text("audit", "Second.")},
    ):
        cli("import", "--skills", write_files(tmp_path, change), "--write")

    latest, first = cli("skill", "show", "audit"), cli("skill", "show", "audit", "--version", 1)
    assert latest["version"] == 3
    assert latest["body"] == "Second."
    assert latest["category"] == "money"
    assert first["body"] == "First."
    assert first["files"] == [{"path": "scripts/a.sh", "size": 2}]


def test_every_skipped_candidate_is_named_and_hides_no_other(cli, tmp_path):
    outside = write_files(tmp_path / "outside", {"SKILL.md": skill_text("linked")})
    files = {
        "a/SKILL.md": skill_text("same"),
        "a/.env": "KEY=1",
        "b/SKILL.md": skill_text("same"),
        "bomb/SKILL.md": "---\nname: bomb\nx: " + "[" * 5000 + "\n---\n",
        "huge/SKILL.md": skill_text("huge", "x" * 2**21),
        ".old/c/SKILL.md": skill_text("hidden"),
    }
    root = write_files(tmp_path / "root", files)
    (root / "link").symlink_to(outside)
    (root / "loop").symlink_to(root)

    report = cli("import", "--skills", root)
    followed = cli("import", "--skills", root, "--follow-symlinks")

    reasons = {problem["path"].removeprefix(f"{root}/"): problem["reason"] for problem in report["problems"]}
    assert names(report) == ["same"]
    assert set(reasons) == {"b/SKILL.md", "bomb/SKILL.md", "huge/SKILL.md", "link", "loop"}
    assert f"{root}/a/SKILL.md" in reasons["b/SKILL.md"]
    assert "symbolic link" in reasons["link"]
    assert {f"{root}/.old", f"{root}/a/.env"} <= {warning["path"] for warning in report["warnings"]}
    assert names(followed) == ["same", "linked"]


def test_an_export_stays_in_its_folder_whatever_a_skill_is_called(cli, tmp_path):
    source = write_files(tmp_path / "in", {"a/SKILL.md": skill_text("../../escape"), "a/run.sh": "#!/bin/sh"})
    (source / "a/run.sh").chmod(0o755)
    cli("import", "--skills", source, "--write")

    cli("skill", "export", tmp_path / "deep" / "out")

    [script] = (tmp_path / "deep" / "out").rglob("run.sh")
    assert script.stat().st_mode & 0o100
    assert cli("import", "--skills", tmp_path / "deep" / "out")["skills"][0]["change"] == "unchanged"


def test_a_zip_is_previewed_then_imported_in_the_dashboard(member, work):
    files = {
        "skills/money/audit/SKILL.md": skill_text(
            "audit", "{{ secret }} <script>x</script> ![a](http://127.0.0.1/a.png)"
        ),
        "skills/money/audit/assets/page.html": "<script>x</script>",
        "skills/broken/SKILL.md": "No header",
        "../outside/SKILL.md": skill_text("outside"),
        "__MACOSX/skills/._SKILL.md": b"\x00\x05",
    }
    member.post("/import/skills/", {"files": upload("skills.zip", zipped(files))})
    preview = work()
    page = member.get(f"/jobs/{preview.pk}/").text
    assert "It has no header" in page
    assert "leads outside the zip" in page
    assert not Skill.objects.exists()

    member.post(f"/jobs/{preview.pk}/confirm/")
    work()

    skill = Skill.objects.get()
    page = member.get(skill.get_absolute_url()).text
    download = member.get(f"/skills/{skill.pk}/versions/1/files/{SkillVersion.objects.get().files.get().pk}/")
    assert skill.category == "money"
    assert "{{ secret }} &lt;script&gt;" in page
    assert '<img src="http' not in page
    assert download["Content-Type"] == "application/octet-stream"
    assert download["Content-Disposition"][:10] == "attachment"


def test_no_listing_loads_a_body(cli, member, api, tmp_path):
    cli("import", "--skills", write_files(tmp_path, {"a/SKILL.md": skill_text("audit")}), "--write")

    with CaptureQueriesContext(connection) as queries:
        listings = [
            str(cli("skill", "list")),
            str(api.read("/skills")),
            member.get("/skills/").text,
            member.get("/hire/").text,
        ]

    assert all("audit" in listing for listing in listings)
    assert not [query for query in queries if "skillversion" in query["sql"] or "skillfile" in query["sql"]]


def test_a_folder_with_no_skills_is_refused(cli, tmp_path):
    assert "No SKILL.md" in cli.refusal("import", "--skills", tmp_path)
    assert ".hermes/skills does not exist" in cli.refusal("import", "--skills")
