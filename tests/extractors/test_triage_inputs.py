import json
import subprocess
import sys
import time

import pytest

from extractors.triage.core.issues import MAX_BYTES, MAX_ISSUE_CHARACTERS, MAX_ISSUES
from foundation.web.filters import markdown

BUG = {"title": "Não funciona", "body": None, "number": "12", "user": {"login": "ana"}}
FEATURE = {"title": "Add dark mode", "body": "Please.\r\n"}
LINES = f"{json.dumps(BUG)}\n\n{json.dumps(FEATURE)}\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("text", ["<!-- a\nb -->\n\n# Não funciona\nAo salvar.", json.dumps(BUG, indent=2)])
def test_one_issue_is_read_as_windows_saves_it(cli, text, encoding):
    verdict = cli("triage", "-", stdin=text.replace("\n", "\r\n").encode(encoding))

    assert verdict["title"] == "Não funciona"
    assert verdict["type"] == "bug"


@pytest.mark.parametrize("text", [LINES, json.dumps([BUG, FEATURE], indent=2)])
def test_many_issues_give_a_list_in_order(cli, text):
    verdicts = cli("triage", "-", stdin=text.encode())

    assert [(one["number"], one["type"]) for one in verdicts] == [(12, "bug"), (None, "feature")]


@pytest.mark.parametrize("content", [BUG, [BUG]])
def test_a_jsonl_file_of_one_issue_still_gives_a_list(cli, tmp_path, content):
    (path := tmp_path / "one.jsonl").write_text(json.dumps(content))

    assert [one["type"] for one in cli("triage", path)] == ["bug"]


@pytest.mark.parametrize("title", ["[Bug] Save", "{name} is wrong"])
def test_a_title_in_brackets_is_not_json(cli, title):
    assert cli("triage", "-", stdin=title.encode())["type"] == "bug"


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b" \n", "empty"),
        (b"%PDF-1.7", "plain text"),
        (LINES.encode() + b'{"title": ', "Line 4: Not valid JSON"),
        (b'[{"title": "a"}, {"title": 1}]', "Item 2: 'title' must be text"),
        (b'{"message": "Not Found"}', "'title' and 'body'"),
        (b"a" * (MAX_BYTES + 1), "8 MB"),
        (b"a" * (MAX_ISSUE_CHARACTERS + 1), "1,000,000 characters"),
        (b'{"title": "a"}\n' * (MAX_ISSUES + 1), "10,000 issues"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_in_one_line(cli, data, named):
    assert named in cli.refusal("triage", "-", stdin=data)


@pytest.mark.parametrize(
    "unit", [" ", "a.", "1.", "`", "**a", "![", "<a ", "<!---->", "not a ", "\u0301\u0316"]
)
def test_one_huge_line_is_quick(cli, unit):
    began = time.process_time()

    verdict = cli("triage", "-", stdin=f"Crash\nx{unit * (300_000 // len(unit))}x".encode())

    assert verdict["type"] == "bug"
    assert time.process_time() - began < 5


def test_markdown_reads_well(cli):
    assert cli.run("triage", "-", stdin=b"Typo in v2").out == (
        "## `Typo in v2`\n\n"
        "- **Type:** bug\n  - `Typo` (title, +2.3): `Typo in v2`\n"
        "- **Priority:** low\n  - `Typo` (title, +3): `Typo in v2`\n"
        "- **Missing:** steps to reproduce, the expected result\n"
    )


def test_an_issue_s_text_acts_on_neither_markdown_nor_the_terminal(cli):
    out = cli.run("triage", "-", stdin=b"Crash \x1b[2J `` [a](https://example.com) <b>x</b> `").out

    assert "\x1b" not in out
    assert "<a " not in markdown(out)
    assert "&lt;b&gt;x" in markdown(out)


def test_other_commands_do_not_load_the_rules():
    script = (
        "import django, sys; django.setup(); import alembic_site.cli.app as cli; cli.assemble();"
        "sys.exit('extractors.triage.core.rules' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


TABLE = 'ID,Summary,Status,Description\n12,Crash on save,Open,"It crashes,\nevery time."\n,,,\n13,Add dark mode,Open,\n'


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("above", [None, "", "Exported issues\n\n"])
def test_a_csv_gives_an_issue_for_each_row(cli, tmp_path, delimiter, above):
    data = ((above or "") + TABLE).replace(",", delimiter).replace("\n", "\r\n").encode("utf-8-sig")
    (path := tmp_path / "issues.csv").write_bytes(data)

    verdicts = cli("triage", "-", stdin=data) if above is None else cli("triage", path)

    assert [(one["number"], one["type"]) for one in verdicts] == [(12, "bug"), (13, "feature")]


@pytest.mark.parametrize(
    "text", [f"Import crashes on this file\n{TABLE}", "Title, when empty crashes\nAlways."]
)
def test_an_issue_that_only_mentions_columns_is_one_issue(cli, text):
    assert cli("triage", "-", stdin=text.encode())["type"] == "bug"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("1,Crash on save\n", "no column called Title"),
        ("title,body\nCrash,It fails, always\n", "Line 2 has more cells"),
        ('title,body\nA,b\nCrash,"It fails\nB,c\n', "Line 3 has a quote"),
    ],
)
def test_a_csv_that_would_be_misread_is_refused(cli, tmp_path, text, named):
    (path := tmp_path / "issues.csv").write_text(text)

    assert named in cli.refusal("triage", path)
