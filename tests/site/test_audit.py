"""The audit log tells who did what, holds nobody's words, and can't be changed."""

import csv
import io
from importlib import import_module

import pytest
from django.apps import apps
from django.db import DatabaseError, transaction
from django.test import Client

from foundation.accounts import audit
from foundation.accounts.models import AuditEntry, User
from tests.support.factories import claude_lines, remember, write_files

pytestmark = pytest.mark.sql


def told(cli, *filters):
    return [(one["actor"], one["action"]) for one in reversed(cli("audit", *filters))]


def test_changes_to_people_access_and_money_are_told_without_private_words(cli, api_as):
    ada = api_as("admin")
    remember("The quokka deal is signed.", agent="ana", id="quokka-deal")
    for method, path, body in (
        ("POST", "/users", {"name": "bo", "role": "viewer"}),
        ("PATCH", "/users/bo", {"role": "member"}),
        ("POST", "/tokens", {"label": "quokka laptop"}),
        ("POST", "/spaces", {"name": "team"}),
        ("POST", "/shares", {"agent": "ana", "id": "quokka-deal", "to": "team"}),
        (
            "POST",
            "/erasures/record",
            {"agent": "ana", "id": "quokka-deal", "reason": "quokka", "with_shared": True},
        ),
        ("PUT", "/budgets", {"monthly_usd": 5}),
        ("PUT", "/prices", {"model": "m", "input": 1, "output": 2}),
    ):
        assert (answer := ada.send(method, path, body)).status_code < 300, answer.text

    assert [action for _, action in told(cli, "--by", "ADA") if action != "person.link-made"] == [
        "person.added",
        "person.changed",
        "token.created",
        "space.created",
        "share.record",
        "erasure.ordered",
        "budget.set",
        "setting.price-set",
    ]
    assert "quokka" not in str(cli("audit"))
    assert ada.read("/audit", action="budget")["items"] == cli("audit", "--action", "budget.set")
    assert cli("audit", "--until", "2020-01-01") == []
    assert "The areas are" in cli.run("audit", "--action", "nothing").err


def test_a_refused_change_leaves_no_entry(cli, api_as):
    ada = api_as("admin")
    assert ada.send("POST", "/calls/7/resolve", {"billed": True}).status_code == 404
    assert ada.send("PATCH", "/users/ada", {"role": "viewer"}).status_code == 409
    assert told(cli, "--by", "ada") == []


def test_sign_ins_are_told_but_not_a_name_that_nobody_has(cli):
    user = User(name="bo", role="member")
    user.set_password("a long enough password")
    user.save()
    for name, password in (("hunter2-typed-here", "x"), ("BO", "wrong"), ("bo", "a long enough password")):
        Client().post("/sign-in/", {"name": name, "password": password})

    assert told(cli, "--action", "sign-in") == [
        ("someone unknown", "sign-in.refused"),
        ("bo", "sign-in.accepted"),
    ]
    assert cli("audit", "--action", "sign-in.refused")[0]["subject"].startswith("as bo, ")


def test_the_database_refuses_to_change_an_entry():
    audit.note("ada", "setting", "passwords-off")
    for change in (lambda: AuditEntry.objects.update(actor="bo"), AuditEntry.objects.all().delete):
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            change()


def test_a_subject_stays_text_on_the_page_and_in_a_spreadsheet(cli, admin, api_as):
    api_as("admin").send("PUT", "/prices", {"model": "m", "input": 1, "output": 2})
    audit.note("ada", "setting", "price-removed", "=SUM(A1)<b>")

    assert "=SUM(A1)&lt;b&gt;" in admin.get("/audit/?about=sum").text
    for text in (admin.get("/audit/?about=sum&csv=1").text, cli.run("audit", "--csv", "--about", "sum").out):
        assert [row["subject"] for row in csv.DictReader(io.StringIO(text))] == ["'=SUM(A1)<b>"]


def test_an_upgrade_begins_the_log_with_the_other_histories_once(cli, api_as, monkeypatch, tmp_path):
    with monkeypatch.context() as before_the_log:
        before_the_log.setattr(audit, "note", lambda *entry: None)
        ada = api_as("admin")
        for ident in ("quokka-deal", "quokka-price"):
            remember(f"The {ident} is signed.", agent="ana", id=ident)
        cli("space", "create", "team")
        cli("import", write_files(tmp_path, {"a.jsonl": claude_lines("A quokka.", "Noted.")}), "--write")
        cli("session", "move", "s1", "--space", "team", "--to", "ana")
        ada.send("POST", "/shares", {"agent": "ana", "id": "quokka-deal", "to": "team"})
        ada.send("POST", "/erasures/record", {"agent": "ana", "id": "quokka-price", "reason": "quokka"})
        ada.send("PUT", "/budgets", {"monthly_usd": 5})
    assert cli("audit") == []

    for _ in range(2):
        import_module("memory.migrations.0039_audit_earlier_events").fill(apps, None)

    entries = [(one["actor"], one["action"], one["subject"]) for one in cli("audit")]
    for entry in (
        ("not recorded", "person.added", "ada"),
        ("command line", "space.changed", "team: command line created it, open."),
        ("command line", "share.session", "2 records from team to ana, on that day"),
        ("ada", "share.record", "a semantic record, from ana to team"),
        ("ada", "erasure.ordered", "1 record in ana, on that day"),
        ("ada", "budget.set", "everything: $5.00 a month"),
    ):
        assert entries.count(entry) == 1, entries
    assert "quokka" not in str(entries)
