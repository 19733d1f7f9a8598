from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from alembic_client.errors import Forbidden
from foundation.accounts import people
from foundation.accounts.actors import Actor
from foundation.accounts.models import Identity, User
from foundation.accounts.sso import identities
from foundation.accounts.sso.identities import link_identity
from foundation.accounts.sso.provider import Claims
from foundation.accounts.tokens import create_token
from tests.support.identity import who
from tests.support.pages import button

LINK = "/account/link/"


def test_an_invitation_binds_any_account_to_its_person_once(cli, idp, admin, arrive, invite, client):
    link = invite("bob", "viewer")
    assert ">invited<" in admin.get("/people/").text
    leaving = button(client.get(link), "Continue with single sign-on").press()
    assert link.split("/")[2] not in str([one.get_decoded() for one in Session.objects.all()])

    page = client.get(idp.approve(leaving, email_verified=False))

    assert who(page) == "bob"
    assert who(arrive()) == "bob"
    assert Client().get(link).status_code == 404
    assert cli("user", "list")[1] == {"name": "bob", "role": "viewer", "active": True, "joined": True}
    assert ">invited<" not in admin.get("/people/").text


def test_the_first_admin_can_come_by_single_sign_on(arrive):
    first, second = people.issue_setup_link(), people.issue_setup_link()

    assert who(arrive(f"{first}sso/")) == "eve"

    assert User.objects.get().role == "admin"
    assert Client().post(f"{second}sso/").status_code == 404


def test_a_link_that_ends_while_its_holder_is_at_the_provider_binds_nothing(cli, idp, invite, client):
    callback = idp.approve(client.post(f"{invite('bob')}sso/"))
    cli("user", "change", "bob", "--disable")

    assert client.get(callback).status_code == 404
    assert Identity.objects.count() == 0


def test_an_account_belongs_to_one_person(acme, arrive, invite, member):
    arrive()
    link = invite("bob")

    for page in (arrive(f"{link}sso/"), arrive(LINK, member)):
        assert page.status_code == 409
        assert "is linked to eve" in page.text
    assert who(arrive(f"{link}sso/", sub="bob-1")) == "bob"


def test_a_new_link_replaces_the_account_and_signs_its_holder_out(cli, acme, arrive, invite):
    wrong = arrive(f"{invite('bob')}sso/", sub="wrong")

    right = arrive(urlsplit(cli("user", "link", "bob")["link"]).path + "sso/", sub="right")

    assert who(right) == "bob"
    assert who(wrong) is None
    assert who(arrive(sub="wrong")) is None


def test_a_verified_address_at_a_listed_domain_joins_with_its_role(cli, admin, arrive):
    assert "Ask an admin for an invitation" in arrive().text
    button(admin.get("/people/sso/"), "Allow the domain").press(domain="@Acme.com", role="member")

    assert who(arrive(email="Eve@ACME.com")) == "eve"
    assert User.objects.get(name="eve").role == "member"

    button(admin.get("/people/sso/"), "Remove").press()
    assert who(arrive(email="renamed@other.example")) == "eve"
    assert who(arrive(sub="new")) is None
    assert cli("sso", "identities")[0]["email"] == "renamed@other.example"


@pytest.mark.parametrize(
    "claims",
    [
        *({"email_verified": value} for value in (False, "false", "true", 1, None)),
        *({"email": f"eve@{domain}"} for domain in ("evil-acme.com", "acme.com.evil.com", "mail.acme.com")),
        *(
            {"email": f"eve@{domain}"}
            for domain in ("аcme.com", "\u212aiwi.com", "evil.com@acme.com", "acme.com.")
        ),
        *({"email": email} for email in ("acme.com", "@acme.com", "e\x00@acme.com", ["eve@acme.com"], None)),
    ],
    ids=ascii,
)
def test_nobody_else_joins(cli, idp, acme, arrive, claims):
    cli("sso", "allow", "kiwi.com", "--role", "member")
    del idp.metadata["userinfo_endpoint"]

    page = arrive(**claims)

    assert page.status_code == 403
    assert "invitation link" in page.text
    assert User.objects.count() == 0


@pytest.mark.parametrize("name", ["EVE", "eve@acme.com", "e.ve"])
def test_an_invited_viewer_is_led_to_the_invitation_and_stays_one_person(acme, arrive, invite, name):
    link = invite(name, "viewer")

    page = arrive()

    assert page.status_code == 403
    assert "open your invitation link" in page.text
    assert who(arrive(f"{link}sso/")) == name
    assert list(User.objects.values_list("role", flat=True)) == ["viewer"]


@pytest.mark.parametrize("email", ["eve@acme.com", "eve+again@acme.com"])
def test_a_disabled_person_who_never_linked_an_account_stays_out(cli, acme, arrive, invite, email):
    invite("eve")
    cli("user", "change", "eve", "--disable")

    assert "eve has been disabled" in arrive(email=email).text
    assert User.objects.count() == 1


def test_a_person_with_a_password_is_told_to_link_their_account(acme, arrive, member):
    assert "link this account at /account/" in arrive(email="mel@acme.com").text
    assert User.objects.count() == 1


