"""Small inputs in the shapes that bug reports and real files show."""

import json

import pytest

from memory.models import Record
from tests.support.factories import DATA

MASKING = ("claude-code-masked-as-secret.jsonl", "claude-password-in-russian.jsonl")
CASES = [
    one | {"path": DATA / folder / one["file"]}
    for folder in ("field-cases", "report-cases")
    for one in json.loads((DATA / folder / "expected.json").read_bytes())
    if one["command"] == "import" and one["file"] not in MASKING
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_gives_what_was_said_and_nothing_else(cli, case):
    result = cli.run("import", case["path"], "--write", "--json")

    stored = [(record.data["role"], record.text) for record in Record.objects.order_by("id")]
    for role, words in case["turns"]:
        assert any(role == speaker and words in text for speaker, text in stored), words
    for words in case.get("absent", ()):
        assert not any(words in text for _, text in stored), words
    assert len(stored) == case.get("count", len(stored))
    reasons = " ".join(problem["reason"] for problem in result.json["problems"])
    assert all(words in reasons for words in case.get("message", ()))
    assert "format has changed" not in reasons
