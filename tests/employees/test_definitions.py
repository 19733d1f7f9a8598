import json
import re

import pytest
import yaml

from employees.models import Employee
from tests.support.factories import SAVED_AS, employee_file, hire, skill_text, upload, write_files
from tests.support.pages import button

WHOLE = {
    "id": "release-manager",
    "soul": {
        "name": "Gestão",
        "identity": "Line one.\nLine: two.",
        "modelPreferences": {"primary": "a", "fallback": "b"},
    },
    "skills": ["zeta", "404"],
    "memory": {
        "stores": ["decision", "semantic"],
        "agents": ["team", "release-manager"],
        "includePending": True,
    },
    "limits": {"maxOutputTokens": 100, "memoryTokens": 500, "monthlyBudgetUsd": "1.5"},
    "connectors": [{"name": "github", "type": "mcp", "config": {"repo": "a/b"}}],
    "schedule": [
        {"cron": "0 9 * * 1", "timezone": "Europe/Lisbon", "goal": "List blockers.", "online": False}
    ],
}
FORM = {
    "based_on": 0,
    "id": "ana",
    "identity": "You keep\r\nthe books.",
    "own_memory": "on",
    "max_output_tokens": 4096,
    "memory_tokens": 2000,
    "schedule-TOTAL_FORMS": 1,
    "schedule-INITIAL_FORMS": 0,
}


@pytest.fixture
def skills(cli, tmp_path):
    files = {f"{name}/SKILL.md": skill_text(name) for name in ("zeta", "404")}
    cli("import", "--skills", write_files(tmp_path / "skills", files), "--write")


@pytest.mark.usefixtures("skills")
@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_file_survives_import_and_export(cli, tmp_path, form):
    source = write_files(tmp_path / "in", {"a.json": WHOLE})
    assert cli("employee", "import", source)["written"] is False
    assert cli("employee", "list") == []
    cli("employee", "import", source, "--write")

    cli("employee", "export", tmp_path / "out", "--format", form)

    assert yaml.safe_load((tmp_path / "out" / f"release-manager.{form}").read_bytes()) == WHOLE
    assert cli("employee", "import", tmp_path / "out", "--write")["employees"][0]["change"] == "unchanged"
    assert cli("employee", "show", "release-manager").items() >= {**WHOLE, "version": 1}.items()


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("name", ["a.JSON", "a.yml"])
def test_a_file_is_read_however_it_was_saved(cli, tmp_path, save, name):
    file = {"id": "ana", "soul": {"identity": "Café\ncom leite."}}
    text = (
        json.dumps(file, indent=2, ensure_ascii=False)
        if "JSON" in name
        else yaml.dump(file, allow_unicode=True)
    )

    cli("employee", "import", write_files(tmp_path, {name: save(text)}), "--write")

    shown = cli("employee", "show", "ana")
    assert shown["soul"]["identity"] == "Café\ncom leite."
    assert shown["memory"].items() >= {"stores": [], "agents": ["ana"]}.items()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"skils": []}, "skils"),
        ({"soul": {"identity": "x", "mood": "y"}}, "soul.mood"),
        ({"soul": {"name": "x"}}, "soul.identity"),
        ({"skills": ["ghost"]}, "ghost"),
        ({"memory": {"stores": ["dreams"]}}, "dreams"),
        ({"id": "../up"}, "../up"),
        ({"schedule": [{"cron": "99 * * * *", "goal": "x"}]}, "99 * * * *"),
        ({"schedule": [{"cron": "0 0 31 2 *", "goal": "x"}]}, "0 0 31 2 *"),
        ({"schedule": [{"cron": "* * * * *", "goal": "x", "timezone": "Mars/Base"}]}, "Mars/Base"),
        ({"connectors": [{"name": "gh", "config": {"apiKey": "x"}}]}, "apiKey"),
        ({"connectors": [5]}, "connectors.0"),
    ],
)
def test_a_bad_file_is_refused_by_name(cli, tmp_path, change, named):
    write_files(tmp_path, {"a.json": employee_file() | change})

    assert named in cli.refusal("employee", "import", tmp_path, "--write")
    assert not Employee.objects.exists()


@pytest.mark.parametrize(
    "text", ["a: &a [x]\nb: *a", "id: a\nid: b", "!!python/object/apply:os.getcwd []", "[" * 9000, ""]
)
def test_bad_yaml_costs_only_its_own_file(cli, tmp_path, text):
    report = cli(
        "employee",
        "import",
        write_files(tmp_path, {"bad.yaml": text, "good.json": employee_file()}),
        "--write",
    )

    assert [problem["path"] for problem in report["problems"]] == [str(tmp_path / "bad.yaml")]
    assert Employee.objects.get().slug == "ana"


