"""What admins decide: the domains whose people may join, and whether passwords work."""

import re

from django.db.models import QuerySet

from alembic_client.errors import Conflict, Invalid, NotFound
from alembic_client.text import quoted
from foundation.accounts import audit, ways
from foundation.accounts.actors import Actor
from foundation.accounts.models import AllowedDomain, PasswordsOff, Role
from foundation.db import exclusive

_DOMAIN = re.compile(
    r"(?=.{,253}$)([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]*", re.ASCII | re.IGNORECASE
)


def list_domains(*, actor: Actor) -> QuerySet[AllowedDomain]:
    actor.require(Role.ADMIN, "manage single sign-on")
    return AllowedDomain.objects.order_by("name")


def allow_domain(*, actor: Actor, domain: str, role: Role) -> AllowedDomain:
    """Let people from a domain join. The role is for those who join from now on."""
    actor.require(Role.ADMIN, "choose who may join")
    allowed = AllowedDomain.objects.update_or_create(name=_check_domain(domain), defaults={"role": role})[0]
    audit.note(actor.name, "setting", "domain-allowed", f"{allowed.name}, as {role}")
    return allowed


def remove_domain(*, actor: Actor, domain: str) -> AllowedDomain:
    """Stop people from a domain from joining. Those who have joined stay."""
    actor.require(Role.ADMIN, "choose who may join")
    allowed = AllowedDomain.objects.filter(name=_check_domain(domain)).first()
    if allowed is None:
        raise NotFound(f"{quoted(domain)} is not among the domains that may join.")
    allowed.delete()
    audit.note(actor.name, "setting", "domain-removed", allowed.name)
    return allowed


def role_for_address(email: str) -> Role | None:
    local, _, domain = email.partition("@")
    if not (local and domain.isascii()):  # The Kelvin sign's lower case is a plain k.
        return None
    allowed = AllowedDomain.objects.filter(name=domain.lower()).first()
    return Role(allowed.role) if allowed else None


def set_passwords(*, actor: Actor, enabled: bool) -> None:
    actor.require(Role.ADMIN, "turn passwords on or off")
    with exclusive("people"):
        PasswordsOff.objects.all().delete()
        audit.note(actor.name, "setting", "passwords-on" if enabled else "passwords-off")
        if enabled:
            return
        ways.require_sso()
        PasswordsOff.objects.create(author=actor.name)
        if not ways.can_an_admin_sign_in():
            raise Conflict("No admin could sign in without a password. Link an admin's account first.")


def who_turned_passwords_off() -> str | None:
    """Return the name of whoever turned passwords off.

    This is the stored choice, which holds only in a process that has single sign-on set up.
    """
    return PasswordsOff.objects.values_list("author", flat=True).first()


def _check_domain(domain: str) -> str:
    name = domain.strip().removeprefix("@")
    if not _DOMAIN.fullmatch(name):
        raise Invalid(
            f"{quoted(domain)} is not a domain. Write it as in acme.com, in ASCII and with no wildcard.",
            field="domain",
        )
    return name.lower()
