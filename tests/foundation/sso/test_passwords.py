from urllib.parse import urlsplit

import pytest
from django.test import Client

from foundation.accounts.models import User
from tests.support.identity import who
from tests.support.pages import button

PASSWORD = "a long enough phrase"
NEW_PASSWORD = {"password": PASSWORD, "repeat": PASSWORD}


def with_password(name):
    return Client().post("/sign-in/", {"name": name, "password": PASSWORD})


@pytest.fixture
def root(arrive, invite):
    """The browser of an admin with no password, who has turned passwords off. Bob is an admin with one."""
    browser = arrive(f"{invite('root', 'admin')}sso/").client
    Client().post(invite("bob", "admin"), NEW_PASSWORD)
    page = browser.get("/people/sso/")
    assert "need a new link: bob." in page.text
    button(page, "Turn passwords off").press()
    return browser


def test_passwords_stay_on_until_an_admin_can_do_without(cli, acme, admin, api_as, arrive, idp, settings):
    arrive(sub="a member")
    assert "No admin could sign in" in button(admin.get("/people/sso/"), "Turn passwords off").press().text
    arrive("/account/link/", admin)

    settings.OIDC_ISSUER = ""
    assert "not set up" in cli.refusal("sso", "passwords", "off")
    settings.OIDC_ISSUER = f"{idp.url}/another"
    assert "No admin could sign in" in cli.refusal("sso", "passwords", "off")
    assert cli("sso", "show")["passwords"] is True
    settings.OIDC_ISSUER = idp.url
    assert api_as("admin").send("PUT", "/sso/passwords", {"enabled": False}).json()["passwords"] is False


def test_with_passwords_off_none_is_asked_for_checked_or_set(root, arrive, api_as, invite, client):
    renewed = urlsplit(api_as("admin").send("POST", "/users/bob/link").json()["link"]).path
    refused = with_password("bob")

    assert refused.status_code == 403
    assert "turned off" in refused.text
    assert who(refused) is None
    for path in ("/sign-in/", invite("cat"), renewed):
        assert 'type="password"' not in client.get(path).text
        assert client.post(path, {"name": "cat", **NEW_PASSWORD}).status_code == 403
    assert who(arrive(f"{renewed}sso/", sub="bob-1")) == "bob"


def test_a_link_from_the_command_line_signs_in_once_without_the_provider(cli, root, idp, client):
    idp.stop()
    link = urlsplit(cli("user", "link", "root")["link"]).path

    assert who(button(client.get(link), "Sign in this once").press(**NEW_PASSWORD)) == "root"

    assert Client().post(link).status_code == 404
    assert User.objects.get(name="root").has_usable_password() is False


def test_the_command_line_turns_passwords_on_even_without_the_settings(cli, root, idp, settings):
    settings.OIDC_ISSUER = ""
    assert who(with_password("bob")) == "bob"
    assert cli("sso", "show")["passwords_off_by"] == "root"
    assert "single sign-on" not in Client().get("/sign-in/").text

    cli("sso", "passwords", "on")

    settings.OIDC_ISSUER = idp.url
    assert who(with_password("bob")) == "bob"


def test_the_last_admin_is_the_last_one_with_a_way_in_that_is_open(cli, root):
    for change in ("user change root --disable", "user change root --role member", "sso unlink root"):
        assert "only admin who can sign in" in cli.refusal(*change.split())
    assert root.get("/people/").status_code == 200

    button(root.get("/people/sso/"), "Turn passwords on").press()

    assert cli("user", "change", "bob", "--role", "member")["role"] == "member"


def test_the_doctor_notices_that_a_new_provider_has_locked_the_admins_out(cli, root, idp, settings):
    settings.OIDC_ISSUER = idp.metadata["issuer"] = f"{idp.url}/"

    assert "alembic sso passwords on" in cli.run("doctor", "--json").json["checks"][-1]["detail"]
