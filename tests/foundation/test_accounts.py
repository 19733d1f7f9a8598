import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.test import Client
from django.utils import timezone

from foundation.accounts import people
from foundation.accounts.models import Invitation, SignInAttempt, Token, User
from tests.conftest import signed_in
from tests.support.pages import button

PASSWORD = "a long enough phrase"
NEW_PASSWORD = {"password": PASSWORD, "repeat": PASSWORD}


def invite(cli, name="eve", role="member"):
    return urlsplit(cli("user", "add", name, "--role", role)["link"]).path


def test_a_link_sets_a_password_once(cli, client):
    link = invite(cli)
    assert "match" in client.post("/sign-in/", {"name": "eve", "password": "!"}).text
    assert "too short" in client.post(link, {"password": "short", "repeat": "short"}).text

    assert "eve" in client.post(link, {"name": "other", **NEW_PASSWORD}, follow=True).text

    assert Client().post(link, NEW_PASSWORD).status_code == 404
    assert (
        Client().post("/sign-in/?next=//elsewhere.example", {"name": "EVE", "password": PASSWORD}).url == "/"
    )


def test_a_link_expires(cli, client):
    link = invite(cli)
    Invitation.objects.update(expires_at=timezone.now())

    assert client.get(link).status_code == 404


def test_the_first_admins_link_stops_working_once_there_is_one(client):
    first, second = people.issue_setup_link(), people.issue_setup_link()

    client.post(first, {"name": "root", **NEW_PASSWORD})

    assert Client().post(second, {"name": "intruder", **NEW_PASSWORD}).status_code == 404
    assert User.objects.get().name == "root"
    assert User.objects.get().role == "admin"
    assert people.issue_setup_link() is None


def test_guessing_is_throttled_without_locking_the_person_out_elsewhere(cli, client):
    Client().post(invite(cli), NEW_PASSWORD)
    right = {"name": "eve", "password": PASSWORD}
    for _ in range(5):
        assert client.post("/sign-in/", {"name": "Eve", "password": "wrong"}).status_code == 200

    assert client.post("/sign-in/", right).status_code == 429
    assert Client().post("/sign-in/", right, REMOTE_ADDR="127.0.0.2").status_code == 302
    SignInAttempt.objects.update(at=timezone.now() - timedelta(minutes=16))
    assert client.post("/sign-in/", right).status_code == 302


def test_a_token_is_stored_hashed_and_can_be_revoked(api, member, viewer):
    token = Token.objects.get()
    assert api.token not in str(Token.objects.values().get())
    assert api.read("/me")["name"] == "mel"

    assert viewer.post(f"/tokens/{token.pk}/revoke/").status_code == 404
    member.post(f"/tokens/{token.pk}/revoke/")

    assert api.get("/api/v1/me").status_code == 401


def test_a_change_of_access_reaches_sessions_and_tokens_at_once(admin, member, api):
    admin.post("/people/mel/access/", {"role": "viewer", "active": "on"})
    assert api.send("POST", "/memory/semantic", {"agent": "a", "record": {"fact": "x"}}).status_code == 403

    admin.post("/people/mel/access/", {"role": "viewer"})
    assert member.get("/").status_code == 302
    assert api.get("/api/v1/me").status_code == 401


def test_the_last_admin_cannot_be_removed(admin):
    assert admin.post("/people/ada/access/", {"role": "member", "active": "on"}).status_code == 409
    assert User.objects.get().role == "admin"


