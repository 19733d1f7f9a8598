"""Where history goes when nobody names a space."""

import os
import pty
import re
import subprocess

import pytest
from django.test import Client

from tests.conftest import signed_in
from tests.support.factories import START, claude_lines, upload, write_files
from tests.support.installation import COMMAND
from tests.support.pages import button

LINES = claude_lines("My salary talk is on Friday.", "Noted.")
TURN = {"key": "k1", "role": "user", "text": "My salary talk is on Friday.", "at": START.isoformat()}
SENT = {"sessions": [{"id": "s1", "source": "claude", "turns": [TURN]}]}


@pytest.fixture
def history(tmp_path):
    return write_files(tmp_path / "history", {"a.jsonl": LINES})


def spaces_of_sessions(cli):
    return [one["agent"] for one in cli("session", "list")]


def test_an_upload_to_the_api_goes_to_the_senders_own_space(cli, api, api_as, work):
    api.post("/api/v1/imports/sessions", {"files": upload("a.jsonl", LINES), "write": True})
    work()

    assert spaces_of_sessions(cli) == ["mel-private"]
    assert api_as("admin").read("/sessions")["items"] == []


def test_capture_makes_the_space_only_when_it_has_turns_to_store(cli, api):
    question = {"sessions": [{"id": "s1", "keys": ["k1"]}]}
    answer = api.send("POST", "/capture/missing?details=true", question).json()
    assert answer["agent"] == "mel-private"
    assert answer["private"] is True
    assert cli("space", "list") == []

    assert api.send("POST", "/capture/turns", SENT).json()["new"] == [1]

    assert spaces_of_sessions(cli) == ["mel-private"]
    assert api.send("POST", "/capture/missing", question).json() == {"missing": []}


def test_history_goes_to_no_space_that_others_read_or_are_about_to(cli, api):
    cli("space", "create", "mel-private")
    api.send("POST", "/spaces", {"name": "hiring", "private": True})

    api.send("POST", "/capture/turns", SENT)

    assert spaces_of_sessions(cli) == ["mel-private-2"]


def test_a_token_that_someone_else_made_must_name_a_space(cli, api, api_as):
    token = api_as("admin").send("POST", "/tokens", {"name": "mel"}).json()["token"]
    borrower = Client(headers={"Authorization": f"Bearer {token}"})

    refusal = borrower.post("/api/v1/capture/turns", SENT, "application/json")

    assert "Make your own token" in refusal.json()["detail"]
    assert spaces_of_sessions(cli) == []


def test_the_page_imports_privately_and_says_when_nothing_was_new(cli, member, work):
    def import_once():
        button(member.get("/import/sessions/"), "Preview", -1).press(files=upload("a.jsonl", LINES))
        button(member.get(f"/jobs/{work().pk}/"), "Import").press()
        return member.get(f"/jobs/{work().pk}/").text

    assert "Imported into" in import_once()
    assert spaces_of_sessions(cli) == ["mel-private"]

    again = import_once()
    assert "Nothing new was imported" in again
    assert "Imported into" not in again


def test_the_command_line_needs_a_space_once_there_are_several_people(cli, admin, history):
    assert cli("import", history)["agent"] == "team"

    cli("user", "add", "bob", "--role", "viewer")

    assert "--space" in cli.refusal("import", history, "--write")
    assert "--space" in cli.refusal("connect", "claude", "--capture", "shop")
    assert spaces_of_sessions(cli) == []
    assert cli("import", history, "--space", "team", "--write")["new"] == 2


def test_connect_keeps_the_new_token_when_the_space_is_changed(member):
    page = button(member.get("/connect/"), "Make a token for my laptop").press()
    [token] = set(re.findall(r"ALEMBIC_TOKEN=(alb_\S+)", page.text))
    assert "--space mel-private --write" in page.text

    changed = member.get("/connect/", button(page, "Choose").fields | {"agent": "team"}).text

    assert f"ALEMBIC_TOKEN={token}" in changed
    assert "--space team --write" in changed


@pytest.mark.parametrize(("choice", "space"), [("Make them private", "ada-private"), ("Leave them", "team")])
def test_the_admin_chooses_before_a_second_person_is_invited(cli, admin, history, choice, space):
    cli("import", history, "--write")

    question = button(admin.get("/people/"), "Make their link").press(name="bob")
    assert "1 session" in question.text
    assert len(cli("user", "list")) == 1

    assert "Send this link to bob" in button(question, choice).press().text
    assert spaces_of_sessions(cli) == [space]
    assert "Send this link to cy" in button(admin.get("/people/"), "Make their link").press(name="cy").text


def test_the_admin_chooses_before_a_domain_may_join(cli, admin, history):
    cli("import", history, "--write")

    question = admin.post("/people/sso/", {"domain": "acme.com", "role": "member"})
    assert cli("sso", "show")["domains"] == []
    button(question, "Make them private").press()

    assert spaces_of_sessions(cli) == ["ada-private"]
    assert cli("sso", "show")["domains"] == [{"domain": "acme.com", "role": "member"}]


def test_an_old_page_takes_nothing_from_a_colleague(cli, admin, history):
    cli("import", history, "--write")
    question = button(admin.get("/people/"), "Make their link").press(name="bob")
    signed_in("mel", "member")

    assert "nothing was moved" in button(question, "Make them private").press().text
    assert spaces_of_sessions(cli) == ["team"]


def test_a_script_is_told_what_a_second_person_could_read(cli, admin, history):
    cli("import", history, "--write")

    assert "able to read 1 session" in cli.run("user", "add", "bob", "--role", "viewer").err


def test_a_terminal_is_asked_before_a_second_person_could_read_sessions(installation, history):
    installation("user", "add", "ada", "--role", "admin")
    installation("import", history, "--write")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\n")

    command = [COMMAND, "user", "add", "bob", "--role", "viewer"]
    subprocess.run(command, stdin=terminal, env=installation.env, capture_output=True, check=True)

    assert spaces_of_sessions(installation) == ["ada-private"]


def test_sessions_move_only_if_the_second_person_is_added(cli, admin, history):
    cli("import", history, "--write")

    assert cli.refusal("user", "add", "no name!", "--role", "viewer", "--history", "private")
    assert spaces_of_sessions(cli) == ["team"]

    cli("user", "add", "bob", "--role", "viewer", "--history", "private")

    assert spaces_of_sessions(cli)[0].endswith("-private")


@pytest.mark.parametrize("choice", ["open", "private"])
def test_the_api_takes_the_choice_about_a_second_persons_reading(cli, api_as, history, choice):
    cli("import", history, "--write")
    api, bob = api_as("admin"), {"name": "bob", "role": "viewer"}

    assert api.send("POST", "/users", bob | {"history": choice}).status_code == 201
    assert (spaces_of_sessions(cli) == ["team"]) is (choice == "open")
    assert api.send("POST", "/users", bob | {"name": "cy"}).status_code == 201
