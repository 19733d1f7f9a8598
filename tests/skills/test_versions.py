import re

import pytest

from skills.models import Skill, SkillFile
from tests.support.factories import hire, skill_text, upload, write_files, zipped
from tests.support.pages import button

BODY = "See [the list](./references/a%20b.md#top), [nothing](gone.md) and [the web](https://example.com/)."


@pytest.fixture
def stored(cli, tmp_path):
    def store(body=BODY):
        files = {"sow/SKILL.md": skill_text("sow", body), "sow/references/a b.md": "Kale"}
        return cli("import", "--skills", write_files(tmp_path, files), "--write")

    return store


def preview(client, work, file):
    client.post("/import/skills/", {"files": file})
    return client.get(f"/jobs/{work().pk}/")


def test_a_bare_skill_md_keeps_the_support_files(cli, member, work, stored):
    stored()

    assert "unchanged" in preview(member, work, upload("SKILL.md", skill_text("sow", BODY))).text
    button(preview(member, work, upload("SKILL.md", skill_text("sow", "Later."))), "Import").press()
    work()

    skill = cli("skill", "show", "sow")
    assert skill["body"] == "Later."
    assert skill["files"] == [{"path": "references/a b.md", "size": 4}]


def test_a_folder_that_lacks_a_support_file_says_so_first(member, work, stored):
    stored()

    page = preview(member, work, upload("s.zip", zipped({"sow/SKILL.md": skill_text("sow")})))

    assert "lacks 1 support file that the last one had: references/a b.md" in page.text


@pytest.mark.parametrize("was_new", [True, False])
def test_a_preview_does_not_overwrite_what_a_colleague_imported_since(cli, member, work, stored, was_new):
    if not was_new:
        stored()
    files = zipped({"sow/SKILL.md": skill_text("sow", "Mine."), "reap/SKILL.md": skill_text("reap")})
    confirm = button(preview(member, work, upload("s.zip", files)), "Import")
    stored("Theirs.")

    confirm.press()

    assert "since your preview" in member.get(f"/jobs/{work().pk}/").text
    assert cli("skill", "show", "sow")["body"] == "Theirs."
    assert len(cli("skill", "list")) == 2


def test_a_version_has_its_own_links_and_token_count(cli, viewer, stored):
    stored()
    stored("Far longer. " * 500)
    address = Skill.objects.get().get_absolute_url()

    page = viewer.get(f"{address}versions/1/").text

    assert viewer.get(re.search(r'href="([^"]+)"[^>]*>the list', page)[1]).content == b"Kale"
    assert "gone.md" not in page.partition("as it was written")[0]
    assert 'href="https://example.com/"' in page
    assert "about 28<" in page
    assert cli("skill", "show", "sow", "--version", 1)["tokens"] == 28


@pytest.mark.parametrize("way", ["command", "api", "page"])
def test_a_skill_can_be_removed_once_no_employee_uses_it(cli, api, member, stored, way):
    stored()
    form = button(member.get(f"{Skill.objects.get().get_absolute_url()}remove/"), "Remove")
    remove = {
        "command": lambda: cli.run("skill", "remove", "sow").err,
        "api": lambda: api.delete("/api/v1/skills/sow").text,
        "page": lambda: form.press().text,
    }[way]
    hire(skills=["sow"])

    assert "ana" in remove()
    assert Skill.objects.count() == 1
    hire()
    remove()
    assert cli("skill", "list") == []
    assert SkillFile.objects.count() == 0
