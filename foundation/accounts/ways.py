"""The ways of signing in that are open now."""

from django.conf import settings

from alembic_client.errors import Conflict, Forbidden
from foundation.accounts.models import PasswordsOff, Role, User


def is_sso_set_up() -> bool:
    return bool(settings.OIDC_ISSUER)


def require_sso() -> None:
    if not is_sso_set_up():
        raise Conflict(
            "Single sign-on is not set up. "
            "Set ALEMBIC_OIDC_ISSUER, ALEMBIC_OIDC_CLIENT_ID and ALEMBIC_OIDC_CLIENT_SECRET."
        )


def are_passwords_on() -> bool:
    return not (is_sso_set_up() and PasswordsOff.objects.exists())


def require_passwords() -> None:
    if not are_passwords_on():
        raise Forbidden("Passwords are turned off. Continue with single sign-on.")


def has_sso(user: User) -> bool:
    """Return whether this person can sign in by single sign-on.

    An identity from an earlier provider lets nobody in.
    """
    return user.identity is not None and user.identity.issuer == settings.OIDC_ISSUER


def can_sign_in(user: User) -> bool:
    return has_sso(user) or (user.has_usable_password() and are_passwords_on())


def can_an_admin_sign_in() -> bool:
    return any(map(can_sign_in, User.objects.filter(role=Role.ADMIN, is_active=True)))
