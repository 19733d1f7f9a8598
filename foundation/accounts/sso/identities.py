"""Which person an account at the provider is. Only its issuer and subject say so: an address can only refuse."""

import re
import unicodedata
from itertools import count

from django.db.models import QuerySet

from alembic_client.errors import Conflict, Forbidden, NotFound
from alembic_client.text import quoted
from foundation.accounts import audit, people, ways
from foundation.accounts.actors import Actor
from foundation.accounts.models import Identity, Invitation, Role, User
from foundation.accounts.sso.policy import role_for_address
from foundation.accounts.sso.provider import Claims
from foundation.db import exclusive, save_changes

GOOGLE = "https://accounts.google.com"


def admit(claims: Claims) -> User:
    """The person whose identity this is, or a new one if their domain may join."""
    with exclusive("people"):
        if identity := _find(claims):
            _require_enabled(identity.user)
            if not identity.is_linked:
                raise _turned_away(f"This account has been unlinked from {identity.user.name}.")
            save_changes(identity, email=claims.email)
            return identity.user
        if not (claims.email and claims.is_verified):
            raise _turned_away(
                "Nobody here has this account, and the provider gave no verified address for it."
            )
        if not (role := role_for_address(claims.email)):
            raise _turned_away(
                f"Nobody here has this account, and {quoted(claims.email)} is not at a domain that may join."
            )
        _require_managed(claims)
        _require_newcomer(claims)
        return _bind(people.create_person(_free_name(claims.email), role), claims)


def _require_managed(claims: Claims) -> None:
    """Refuse an account that its domain doesn't manage. At Google, anyone can keep a personal one at a work address."""
    domain = claims.email.partition("@")[2].lower()
    if (claims.issuer == GOOGLE or claims.hosted_domain) and claims.hosted_domain.lower() != domain:
        raise _turned_away(f"This account has an address at {domain}, but {domain} does not manage it.")


def _require_newcomer(claims: Claims) -> None:
    """Refuse an account that may be a known person's, who would get a second role or get past being disabled."""
    for person in User.objects.prefetch_related("identities", "invitations"):
        if not _may_be(person, claims):
            continue
        _require_enabled(person)
        if person.open_link:
            raise Forbidden(
                f"{person.name} has been invited. If that is you, open your invitation link, and continue with "
                "single sign-on there. If it isn't, or the link is lost, ask an admin for a new one."
            )
        raise _turned_away(f"{person.name} is here already, and has not linked this account.")


def _may_be(person: User, claims: Claims) -> bool:
    """Whether this person has had the address, or is named like it and is not known by another."""
    if any(one.email.casefold() == claims.email.casefold() for one in person.identities.all()):
        return True
    if _reduce(person.name) != _reduce(claims.email):
        return False
    return not ways.has_sso(person) or not person.is_active


def _reduce(name: str) -> str:
    """The letters and digits of a name or an address, before any `+` or `@`."""
    local = re.split(r"[+@]", unicodedata.normalize("NFKD", name))[0]
    return "".join(filter(str.isalnum, local.casefold()))


def accept_invitation(*, link_digest: str, claims: Claims) -> User:
    """Use the link up. As a new password replaces the old one, this identity replaces any earlier one."""
    with exclusive("people"):
        invited = people.find_invitation_by_digest(link_digest).user
        user = _bind(invited or people.create_person(_free_name(claims.email), Role.ADMIN), claims)
        Invitation.objects.filter(user=invited).delete()
    return user


def link_identity(*, actor: Actor, claims: Claims) -> User:
    if actor.is_borrowed or actor.user_id is None:
        raise Forbidden("Only the person themselves can link an account. They must sign in to do it.")
    with exclusive("people"):
        user = User.objects.get(pk=actor.user_id)
        _require_enabled(user)
        if ways.has_sso(user) and user.identity != _find(claims):
            raise Conflict(
                "You have linked another account. Unlink it first, or ask an admin for a new link."
            )
        return _bind(user, claims)


def list_identities(*, actor: Actor) -> QuerySet[Identity]:
    linked = Identity.objects.filter(is_linked=True).select_related("user").order_by("id")
    return linked if actor.is_admin else linked.filter(user__name=actor.name)


def unlink_identity(*, actor: Actor, name: str) -> Identity:
    """Unlink a person's single sign-on account.

    This also ends the person's sign-ins, since whoever holds the account may have one.
    """
    is_own = name.casefold() == actor.name.casefold() and not actor.is_borrowed
    if not is_own:
        actor.require(Role.ADMIN, "unlink someone else's account")
    with exclusive("people"):
        user = people.get_person(name)
        if (identity := user.identity) is None:
            raise NotFound(f"{user.name} has no linked account.")
        with people.keeping_an_admin(user):
            _unlink(user, identity)
        if is_own and not ways.can_sign_in(user):
            raise Conflict("You could no longer sign in without this account. Ask an admin for a new link.")
        audit.note(actor.name, "person", "unlinked", user.name)
    return identity


def _find(claims: Claims) -> Identity | None:
    return Identity.objects.filter(issuer=claims.issuer, subject=claims.subject).first()


def _turned_away(reason: str) -> Forbidden:
    advice = "Ask an admin for an invitation link."
    if ways.are_passwords_on():
        advice += " If you have a password here, sign in with it and link this account at /account/."
    return Forbidden(f"{reason} {advice}")


def _require_enabled(user: User) -> None:
    if not user.is_active:
        raise Forbidden(f"{user.name} has been disabled. Ask an admin to enable them again.")


def _bind(user: User, claims: Claims) -> User:
    known = _find(claims)
    if known and known.is_linked and known.user != user:
        raise Conflict(
            f"This account is linked to {known.user.name}. Use another one, or ask an admin to unlink it."
        )
    if (earlier := user.identity) and earlier != known:
        _unlink(user, earlier)
    Identity.objects.update_or_create(
        issuer=claims.issuer,
        subject=claims.subject,
        defaults={"user": user, "email": claims.email, "is_linked": True},
    )
    audit.note(user.name, "person", "linked", f"{user.name}, to an account at {claims.issuer}")
    return user


def _unlink(user: User, identity: Identity) -> None:
    save_changes(identity, is_linked=False)
    save_changes(user, times_unlinked=user.times_unlinked + 1)


def _free_name(email: str) -> str:
    """Return an unused name for this email address.

    It is in ASCII, so that no newcomer's name can look like a colleague's.
    """
    plain = unicodedata.normalize("NFKD", email.partition("@")[0]).lower()
    stem = re.sub(r"[^a-z0-9._+-]", "", plain).lstrip("._+-")[:56] or "person"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not User.objects.filter(name__iexact=name).exists())
