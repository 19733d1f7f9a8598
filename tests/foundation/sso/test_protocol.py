import subprocess
import sys
import threading
import time

import pytest
from django.test import Client

from foundation.accounts.models import User
from foundation.accounts.sso import provider
from tests.support.identity import CLIENT_ID, DISCOVERY, new_key, who
from tests.support.threads import in_background

pytestmark = pytest.mark.usefixtures("acme")


@pytest.mark.parametrize(
    ("claims", "named"),
    [
        ({"aud": "another"}, "aud"),
        ({"aud": "another", "azp": CLIENT_ID}, "aud"),
        ({"aud": [CLIENT_ID, "another"], "azp": "another"}, "azp"),
        ({"iss": "https://another.example"}, "iss"),
        ({"iss": None}, "iss"),
        ({"nonce": "another"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"exp": 1}, "exp"),
        ({"sub": None}, "sub"),
    ],
)
def test_a_token_that_is_not_for_this_sign_in_is_refused(arrive, claims, named):
    page = arrive(**claims)

    assert page.status_code == 403
    assert who(page) is None
    assert User.objects.count() == 0
    assert named in page.context["message"].partition("(")[2]


def test_an_audience_may_be_a_list(arrive):
    assert who(arrive(aud=[CLIENT_ID])) == "eve"


def test_a_token_signed_with_another_key_is_refused_until_the_provider_lists_that_key(idp, arrive):
    idp.signing_key = new_key()
    assert "bad_signature" in arrive().text

    idp.key = idp.signing_key
    assert who(arrive()) == "eve"


@pytest.mark.parametrize("sub", ["", 7, ["a"], "a\x00b", "x" * 256])
def test_a_subject_that_cannot_be_stored_whole_is_refused(arrive, sub):
    assert arrive(sub=sub).status_code in (403, 409)
    assert User.objects.count() == 0


@pytest.mark.parametrize("path", [DISCOVERY, "/token", "/jwks", "/userinfo"])
@pytest.mark.parametrize("answer", [(500, b"Oops"), (200, b"<html>"), (200, []), (200, {})], ids=str)
def test_a_broken_answer_gives_a_page_that_names_the_provider(idp, client, path, answer):
    callback = idp.approve(client.get("/sso/start/"), email_verified=None)
    idp.answers[path] = answer

    page = client.get(callback)

    assert page.status_code in (403, 409)
    assert "identity provider" in page.text
    assert who(page) is None


def test_claims_beside_a_missing_id_token_are_not_believed(idp, arrive):
    unsigned = {"sub": "x", "email": "x@acme.com", "email_verified": True}
    idp.answers["/token"] = 200, {"access_token": "a", "token_type": "Bearer", "userinfo": unsigned}

    assert who(arrive()) is None


@pytest.mark.parametrize("path", [DISCOVERY, "/token", "/jwks", "/userinfo"])
def test_no_request_waits_for_ever(idp, client, monkeypatch, path):
    callback = idp.approve(client.get("/sso/start/"), email_verified=None)
    monkeypatch.setattr(provider, "TIMEOUT_SECONDS", 0.3)
    idp.before[path] = lambda: time.sleep(3)

    assert "could not be reached" in client.get(callback).text


def test_a_provider_that_is_down_is_named_at_the_start_and_by_the_doctor(idp, client, cli):
    def checked():
        return cli.run("doctor", "--json").json["checks"][-1]

    assert checked()["name"] == "sign-on"
    assert checked()["ok"] is True
    idp.stop()

    assert "could not be reached" in client.get("/sso/start/").text
    assert "could not be reached" in checked()["detail"]


def test_the_issuer_must_be_written_as_the_provider_writes_it(idp, arrive, client, settings):
    idp.metadata["issuer"] += "/"
    assert "final slash" in client.get("/sso/start/").text

    settings.OIDC_ISSUER += "/"
    assert who(arrive()) == "eve"


def test_the_browser_is_sent_only_to_a_secure_address(idp, client):
    idp.metadata["authorization_endpoint"] = "javascript:void(0)"

    assert "not https" in client.get("/sso/start/").text


def test_the_secret_is_sent_as_the_provider_asks(idp, arrive):
    idp.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]

    assert who(arrive()) == "eve"


def test_an_address_may_come_from_the_userinfo_of_the_same_subject(idp, arrive):
    profile = {"email": "eve@acme.com", "email_verified": True}
    idp.answers["/userinfo"] = 200, {"sub": "another", **profile}
    assert who(arrive(email=None, email_verified=None)) is None

    idp.answers["/userinfo"] = 200, {"sub": "eve-1", **profile}
    assert who(arrive(email=None, email_verified=None)) == "eve"


