from django.http import HttpRequest
from ninja import Query, Router

from foundation.accounts.models import Role
from foundation.accounts.sso import CALLBACK_PATH, identities, policy
from foundation.accounts.sso.shapes import DomainOut, IdentityOut, SsoOut, domain_out, identity_out, sso_out
from foundation.core.validation import Strict
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import absolute_url, actor_of

router = Router(tags=["people"])


class DomainIn(Strict):
    role: Role


class PasswordsIn(Strict):
    enabled: bool


@router.get("/sso", response=SsoOut)
def show_sso(request: HttpRequest) -> SsoOut:
    return sso_out(policy.list_domains(actor=actor_of(request)), absolute_url(request, CALLBACK_PATH))


@router.put("/sso/passwords", response=SsoOut)
def set_passwords(request: HttpRequest, body: PasswordsIn) -> SsoOut:
    policy.set_passwords(actor=actor_of(request), enabled=body.enabled)
    return show_sso(request)


@router.put("/sso/domains/{domain}", response=DomainOut)
def allow_domain(request: HttpRequest, domain: str, body: DomainIn) -> DomainOut:
    return domain_out(policy.allow_domain(actor=actor_of(request), domain=domain, role=body.role))


@router.delete("/sso/domains/{domain}", response=DomainOut)
def remove_domain(request: HttpRequest, domain: str) -> DomainOut:
    return domain_out(policy.remove_domain(actor=actor_of(request), domain=domain))


@router.get("/sso/identities", response=Listing[IdentityOut])
def list_identities(request: HttpRequest, paging: Query[Paging]) -> Listing[IdentityOut]:
    return paging.take(identities.list_identities(actor=actor_of(request))).listing(identity_out)


@router.delete("/sso/identities/{name}", response=IdentityOut)
def unlink_identity(request: HttpRequest, name: str) -> IdentityOut:
    return identity_out(identities.unlink_identity(actor=actor_of(request), name=name))
