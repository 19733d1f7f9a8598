"""Adding people, changing their access, and the one-time links that let them in."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from alembic_client.errors import Conflict, Forbidden, Invalid, NotFound
from alembic_client.names import check_name
from alembic_client.text import clean, quoted
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Credential, Invitation, Role, Scope, Token, User
from foundation.accounts.secrets import digest, new_secret
from foundation.accounts.signin import forgive_attempts
from foundation.accounts.ways import can_an_admin_sign_in, require_passwords
from foundation.db import exclusive

LINK_LIFETIME = timedelta(days=7)


def list_people(*, actor: Actor) -> QuerySet[User]:
    actor.require(Role.ADMIN, "manage people")
    return User.objects.order_by("name").prefetch_related("identities", "invitations")


def get_person(name: str) -> User:
    try:
        return User.objects.get_by_natural_key(clean(name))
    except User.DoesNotExist:
        raise NotFound(f"Nobody is named {quoted(name)}. Add them with `alembic user add`.") from None


def add_person(*, actor: Actor, name: str, role: Role) -> tuple[User, str]:
    """Return the new person, and the path of the link that sets their password."""
    with exclusive("people"):
        require_present_admin(actor, "add people")
        user = create_person(name, role, actor.name)
        return user, _issue_link(user, actor.as_makers)


def renew_link(*, actor: Actor, name: str) -> str:
    """Issue a new sign-in link, for a lost link or a forgotten password. Earlier links stop working."""
    with exclusive("people"):
        require_present_admin(actor, "make sign-in links")
        user = get_person(name)
        if not user.is_active:
            raise Conflict(f"{user.name} is disabled. Enable them first.")
        user.invitations.all().delete()
        if user.pk != actor.user_id or actor.is_borrowed:
            user.renewed_links.create(author=actor.name)
        audit.note(actor.name, "person", "link-made", user.name)
        return _issue_link(user, actor.as_makers, is_rescue=actor.is_command_line)


def change_person(
    *, actor: Actor, name: str, role: Role | None = None, active: bool | None = None, shown: str = ""
) -> User:
    """Change a person's role, or disable or enable them.

    Disabling ends the person's sign-ins, tokens and links for good.

    An admin who is disabled or demoted also loses the tokens and links that they made for others.
    `shown` is their `describe_access` on the page that asks, so that an old page undoes no later change.
    """
    actor.require(Role.ADMIN, "change people's access")
    with exclusive("people"):
        user = get_person(name)
        if shown not in ("", describe_access(user)):
            raise Conflict(
                f"{user.name}'s access has changed since you opened the page, so nothing was saved. "
                f"It is now: {describe_access(user)}."
            )
        before = describe_access(user)
        with keeping_an_admin(user):
            was_admin = user.is_active and user.role == Role.ADMIN
            user.role = role or user.role
            if was_admin and (active is False or user.role != Role.ADMIN):
                _end_what_they_made(user)
            if active is False and user.is_active:
                user.times_disabled += 1
                user.invitations.all().delete()
                user.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
            user.is_active = user.is_active if active is None else active
            user.save(update_fields=["role", "is_active", "times_disabled"])
        if (after := describe_access(user)) != before:
            audit.note(actor.name, "person", "changed", f"{user.name}: from {before} to {after}")
    return user


def _end_what_they_made(admin: User) -> None:
    """End the tokens and links that an admin made for others, and those whose maker was never recorded."""

    def may_hold(credential: Credential) -> bool:
        return admin.name in credential.makers or not credential.makers

    tokens = Token.objects.filter(is_borrowed=True, revoked_at=None).exclude(user=admin)
    tokens.filter(pk__in=[one.pk for one in tokens if may_hold(one)]).update(revoked_at=timezone.now())
    links = Invitation.objects.exclude(user=None).exclude(user=admin)
    links.filter(pk__in=[one.pk for one in links if may_hold(one)]).delete()


def require_present_admin(actor: Actor, action: str) -> None:
    """Check an admin's role again inside the lock on people, since it may have ended after their request began."""
    actor.require(Role.ADMIN, action)
    if actor.user_id is not None:
        Actor.of(User.objects.get(pk=actor.user_id)).require(Role.ADMIN, action)