def test_a_new_account_at_a_known_address_is_nobody(acme, arrive, invite):
    arrive(f"{invite('bob', 'viewer')}sso/")

    assert who(arrive(sub="made again")) is None
    assert User.objects.count() == 1


def test_a_namesake_of_someone_with_another_account_joins(cli, acme, arrive):
    cli("sso", "allow", "kiwi.com", "--role", "member")
    arrive()

    assert who(arrive(sub="other", email="eve@kiwi.com")) == "eve-2"


@pytest.mark.parametrize(("hd", "name"), [(None, None), ("kiwi.com", None), ("acme.com", "eve")])
def test_at_google_only_an_account_that_the_domain_manages_joins(idp, acme, arrive, monkeypatch, hd, name):
    monkeypatch.setattr(identities, "GOOGLE", idp.url)

    assert who(arrive(hd=hd)) == name


def test_a_subject_means_nothing_at_another_issuer(idp, arrive, invite, settings):
    arrive(f"{invite('bob')}sso/")
    settings.OIDC_ISSUER = idp.metadata["issuer"] = f"{idp.url}/"

    assert who(arrive()) is None


@pytest.mark.parametrize(
    ("local", "name"), [("José.O'Neil", "jose.oneil"), ("_x/y", "xy"), ("李", "person"), ("a" * 99, "a" * 56)]
)
def test_any_address_gives_a_usable_name(acme, arrive, local, name):
    assert who(arrive(email=f"{local}@acme.com")) == name


def test_a_disabled_person_stays_out_even_once_unlinked(cli, acme, arrive):
    earlier = arrive()
    cli("user", "change", "eve", "--disable")
    assert "eve has been disabled" in arrive().text
    assert who(earlier) is None
    cli("user", "change", "eve", "--enable")
    assert who(arrive()) == "eve"
    assert who(earlier) is None

    cli("sso", "unlink", "eve")
    cli("user", "change", "eve", "--disable")

    assert who(arrive()) is None
    assert User.objects.count() == 1


def test_a_person_links_and_unlinks_their_own_account(idp, acme, arrive, member):
    member.get(idp.approve(button(member.get("/account/"), "Link my account").press()))
    elsewhere = arrive()
    assert who(elsewhere) == "mel"
    assert "Unlink it first" in arrive(LINK, member, sub="other").text

    page = button(member.get("/account/"), "Unlink").press()

    assert who(page) == "mel"
    assert who(elsewhere) is None
    assert "has been unlinked" in arrive().text
    arrive(LINK, member)
    assert who(arrive()) == "mel"


def test_nobody_unlinks_their_only_way_in(acme, arrive):
    page = button(arrive().client.get("/account/"), "Unlink").press()

    assert "could no longer sign in" in page.text
    assert who(arrive()) == "eve"


def test_another_site_cannot_start_a_link(idp, arrive, invite, member):
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = member.cookies

    for path in (LINK, f"{invite('bob')}sso/"):
        assert strict.get(path).url == "/"
        assert strict.post(path).status_code == 403
    assert arrive(client=member).status_code == 403
    assert Identity.objects.count() == 0


def test_a_link_ends_with_the_sign_in_that_began_it(cli, idp, member):
    callback = idp.approve(member.post(LINK))
    cli("user", "change", "mel", "--disable")

    assert member.get(callback).status_code == 403
    assert Identity.objects.count() == 0


def test_a_borrowed_token_neither_links_nor_unlinks(idp, arrive, admin, member, api):
    mel = User.objects.get(name="mel")
    with pytest.raises(Forbidden):
        link_identity(actor=replace(Actor.of(mel), is_borrowed=True), claims=Claims(idp.url, "x", "", False))
    arrive(LINK, member)
    secret = create_token(actor=Actor.of(User.objects.get(name="ada")), name="mel")[1]
    borrower = Client(headers={"Authorization": f"Bearer {secret}"})

    assert borrower.post(LINK).url.startswith("/sign-in/")
    assert borrower.delete("/api/v1/sso/identities/mel").status_code == 403
    assert api.send("DELETE", "/sso/identities/mel").json()["subject"] == "eve-1"


def test_the_api_and_the_command_line_agree(cli, idp, api_as, arrive):
    api = api_as("admin")
    assert api.send("PUT", "/sso/domains/acme.com", {"role": "admin"}).status_code == 200
    allowed = cli("sso", "allow", "ACME.com", "--role", "viewer")
    arrive()

    assert api.read("/sso")["domains"] == cli("sso", "show")["domains"] == [allowed]
    assert api.read("/sso/identities")["items"] == cli("sso", "identities") != []
    assert api_as("member").read("/sso/identities")["items"] == []
    assert api.send("DELETE", "/sso/domains/acme.com").json() == allowed
    assert "not among" in cli.refusal("sso", "remove", "acme.com")
    for domain in ("*.acme.com", "eve@acme.com", "https://acme.com", "com", "", "a" * 300 + ".com"):
        assert "not a domain" in cli.refusal("sso", "allow", domain, "--role", "viewer")
