"""What copying from a web page, or a generator, does to a skill's header and an employee's file."""

import pytest

from tests.support.factories import DATA, write_files

CASES = DATA / "field-cases"
HEADER = "---\nname: label-check\ndescription: Check a label.\n---\nRead it.\n"


def read_skill(cli, tmp_path, text):
    report = cli("import", "--skills", write_files(tmp_path, {"label-check/SKILL.md": text}), "--write")
    skill = cli("skill", "show", "label-check")
    assert skill["description"] == "Check a label."
    assert skill["body"] == "Read it."
    return str(report["warnings"])


def test_the_field_cases(cli):
    report = cli("import", "--skills", CASES / "skill-comment-above-header")
    refusal = cli.refusal("employee", "import", CASES / "employee-no-break-space.yaml")

    assert [skill["name"] for skill in report["skills"]] == ["label-check"]
    assert "line 1" in refusal
    assert "no-break" in refusal


@pytest.mark.parametrize(
    "above",
    ["<!-- a -->\n", "\n<!--\n---\nLicence\n-->\n\n<!-- b -->\n", "# SPDX: MIT\n# b\n", "[//]: # (a)\n"],
)
def test_comments_may_stand_above_a_skills_header(cli, tmp_path, above):
    assert "comment above" in read_skill(cli, tmp_path, above + HEADER)


@pytest.mark.parametrize(
    ("old", "new"), [(": ", ":\xa0"), ("description: ", "description: >\n\xa0\xa0"), ("name:", "name\u202f:")]
)
def test_a_skills_header_is_read_through_no_break_spaces(cli, tmp_path, old, new):
    assert "no-break" in read_skill(cli, tmp_path, HEADER.replace(old, new).replace("---", "---\xa0"))


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.yaml", "id: a\nsoul:\n\xa0\xa0identity: b\n", "line 3: the character U+00A0, no-break space"),
        ("a.yaml", "id: a\nsoul:\n  identity:\u202fb\n", "line 3: the character U+202F, narrow no-break"),
        ("a.yaml", "id: a\nsoul: {identity: b}\nskills:\n  -\xa0c\n", "line 4: the character U+00A0"),
        ("a.yaml", "id\xa0: a\nsoul: {identity: b}\n", "line 1: the character U+00A0"),
        (
            "a.yaml",
            "id: a\nsoul:\n  identity: |\n    Note:\xa0b\n  name:\xa0c\n",
            "line 5: the character U+00A0",
        ),
        ("a.json", '{"id": "a",\n\xa0"soul": {}}', "line 2, column 1: the character U+00A0"),
        ("a.yaml", "<!-- Generated -->\nid: a\n", "HTML comment"),
    ],
)
def test_an_employees_refusal_names_the_cause(cli, tmp_path, name, text, words):
    assert words in cli.refusal("employee", "import", write_files(tmp_path, {name: text}))


@pytest.mark.parametrize("identity", ["Attention\xa0:\xa0oui", "|\n    Note\xa0:\xa0oui\n    \xa0-\xa0non"])
def test_a_no_break_space_in_a_value_is_kept(cli, tmp_path, identity):
    folder = write_files(tmp_path, {"a.yaml": f"id: a\nsoul:\n  identity: {identity}\n"})

    cli("employee", "import", folder, "--write")

    assert "\\xa0:\\xa0oui" in str(cli("employee", "show", "a"))
