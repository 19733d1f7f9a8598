"""The JSON that the API and the command line give for single sign-on."""

from collections.abc import Iterable

from django.conf import settings
from typing_extensions import TypedDict

from foundation.accounts.models import AllowedDomain, Identity
from foundation.accounts.sso.policy import who_turned_passwords_off
from foundation.accounts.ways import are_passwords_on


class DomainOut(TypedDict):
    domain: str
    role: str


class IdentityOut(TypedDict):
    user: str
    issuer: str
    subject: str
    email: str | None


class SsoOut(TypedDict):
    issuer: str | None
    redirect_uri: str
    passwords: bool
    passwords_off_by: str | None
    domains: list[DomainOut]


def domain_out(domain: AllowedDomain) -> DomainOut:
    return {"domain": domain.name, "role": domain.role}


def identity_out(identity: Identity) -> IdentityOut:
    return {
        "user": identity.user.name,
        "issuer": identity.issuer,
        "subject": identity.subject,
        "email": identity.email or None,
    }


def sso_out(domains: Iterable[AllowedDomain], redirect_uri: str) -> SsoOut:
    return {
        "issuer": settings.OIDC_ISSUER or None,
        "redirect_uri": redirect_uri,
        "passwords": are_passwords_on(),
        "passwords_off_by": who_turned_passwords_off(),
        "domains": [domain_out(domain) for domain in domains],
    }
