from datetime import timedelta
from urllib.parse import urlsplit

from django.test import Client
from django.utils import timezone

from foundation.accounts import people
from foundation.accounts.models import Invitation, SignInAttempt, Token, User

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
    assert User.objects.values_list("name", "role").get() == ("root", "admin")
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
    assert (member.get("/").status_code, api.get("/api/v1/me").status_code) == (302, 401)


def test_the_last_admin_cannot_be_removed(admin):
    assert admin.post("/people/ada/access/", {"role": "member", "active": "on"}).status_code == 409
    assert User.objects.get().role == "admin"


def test_the_pages_show_a_link_and_a_token_once(admin):
    assert "/join/" in admin.post("/people/", {"name": "eve", "role": "viewer"}).text
    secret = admin.post("/tokens/", {"label": "CI"}).context["secret"]

    assert "/join/" not in admin.get("/people/").text
    assert secret not in admin.get("/tokens/").text
    assert Client().get("/api/v1/me", headers={"Authorization": f"Bearer {secret}"}).json()["name"] == "ada"
