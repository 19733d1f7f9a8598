"""Signing in to a hosted connector by OAuth, against the official library's own server."""

import html
import json
import re
import socket
import subprocess
import time

import httpx2
import pytest
from django.test import Client
from django.utils import timezone

from employees.connectors.models import Grant, GrantValue, McpServer
from foundation.accounts.models import User
from tests.support.factories import hire
from tests.support.hosted import APP, run_hosted
from tests.support.provider import Reply


@pytest.fixture(scope="module")
def running():
    with run_hosted() as server:
        yield server


@pytest.fixture
def hosted(running, settings):
    settings.PUBLIC_URL = "http://127.0.0.1:8000"
    running.state(seconds=3600, delay=0, scope="", redirect="", refreshes=0, access={}, refresh={})
    return running


@pytest.fixture
def begin(hosted, admin):
    """Add the connector, and give what presses Sign in and returns where the provider sends the browser."""
    admin.post("/connectors/", {"name": "tracker", "url": hosted.url})

    def begin(**client):
        page = admin.post("/connectors/tracker/sign-in/", client).text
        return hosted.agree(html.unescape(re.search(r'href="([^"]*/authorize[^"]*)"', page)[1]))

    return begin


@pytest.fixture
def ask(cli, provider):
    hire(connectors=["tracker"])

    def ask(tool):
        provider.will(Reply("", tools=[(f"tracker__{tool}", {})]), "Finished.")
        return cli("chat", "ana", "--message", "Go", "--online")

    return ask


def test_an_admin_signs_in_and_no_token_is_shown_or_stored_plainly(cli, hosted, begin, admin, ask, caplog):
    caplog.set_level("DEBUG")
    assert "An admin must sign in." in admin.get("/").text

    page = admin.get(begin(), follow=True).text
    cli("connector", "allow", "tracker", "whoami")
    hosted.state(access={})
    turn = ask("whoami")

    assert "You have signed in to tracker." in page
    assert "acts as the account" in page
    assert turn["tools"][0]["result"] == "You came with [redacted credential]"
    state, rows = hosted.state(), [list(one.objects.values()) for one in (McpServer, Grant, GrantValue)]
    assert state["refreshes"] == 1
    everything = str([page, turn, rows, caplog.text, cli("connector", "list")])
    assert [secret for secret in state["issued"] if secret in everything] == []


def test_only_the_admin_who_began_it_can_finish_it_and_only_in_time(begin, admin, member):
    back, other = begin(), Client()
    other.force_login(User.objects.create(name="eve", role="admin"))

    assert "Only an admin" in member.get(back, follow=True).text
    assert "Somebody else began" in other.get(back, follow=True).text
    assert "Begin again" in admin.get(back.replace("state=", "state=x"), follow=True).text
    assert "refused at the provider" in admin.get(begin() + "&error=access_denied", follow=True).text
    GrantValue.objects.update(expires_at=timezone.now())
    assert "Begin again" in admin.get(back, follow=True).text
    assert McpServer.objects.get().needs_sign_in


def test_a_revoked_grant_asks_for_an_admin_and_a_new_one_keeps_allowances_and_approvals(
    cli, hosted, begin, admin, ask
):
    admin.get(begin())
    cli("connector", "allow", "tracker", "whoami")
    waiting = ask("file_ticket")["waiting"]
    hosted.state(access={}, refresh={})

    assert "must sign in again" in cli("connector", "list")[0]["error"]
    for page in ("/", "/connectors/"):
        assert "must sign in again" in admin.get(page).text
    admin.get(begin())

    assert "must sign in" not in admin.get("/").text
    assert json.loads(cli("approval", "allow", waiting)["tools"][0]["result"]) == {"ticket": 7}
    assert [one["name"] for one in cli("connector", "list")[0]["tools"] if one["allowed"]] == ["whoami"]