def test_a_change_makes_a_version_and_its_page_shows_the_difference(member, api):
    hire(identity="First.")
    hire(identity="Second.")

    versions = api.read("/employees/ana/versions")["items"]

    assert [(v["version"], v["definition"]["soul"]["identity"]) for v in versions] == [
        (2, "Second."),
        (1, "First."),
    ]
    assert '"removed">-  identity: First.' in member.get("/employees/ana/versions/").text


def test_an_archived_employee_is_kept_but_cannot_run(cli):
    hire()
    cli("employee", "archive", "ana")

    assert cli("employee", "list") == []
    assert "archived" in cli.refusal("employee", "run", "ana", "--goal", "Work")
    cli("employee", "restore", "ana")
    assert cli("employee", "run", "ana", "--goal", "Work")["request_id"] == "employee-ana"


@pytest.mark.usefixtures("skills")
def test_the_form_hires_and_keeps_what_was_typed_when_it_is_refused(member):
    chosen = {
        **FORM,
        "skills": ["zeta"],
        "stores": ["semantic"],
        "agents": ["team"],
        "schedule-0-goal": "Report",
    }

    refused = member.post("/hire/", {**chosen, "schedule-0-cron": "often"}).text
    member.post("/hire/", {**chosen, "schedule-0-cron": "0 9 * * 1"})

    assert "&#x27;often&#x27; is not a usable cron" in refused
    assert 'value="zeta" checked' in refused
    file = Employee.objects.get().file
    assert file["soul"]["identity"] == "You keep\nthe books."
    assert file["skills"] == ["zeta"]
    assert file["memory"]["agents"] == ["ana", "team"]
    assert "is taken" in member.post("/hire/", FORM).text


@pytest.mark.usefixtures("skills")
@pytest.mark.parametrize("who", ["member", "admin"])
def test_saving_the_form_untouched_changes_nothing(cli, tmp_path, request, who):
    client = request.getfixturevalue(who)
    cli("employee", "import", write_files(tmp_path / "in", {"a.json": WHOLE}), "--write")
    form = client.get("/employees/release-manager/edit/").context["form"]
    fields = [*form, *form.schedules.management_form, *(field for row in form.schedules for field in row)]
    data = {field.html_name: field.value() for field in fields if field.value() not in (None, False)}
    data |= {"skills": sorted(data["skills"]), "agents": ["team"], "schedule-MIN_NUM_FORMS": 0}

    assert "Nothing had changed" in client.post("/employees/release-manager/edit/", data, follow=True).text


def test_one_edit_does_not_silently_undo_another(member):
    hire(identity="First.")
    hire(identity="Second.")

    assert "Someone saved version 2" in member.post("/employees/ana/edit/", {**FORM, "based_on": 1}).text
    assert Employee.objects.get().version == 2


@pytest.mark.parametrize(
    "change", [{"connectors": ["github"]}, {"limits": {"monthlyBudgetUsd": 99}}, {"limits": {}}]
)
def test_only_an_admin_changes_connectors_or_a_budget(api_as, member, work, change):
    hire(limits={"monthlyBudgetUsd": 1})
    changed = employee_file(limits={"monthlyBudgetUsd": 1}) | change

    member.post("/import/employees/", {"files": upload("a.json", changed)})

    assert "Only an admin" in work().result["problems"][0]["reason"]
    assert api_as("member").send("PUT", "/employees/ana", changed).status_code == 403
    assert api_as("admin").send("PUT", "/employees/ana", changed).json()["version"] == 2


def test_hiring_with_only_the_required_fields_gives_a_dry_run_and_team_is_offered(member):
    page = member.get("/hire/")

    hired = button(page, "Hire").press(id="ana", identity="You keep the books.")

    assert 'name="agents" value="team"' in page.text
    assert button(hired, "Show the request").press(goal="Go").context["preview"].max_cost_usd > 0


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"id": "a b"}, "id"),
        ({"agents": ["ok", "a/b"]}, "agents"),
        ({"memory_tokens": "5"}, "memory_tokens"),
        ({"primary": "a b"}, "primary"),
        ({"schedule-0-cron": "soon", "schedule-0-goal": "Go"}, "cron"),
    ],
)
def test_a_refusal_stands_beside_its_field_and_names_no_key(member, typed, field):
    page = button(member.get("/hire/"), "Hire").press(**{"id": "ana", "identity": "You."} | typed)

    form = page.context["form"]
    [(name, [reason])] = (form.errors | form.schedules[0].errors).items()
    assert name == field
    assert re.search(r"'(memory|limits|soul|schedule|id)\b", reason) is None


def test_a_confirmed_preview_does_not_replace_what_a_colleague_saved_since(member, work):
    member.post("/import/employees/", {"files": upload("a.json", employee_file())})
    confirm = button(member.get(f"/jobs/{work().pk}/"), "Import")
    hire(identity="A colleague's.")

    confirm.press()

    assert "since your preview" in work().result["problems"][0]["reason"]
    assert Employee.objects.get().file["soul"]["identity"] == "A colleague's."