def test_a_link_and_a_token_are_made_once_and_shown_only_to_the_browser_that_asked(admin):
    invite, create = (
        button(admin.get("/people/"), "Make their link"),
        button(admin.get("/tokens/"), "Create token"),
    )

    links = [re.findall(r"/join/[\w-]+/", invite.press(name="eve").text) for _ in range(2)]
    pages = [create.press(label="CI") for _ in range(2)]

    [secret] = pages[0].context["secrets"].values()
    address = pages[0].redirect_chain[0][0]
    assert links[0] == links[1]
    assert Client().get(links[0][0]).status_code == 200
    assert Token.objects.count() == 1
    assert secret in pages[1].text
    assert secret in admin.get(address).text
    assert Client().get("/api/v1/me", headers={"Authorization": f"Bearer {secret}"}).json()["name"] == "ada"
    assert "/join/" not in admin.get("/people/").text
    assert secret not in admin.get("/tokens/").text + signed_in("ada", "admin").get(address).text
    assert not [model for model in apps.get_models() if secret in str(list(model.objects.values()))]


def test_reloading_a_new_link_does_not_kill_it(cli, admin):
    invite(cli)
    renew = button(admin.get("/people/"), "New link", 1)

    first, second = (re.search(r"/join/[\w-]+/", renew.press().text)[0] for _ in range(2))

    assert first == second
    assert Client().get(first).status_code == 200


def test_disabling_ends_sign_ins_and_tokens_for_good(cli, member, api):
    cli("user", "change", "mel", "--disable")
    cli("user", "change", "mel", "--enable")

    assert member.get("/").status_code == 302
    assert api.get("/api/v1/me").status_code == 401
    assert signed_in("mel", "member").get("/").status_code == 200


def test_an_older_tab_neither_enables_a_person_nor_leads_to_an_error_page(cli, admin, member):
    page = admin.get("/people/")
    cli("user", "change", "mel", "--disable")

    saved, linked = button(page, "Save", 1).press(role="viewer"), button(page, "New link", 1).press()
    admin.post("/people/mel/access/", {"role": "member", "active": "on"})

    assert saved.status_code == 200
    assert "has changed since" in saved.text
    assert linked.status_code == 200
    assert "mel is disabled" in linked.text
    assert User.objects.get(name="mel").role == "member"
    assert not User.objects.get(name="mel").is_active
    button(admin.get("/people/"), "Save", 1).press(active="on")
    assert User.objects.get(name="mel").is_active


def test_an_admin_who_is_only_invited_cannot_take_over_from_the_last_working_one(cli):
    Client().post(invite(cli, "ada", "admin"), NEW_PASSWORD)
    link = invite(cli, "bob", "admin")

    for change in (("--role", "member"), ("--disable",)):
        assert "only admin who can sign in" in cli.refusal("user", "change", "ada", *change)
    Client().post(link, NEW_PASSWORD)
    assert cli("user", "change", "ada", "--role", "member")["role"] == "member"


def test_a_new_password_ends_a_lockout(cli, client):
    link = invite(cli)
    for _ in range(6):
        client.post("/sign-in/", {"name": "eve", "password": "wrong"})

    Client().post(link, NEW_PASSWORD)

    assert client.post("/sign-in/", {"name": "eve", "password": PASSWORD}).status_code == 302


@pytest.mark.parametrize(
    ("headers", "end"), [({"Referer": "http://testserver/tokens/"}, "/tokens/"), ({}, "/")]
)
def test_signing_in_after_a_post_leads_to_a_page(cli, client, headers, end):
    Client().post(invite(cli), NEW_PASSWORD)
    sign_in = client.post("/tokens/1/revoke/", headers=headers).url

    page = client.post(sign_in, {"name": "eve", "password": PASSWORD}, follow=True)

    assert page.status_code == 200
    assert page.redirect_chain[-1][0] == end
    assert ("not carried out" in page.text) == bool(headers)


def test_a_second_tab_signs_in_after_the_first(cli):
    Client().post(invite(cli), NEW_PASSWORD)
    browser = Client(enforce_csrf_checks=True)
    tabs = [button(browser.get(f"/sign-in/?next={page}"), "Sign in") for page in ("/runs/", "/jobs/")]

    assert [tab.press(False, name="eve", password=PASSWORD).url for tab in tabs] == ["/runs/", "/jobs/"]