def has_several_people() -> bool:
    """Whether there is more than one person, counting those who are only invited or are disabled."""
    return User.objects.count() > 1


def describe_access(user: User) -> str:
    return f"{user.role}, {'enabled' if user.is_active else 'disabled'}"


@contextmanager
def keeping_an_admin(changed: User) -> Iterator[None]:
    """Refuse a change that leaves the admins a worse way in. Use this inside the lock on people."""
    way_in = _best_way_in()
    yield
    if _best_way_in() < way_in:
        raise Conflict(
            f"{changed.name} is the only admin who can sign in. "
            "Make someone else an admin first, and let them sign in."
        )


def _best_way_in() -> tuple[bool, bool, bool, bool]:
    """Whether an admin can sign in, or failing that has joined, has a token, or exists. More is better."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True)
    has_joined = any(admin.has_joined for admin in admins)
    has_token = admins.filter(tokens__scope=Scope.FULL, tokens__revoked_at=None).exists()
    return can_an_admin_sign_in(), has_joined, has_joined or has_token, bool(admins)


def issue_setup_link() -> str | None:
    """The path of a link that creates the first admin, or None once there is one."""
    return None if _admin_exists() else _issue_link(None, [])


def find_invitation(secret: str) -> Invitation:
    return find_invitation_by_digest(digest(secret))


def find_invitation_by_digest(link_digest: str) -> Invitation:
    invitation = Invitation.objects.filter(digest=link_digest, expires_at__gt=timezone.now()).first()
    if invitation is None or (invitation.user is None and _admin_exists()):
        raise NotFound("This link has been used or has expired. Sign in, or ask an admin for a new one.")
    return invitation


def is_open_link(path: str) -> bool:
    return Invitation.objects.filter(digest=digest(path.removeprefix("/join/").rstrip("/"))).exists()


def accept_invitation(*, secret: str, password: str, name: str = "") -> User:
    """Set a password and use the link up. `name` is for the link that creates the first admin."""
    with exclusive("people"):
        invitation = find_invitation(secret)
        require_passwords()
        user = invitation.user or create_person(name, Role.ADMIN)
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise Invalid(" ".join(error.messages), field="password") from None
        user.set_password(password)
        user.save(update_fields=["password"])
        Invitation.objects.filter(user=invitation.user).delete()
        forgive_attempts(user.name)
    return user


def accept_rescue(*, secret: str) -> User:
    """Use up a link from the command line, to sign in with neither a password nor the provider."""
    with exclusive("people"):
        invitation = find_invitation(secret)
        if not (invitation.is_rescue and invitation.user):
            raise Forbidden(
                "Passwords are turned off. Open the link again, and continue with single sign-on."
            )
        invitation.user.invitations.all().delete()
    return invitation.user


def _admin_exists() -> bool:
    return User.objects.filter(role=Role.ADMIN, is_active=True).exists()


def create_person(name: str, role: Role, author: str = "") -> User:
    """Create a person who has no way to sign in yet.

    The caller has checked who may, and holds the lock on people.
    """
    name = check_name(unicodedata.normalize("NFKC", name), field="name")
    if User.objects.filter(name__iexact=name).exists():
        raise Conflict(f"{name} already exists. Choose another name, or make them a new link.", field="name")
    user = User(name=name, role=role)
    user.set_unusable_password()
    user.save()
    audit.note(author or name, "person", "added", f"{name}, as {role}")
    return user


def _issue_link(user: User | None, makers: list[str], *, is_rescue: bool = False) -> str:
    secret = new_secret()
    Invitation.objects.create(
        user=user,
        digest=digest(secret),
        expires_at=timezone.now() + LINK_LIFETIME,
        is_rescue=is_rescue,
        makers=makers,
    )
    return f"/join/{secret}/"
