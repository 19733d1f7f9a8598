"""Talking to the identity provider. Authlib is slow to import, so it waits until somebody signs in."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.http import HttpRequest

from alembic_client.errors import AlembicError, Conflict, Forbidden
from alembic_client.text import clean, quoted
from foundation.accounts.ways import require_sso
from foundation.db import release_connection

if TYPE_CHECKING:
    from authlib.integrations.django_client import DjangoOAuth2App

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")
_STALE = "This sign-in has been used, has expired, or began in another browser. Start again."


@dataclass(frozen=True)
class Claims:
    """What the provider has vouched for."""

    issuer: str
    subject: str
    email: str
    is_verified: bool
    hosted_domain: str = ""
    """Google's `hd`: the domain of the organisation that manages the account."""


def check_provider() -> None:
    with _refusing_failures():
        _discover(_client())


def begin(request: HttpRequest, callback: str, purpose: dict[str, Any]) -> str:
    """Return the address to send the browser to. `purpose` waits in its session, and `finish` gives it back."""
    client = _client()
    with _refusing_failures():
        _discover(client)
        begun = client.create_authorization_url(callback)
    client.save_authorize_data(request, redirect_uri=callback, purpose=purpose, **begun)
    return str(begun["url"])


def finish(request: HttpRequest) -> tuple[Claims, dict[str, Any]]:
    client = _client()
    if error := request.GET.get("error"):
        raise Forbidden(
            f"The identity provider did not sign you in{_code(error)}. Start again, or ask an admin."
        )
    begun = client.framework.get_state_data(request.session, request.GET.get("state"))
    if not begun or not request.GET.get("code"):
        raise Conflict(_STALE)
    expected = {
        "iss": {"essential": True, "value": settings.OIDC_ISSUER},
        "aud": {"essential": True, "value": settings.OIDC_CLIENT_ID},
    }
    with _refusing_failures():
        _discover(client)
        token = client.authorize_access_token(request, claims_options=expected)
        subject, profile = token["userinfo"]["sub"], token["userinfo"]
        if "id_token" not in token or not 0 < len(subject) <= 255 or clean(subject) != subject:
            raise ValueError
        if "email_verified" not in profile and "userinfo_endpoint" in client.server_metadata:
            profile = client.userinfo(token=token)  # Some providers keep the address out of the ID token.
    email = profile.get("email")
    email = email if isinstance(email, str) and len(email) <= 254 and email.isprintable() else ""
    is_verified = profile.get("email_verified") is True
    hosted_domain = str(token["userinfo"].get("hd") or "")
    claims = Claims(settings.OIDC_ISSUER, subject, email, is_verified, hosted_domain)
    return claims, begun["purpose"]


def _client() -> "DjangoOAuth2App":
    """Build a client for the identity provider.

    It is new each time, so that new keys and an outage both show at once.
    """
    require_sso()
    from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App

    return DjangoOAuth2App(
        DjangoIntegration("sso"),
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        issuer=settings.OIDC_ISSUER,
        server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )


def _discover(client: "DjangoOAuth2App") -> None:
    from authlib.common.security import is_secure_transport

    release_connection()
    metadata = client.load_server_metadata()
    if not all(is_secure_transport(metadata[name]) for name in _ENDPOINTS if name in metadata):
        raise Conflict("The identity provider names an address that is not https. An admin must mend that.")
    if "client_secret_basic" not in metadata.get(
        "token_endpoint_auth_methods_supported", ["client_secret_basic"]
    ):
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"


@contextmanager
def _refusing_failures() -> Iterator[None]:
    try:
        yield
    except AlembicError:
        raise
    except Exception as error:  # An answer of the wrong shape can break Authlib in any way.
        refusal = _explain(error)
        logger.warning("Single sign-on failed with %s. %s", type(error).__name__, refusal)
        raise refusal from None


def _explain(error: Exception) -> AlembicError:
    """Turn a sign-on failure into an error for the user.

    It never uses the provider's own words, which may repeat a code or the secret.
    """
    from authlib.integrations.base_client import errors
    from requests import ConnectionError, HTTPError, Timeout

    match error:
        case ConnectionError() | Timeout():
            return Conflict(
                "The identity provider could not be reached. Try again shortly. "
                "Meanwhile, `alembic user link NAME` on the server makes a link that signs a person in."
            )
        case HTTPError(response=response) if response is not None:
            return Conflict(
                f"The identity provider answered with status {response.status_code}. "
                "Try again shortly, or ask an admin to check ALEMBIC_OIDC_ISSUER."
            )
        case errors.MismatchingIssuerError():
            return Conflict(
                f"The identity provider does not call itself {quoted(settings.OIDC_ISSUER)}. An admin must set "
                "ALEMBIC_OIDC_ISSUER to the `issuer` of its discovery document, with any final slash."
            )
        case errors.InvalidIDTokenError() | errors.InvalidUserInfoError():
            claim = getattr(error.__cause__, "claim", "")
            return Forbidden(
                f"The identity provider's answer failed a check{_code(error.error, claim)}. "
                "Start again, or ask an admin."
            )
        case errors.OAuthError(error="invalid_grant"):
            return Conflict(_STALE)
        case errors.OAuthError():
            return Conflict(
                f"The identity provider refused this server{_code(error.error)}. "
                "An admin must check ALEMBIC_OIDC_CLIENT_ID and ALEMBIC_OIDC_CLIENT_SECRET."
            )
    return Conflict(
        "The identity provider's answer could not be read. Ask an admin to check ALEMBIC_OIDC_ISSUER."
    )


def _code(*words: object) -> str:
    codes = [str(word) for word in words if word and re.fullmatch(r"[a-z_]{1,40}", str(word))]
    return f" ({': '.join(codes)})" if codes else ""
