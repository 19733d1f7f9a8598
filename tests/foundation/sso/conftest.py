from urllib.parse import urlsplit

import pytest
from django.test import Client

from tests.support.identity import CLIENT_ID, CLIENT_SECRET, IdentityProvider


@pytest.fixture
def idp(settings):
    made = IdentityProvider()
    settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = (
        made.url,
        CLIENT_ID,
        CLIENT_SECRET,
    )
    yield made
    made.stop()


@pytest.fixture
def arrive(idp):
    """Go to the provider and back, in a new browser unless one is given. A `start` is a button's address."""

    def go(start=None, client=None, **claims):
        client = client or Client()
        leaving = client.post(start) if start else client.get("/sso/start/")
        return client.get(idp.approve(leaving, **claims), follow=True)

    return go


@pytest.fixture
def invite(cli):
    return lambda name, role="member": urlsplit(cli("user", "add", name, "--role", role)["link"]).path


@pytest.fixture
def acme(cli):
    cli("sso", "allow", "acme.com", "--role", "member")
