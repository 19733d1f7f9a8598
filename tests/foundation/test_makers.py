"""Tokens and links that an admin made for others."""

from importlib import import_module
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.test import Client

from alembic_client.errors import Forbidden
from foundation.accounts.actors import Actor
from foundation.accounts.models import Token, User
from foundation.accounts.tokens import create_token
from tests.conftest import Api


def status_of(token):
    return Client(headers={"Authorization": f"Bearer {token}"}).get("/api/v1/me").status_code


@pytest.fixture
def leaver(api_as, api):
    api_as("admin")
    return Api("lee", "admin")


@pytest.mark.parametrize("change", [["--disable"], ["--role", "member"]])
def test_they_end_when_their_maker_is_no_longer_an_admin(cli, leaver, api, api_as, change):
    lent = leaver.send("POST", "/tokens", {"name": "ada"}).json()["token"]
    as_ada = Client(headers={"Authorization": f"Bearer {lent}"})
    second_hand = as_ada.post("/api/v1/tokens", {"name": "mel"}, "application/json").json()["token"]
    invitation = leaver.send("POST", "/users", {"name": "bob", "role": "admin"}).json()["link"]
    renewed = as_ada.post("/api/v1/users/mel/link").json()["link"]
    from_ada = api_as("admin").send("POST", "/tokens", {"name": "mel"}).json()["token"]
    from_the_shell = cli("user", "add", "cy", "--role", "viewer")["link"]

    cli("user", "change", "lee", *change)

    assert status_of(lent) == 401
    assert status_of(second_hand) == 401
    assert Client().get(urlsplit(invitation).path).status_code == 404
    assert Client().get(urlsplit(renewed).path).status_code == 404
    assert status_of(from_ada) == 200
    assert status_of(api.token) == 200
    assert Client().get(urlsplit(from_the_shell).path).status_code == 200


def test_a_token_whose_maker_was_not_recorded_ends_with_any_admin(cli, leaver):
    lent = leaver.send("POST", "/tokens", {"name": "mel"}).json()["token"]
    Token.objects.update(makers=[])

    cli("user", "change", "lee", "--disable")

    assert status_of(lent) == 401


def test_a_request_that_began_before_the_disabling_makes_none(cli, leaver):
    before = Actor.of(User.objects.get(name="lee"))
    cli("user", "change", "lee", "--disable")

    with pytest.raises(Forbidden):
        create_token(actor=before, name="mel")


def test_they_show_who_made_them(cli, leaver, api, admin, member):
    leaver.send("POST", "/tokens", {"name": "mel"})
    leaver.send("POST", "/users", {"name": "bob", "role": "viewer"})

    assert "Made by lee" in member.get("/tokens/").text
    assert "Has a link made by lee" in admin.get("/people/").text
    assert api.read("/tokens")["items"][0]["made_by"] == "lee"
    assert cli("token", "list")[0]["made_by"] == "lee"
    assert cli("user", "list")[1]["link_made_by"] == "lee"


@pytest.mark.parametrize(("is_active", "status"), [(True, 200), (False, 401)])
def test_the_migration_ends_what_an_admin_who_left_earlier_may_hold(leaver, api, is_active, status):
    lent = leaver.send("POST", "/tokens", {"name": "mel"}).json()["token"]
    User.objects.filter(name="lee").update(is_active=is_active)

    import_module("foundation.accounts.migrations.0008_makers").end_what_disabled_admins_may_hold(apps, None)

    assert status_of(lent) == status
    assert status_of(api.token) == 200