def test_a_connector_that_needs_a_sign_in_is_not_said_to_be_down(cli, begin, admin, provider):
    hire(
        connectors=["tracker"], schedule=[{"cron": "0 9 * * 1", "goal": "Go", "online": True, "tools": True}]
    )
    cli.run("schedule", "run", cli("schedule", "list")[0]["id"], "--online")

    page = admin.get("/employees/ana/").text

    assert ">needs a sign-in<" in page
    assert "tracker&#x27; needs a sign-in." in page
    assert provider.requests == []


def test_a_scope_that_a_call_lacked_is_asked_for_at_the_next_sign_in(cli, hosted, begin, admin, ask):
    admin.get(begin())
    cli("connector", "allow", "tracker", "file_ticket")
    hosted.state(scope="write")

    assert "more rights" in ask("file_ticket")["tools"][0]["result"]
    assert "more rights" in admin.get("/").text
    admin.get(begin())
    assert not ask("file_ticket")["tools"][0]["is_error"]


@pytest.mark.parametrize("change", ["remove", "replace"])
def test_the_tokens_go_with_the_connector(cli, hosted, begin, admin, change):
    admin.get(begin())
    late = begin()

    cli(
        "connector",
        *(["remove", "tracker"] if change == "remove" else ["add", "tracker", "--url", hosted.url]),
    )

    assert "Begin again" in admin.get(late, follow=True).text
    assert not GrantValue.objects.exists()
    assert hosted.state()["refresh"] == {}


def test_a_sign_in_does_not_displace_a_header_that_works(cli, hosted):
    hosted.state(access={"personal-token": {"client_id": "x", "scopes": []}})
    cli(
        "connector", "add", "tracker", "--url", hosted.url, "--header", "Authorization: Bearer personal-token"
    )

    assert "own credentials" in cli.refusal("connector", "sign-in", "tracker", "--paste")
    assert cli("connector", "list")[0]["error"] is None


def test_a_client_that_was_registered_by_hand_through_the_api(hosted, api_as):
    api = api_as("admin")
    hosted.state(redirect="http://127.0.0.1/unknown")
    assert api.send("POST", "/connectors", {"name": "tracker", "url": hosted.url}).json()["needs_sign_in"]
    refusal = api.send("POST", "/connectors/tracker/sign-in").text
    hosted.state(redirect=re.search(r"redirect address (\S+)", refusal)[1])

    def sign_in(client):
        url = api.send("POST", "/connectors/tracker/sign-in", client).json()["url"]
        return api.send("POST", "/connector-sign-ins", {"redirected_to": hosted.agree(url)})

    assert sign_in(APP).json()["signed_in_by"] == "ada"
    mistyped = sign_in(APP | {"client_secret": "walnut-and-plum"})
    assert mistyped.status_code == 409
    assert "walnut" not in mistyped.text + str(list(Grant.objects.values()))
    hosted.state(access={})
    assert api.send("POST", "/connectors/tracker/check").json()["error"] is None
    assert sign_in({}).json()["error"] is None


def test_the_command_line_signs_in_and_new_processes_refresh_once_between_them(hosted, installation):
    assert (
        "connector sign-in tracker"
        in installation.run("connector", "add", "tracker", "--url", hosted.url).stdout
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    hosted.state(seconds=3)

    for flags in (["--port", port], ["--paste"]):
        command = installation.start("connector", "sign-in", "tracker", *flags, stdin=subprocess.PIPE)
        back = hosted.agree(next(line for line in command.stderr if line.startswith("http")).strip())
        if "--port" in flags:
            assert httpx2.get(f"http://127.0.0.1:{port}/favicon.ico").status_code == 404
            assert "close this tab" in httpx2.get(back).text
        assert "whoami" in command.communicate(f"{back}\n", timeout=60)[0]

    hosted.state(seconds=3600, delay=2, refreshes=0)
    time.sleep(2)  # With the time that a process takes to start, the token has then expired.
    both = [installation.start("connector", "list") for _ in range(2)]
    assert ["It answers." in one.communicate(timeout=60)[0] for one in both] == [True, True]
    assert hosted.state()["refreshes"] == 1
