"""What triage concludes. Every issue here is model-written and model-labelled, except the shared data."""

import json

import pytest

from benchmarks.triage import macro_f1
from tests.support.factories import shared_data


@pytest.fixture
def triage(cli):
    return lambda text: cli("triage", "-", stdin=text.encode())


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("App crashes when I click Save", "bug"),
        ("Export fails with a 500 error\nHi, I tried twice and it crashes. Thanks!", "bug"),
        ("Totals are wrong in the report\nWhen I add a row, I get 12 instead of 14.", "bug"),
        ("Login doesn’t work", "bug"),
        ("O aplicativo trava ao salvar", "bug"),
        ("Exportacao nao funciona", "bug"),
        ("Relatório\nO botão parou de funcionar depois da atualização.", "bug"),
        ("Add button crashes the app", "bug"),
        ("Export button does nothing", "bug"),
        ("Cannot save my file\nWhen I click save I get an error. I tried twice.", "bug"),
        ("Não consigo fazer login\nQuando clico em entrar aparece erro 500.", "bug"),
        ("Add dark mode", "feature"),
        ("Feature: prevent data loss with autosave", "feature"),
        ("Clearer error messages\nIt would be nice to see the file's name.", "feature"),
        ("Exportação em CSV\nSeria ótimo poder exportar.", "feature"),
        ("How do I change the port?", "question"),
        ("Como configuro o proxy?", "question"),
        ("Proxy\n### Issue type\n\nSupport", "question"),
        ("Proxy\n- [ ] Bug\n- [x] Feature request\n- [ ] Question", "feature"),
        ("Proxy\nThis is not a bug. How can I set it?", "question"),
        ("Not a bug", "unclear"),
        ("Tuesday\nHi, my notes from the meeting. Thanks!", "unclear"),
    ],
)
def test_the_type_comes_with_the_issue_s_own_words(triage, text, kind):
    verdict = triage(text)

    assert verdict["type"] == kind
    assert {one["value"] for one in verdict["evidence"] if one["about"] == "type"} == {kind} - {"unclear"}
    for one in verdict["evidence"]:
        assert one["quote"] in text
        assert one["quote"][one["offset"] :].startswith(one["words"])


@pytest.mark.parametrize(
    "body",
    [
        "## Describe the bug\n\n## Steps to reproduce\n1.\n2.\n\n## Expected\n_No response_\n## Version",
        "**Describe the bug**\nA clear and concise description of what the bug is.\n**Version:**",
        "Steps to reproduce:\nExpected result:\nVersion:\nError:",
        "- [ ] Bug: it crashes\n- [ ] Security vulnerability",
        "- [x] I have searched the open issues for this bug or crash",
        "<!-- Is it a crash?\n\nDescribe the error. -->",
        "<!-- never closed, urgent crash",
        "```\nerror: crash, data loss\n```",
        "~~~~\n~~~\ncrash\n~~~~",
        "Output\n\n    fatal error: crash",
        "See `crash()` and https://example.com/bug?error",
        "No crash or error. It is not a bug, and there is no data loss.",
        "It doesn't crash, and this isn't a security vulnerability.",
        "Não é um bug. Não trava, sem erro nem perda de dados.",
    ],
)
def test_templates_code_and_negations_conclude_nothing(triage, body):
    verdict = triage(f"Settings\n{body}")

    assert [verdict[key] for key in ("type", "priority", "labels", "evidence")] == ["unclear"] * 2 + [[]] * 2
    assert verdict["missing"] == ["steps", "version", "expected"]


def test_a_comment_s_opening_inside_code_hides_nothing(triage):
    assert triage("Editor\nType `<!--`\n```\n<!--\n```\nand it crashes")["type"] == "bug"


def test_no_is_not_a_negation_in_portuguese(triage):
    assert triage("Erro no login")["labels"] == ["auth"]


@pytest.mark.parametrize(
    ("text", "priority", "labels", "words"),
    [
        ("Sync crashes and causes data loss", "critical", ["crash"], "data loss"),
        ("O site está fora do ar", "critical", [], "fora do ar"),
        ("Search stopped working\nThere is no workaround.", "high", ["regression"], "no workaround"),
        ("Typo in the README", "low", ["documentation"], "Typo"),
        ("Add an icon\nIt is not urgent.", "low", ["ui"], "not urgent"),
        ("Adicionar filtro\nNão é urgente.", "low", [], "Não é urgente"),
        ("Add a filter", "normal", [], None),
        ("How do I avoid data loss?", "normal", [], None),
    ],
)
def test_priority_and_labels_have_evidence(triage, text, priority, labels, words):
    verdict = triage(text)
    evidence = verdict["evidence"]

    assert verdict["priority"] == priority
    assert verdict["labels"] == labels
    assert next((one["words"] for one in evidence if one["about"] == "priority"), None) == words
    assert [one["value"] for one in evidence if one["about"] == "label"] == labels


@pytest.mark.parametrize(
    ("body", "missing"),
    [
        ("It takes 2.5 seconds on 127.0.0.1.", ["steps", "version", "expected"]),
        ("Version: unknown\nExpected: not sure", ["steps", "version", "expected"]),
        ("1. Open it\n2. Save\nOn Ubuntu 22.04. I expected a file.", []),
        ("## Steps\n### Linux\n```\nrun\n```\n## Expected\n## Version\n7", ["expected"]),
        ("**Passos:** abrir e salvar\n**Resultado esperado:** salvar\n**Versão:**", ["version"]),
    ],
)
def test_a_bug_report_is_told_what_it_lacks(triage, body, missing):
    assert triage(f"Crash on save\n{body}")["missing"] == missing


def test_a_feature_request_needs_no_steps(triage):
    assert triage("Add dark mode")["missing"] == []


def test_macro_f1_on_the_nlbse_2024_issues(cli):
    """Data of Kallis, Colavito, Al-Kaswan, Pascarella, Chaparro and Rani, labelled by five projects."""
    path = shared_data("triage") / "train.jsonl"
    labels = [json.loads(line)["label"] for line in path.read_bytes().splitlines()]

    answers = [verdict["type"] for verdict in cli("triage", path)]

    assert macro_f1(list(zip(labels, answers, strict=True))) >= 0.72
