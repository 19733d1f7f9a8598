import pytest

BILLING = "rules:\n  money:\n    label: billing\n    phrases: [invoice*, nota (fiscal|de crédito), 402]\n"


def test_the_data_folder_s_rules_reach_the_command_and_the_api(cli, api, settings, tmp_path):
    settings.HOME = tmp_path
    (tmp_path / "triage.yaml").write_text(BILLING, encoding="utf-16")

    assert cli("triage", "-", stdin=b"Nota de credito errada")["labels"] == ["billing"]
    assert api.send("POST", "/triage", {"title": "Status 402"}).json()["labels"] == ["billing"]

    (tmp_path / "triage.yaml").write_text("rules: 3")
    assert "triage.yaml" in api.send("POST", "/triage", {"title": "a"}).json()["detail"]


def test_a_file_replaces_and_disables_built_in_rules(cli, tmp_path):
    (path := tmp_path / "rules.yaml").write_text(
        "disable: [crash-label]\nrules:\n  crash: {type: feature, weights: {title: 7}, phrases: [crash test]}"
    )

    verdict = cli("triage", "-", "--rules", path, stdin=b"Crash test dummies")

    assert verdict["scores"] == {"bug": 0, "feature": 7, "question": 0}
    assert verdict["labels"] == []


def test_a_tie_is_unclear_and_shows_both_sides(cli, tmp_path):
    (path := tmp_path / "rules.yaml").write_text(
        "rules: {a: {type: bug, phrases: [red]}, b: {type: feature, phrases: [blue]}}"
    )

    verdict = cli("triage", "-", "--rules", path, stdin=b"Red and blue")

    assert verdict["type"] == "unclear"
    assert [one["words"] for one in verdict["evidence"]] == ["Red", "blue"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("rules: [", "Not valid YAML"),
        ("rule: {}", "Unknown key 'rule'"),
        ("disable: [crsh]", "Did you mean 'crash'?"),
        ("rules: {a: {phrases: [x]}}", "exactly one of"),
        ("rules: {a: {type: task, phrases: [x]}}", "'rules.a.type'"),
        ("rules: {a: {type: bug, phrases: [x], weights: {title: nan}}}", "'rules.a.weights.title'"),
        ("rules: {a: {type: bug, phrases: ['(a+)+$']}}", "is not a phrase"),
        ("rules: {a: {type: bug, phrases: ['(a|b']}}", "is not a phrase"),
        (f"rules: {{a: {{type: bug, phrases: ['{'(a|b)' * 30}']}}}}", "spellings"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(cli, tmp_path, text, named):
    (path := tmp_path / "ours.yaml").write_text(text)

    refusal = cli.refusal("triage", "-", "--rules", path, stdin=b"Crash")

    assert "ours.yaml" in refusal
    assert named in refusal