def test_a_denial_is_explained_without_the_words_in_its_address(idp, client):
    page = client.get("/sso/callback/", {"error": "access_denied", "error_description": "Call 555"})

    assert page.status_code == 403
    assert "(access_denied)" in page.text
    assert "Call 555" not in page.text


def test_a_callback_works_once_for_an_hour_in_the_browser_that_began_it(idp, client, monkeypatch):
    first, second = (idp.approve(client.get("/sso/start/")) for _ in range(2))
    elsewhere = Client().get(first)
    assert client.get(first).url == "/"
    again, now = client.get(first), time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3601)

    for page in (elsewhere, again, client.get(second), client.get("/sso/callback/")):
        assert page.status_code == 409
        assert "Start again" in page.text
    assert who(elsewhere) is None
    assert who(again) == "eve"


def test_neither_a_code_nor_the_secret_is_shown_or_logged(idp, client, settings, caplog):
    callback = idp.approve(client.get("/sso/start/"))
    code, _ = idp.codes.popitem()
    pages = client.get(callback).text
    settings.OIDC_CLIENT_SECRET = "wrong_quokka"
    pages += client.get(callback).text

    assert "invalid_client" in caplog.text
    assert "ALEMBIC_OIDC_CLIENT_SECRET" in pages
    assert [word for word in (code, "quokka") if word in pages + caplog.text] == []


@pytest.mark.parametrize(("asked", "end"), [("/jobs/?a=1", "/jobs/?a=1"), ("//elsewhere.example/", "/")])
def test_signing_in_leads_to_the_page_that_was_asked_for_if_it_is_ours(idp, client, asked, end):
    assert client.get(idp.approve(client.get("/sso/start/", {"next": asked}))).url == end


@pytest.mark.parametrize(("subjects", "names"), [("aa", ["eve", "eve"]), ("ab", [None, "eve"])])
def test_two_callbacks_at_once_make_one_person_for_an_address(idp, subjects, names):
    one, other = Client(), Client()
    first = idp.approve(one.get("/sso/start/"), subjects[0])
    second = idp.approve(other.get("/sso/start/"), subjects[1])
    idp.before["/jwks"] = threading.Barrier(2, timeout=20).wait

    with in_background(one.get, first) as background:
        page = other.get(second)

    assert sorted([who(page), who(background.result())], key=str) == names
    assert User.objects.count() == 1


def test_one_callback_sent_twice_at_once_leaves_the_browser_signed_in(idp, client):
    callback, twin, arrived, done = (
        idp.approve(client.get("/sso/start/")),
        Client(),
        *[threading.Event() for _ in "ab"],
    )
    twin.cookies.load(client.cookies.output(attrs=[], header=""))
    idp.before["/token"] = lambda: arrived.is_set() or (arrived.set(), done.wait(20))

    with in_background(twin.get, callback) as late:
        arrived.wait(20)
        page = client.get(callback)
        done.set()

    assert who(page) == "eve"
    assert late.result().status_code == 409
    assert "alembic_session" not in late.result().cookies


def test_two_identities_that_race_for_one_link_leave_one_inside(idp, invite):
    link, one, other = invite("bob"), Client(), Client()
    first, second = idp.approve(one.post(f"{link}sso/"), "a"), idp.approve(other.post(f"{link}sso/"), "b")
    idp.before["/jwks"] = threading.Barrier(2, timeout=20).wait

    with in_background(one.get, first) as background:
        page = other.get(second)

    assert {who(page), who(background.result())} == {"bob", None}


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"ISSUER": "https://id.example"}, "ALEMBIC_OIDC_CLIENT_ID and ALEMBIC_OIDC_CLIENT_SECRET"),
        ({"CLIENT_ID": "a", "CLIENT_SECRET": "quokka"}, "needs ALEMBIC_OIDC_ISSUER"),
        ({"ISSUER": "http://id.example", "CLIENT_ID": "a", "CLIENT_SECRET": "quokka"}, "https://"),
    ],
)
def test_a_wrong_setting_stops_start_up_with_its_name(installation, given, named):
    installation.env |= {f"ALEMBIC_OIDC_{name}": value for name, value in given.items()}

    done = installation.run("sso", "show")

    assert done.returncode == 1
    assert named in done.stderr
    assert done.stderr.count("\n") == 1


def test_commands_do_not_import_authlib(installation):
    command = [sys.executable, "-X", "importtime", "-m", "alembic_site", "sso", "show"]

    done = subprocess.run(command, env=installation.env, capture_output=True, text=True, check=True)

    assert "sso.provider" in done.stderr
    assert "authlib" not in done.stderr
