"""Checking a password, at a rate that makes guessing useless."""

from datetime import timedelta

from django.contrib.auth import authenticate, login
from django.http import HttpRequest
from django.utils import timezone

from alembic_client.errors import Invalid, Throttled
from foundation.accounts import audit
from foundation.accounts.models import SignInAttempt, User
from foundation.accounts.secrets import digest
from foundation.accounts.ways import require_passwords
from foundation.db import exclusive

WINDOW_MINUTES = 15
# The tight limit is per name and address, so that one stranger can't lock a person out.
MAX_PER_PAIR = 5
MAX_PER_NAME = 30
MAX_PER_ADDRESS = 50
_UNKNOWN = "someone unknown"


def let_in(request: HttpRequest, user: User, way: str) -> None:
    login(request, user)
    audit.note(user.name, "sign-in", "accepted", f"by {way}, from {request.META.get('REMOTE_ADDR', '')[:64]}")


def check_password(*, name: str, password: str, address: str) -> User:
    require_passwords()
    name_digest, address = digest(name.casefold()), address[:64]
    attempts = SignInAttempt.objects
    pair = attempts.filter(name_digest=name_digest, address=address)
    # The attempt is counted before the slow check, so that guesses sent at once can't outrun the limit.
    with exclusive("sign-in"):
        attempts.filter(at__lt=timezone.now() - timedelta(minutes=WINDOW_MINUTES)).delete()
        if (
            pair.count() >= MAX_PER_PAIR
            or attempts.filter(name_digest=name_digest).count() >= MAX_PER_NAME
            or attempts.filter(address=address).count() >= MAX_PER_ADDRESS
        ):
            raise Throttled(f"Too many failed attempts. Try again in {WINDOW_MINUTES} minutes.")
        attempts.create(name_digest=name_digest, address=address)
    user = authenticate(username=name, password=password)
    if user is None:
        # An unknown name is not told, since it may be a password.
        if known := User.objects.filter(name__iexact=name[:100]).first():
            audit.note(_UNKNOWN, "sign-in", "refused", f"as {known.name}, from {address}")
        raise Invalid("That name and password don't match.")
    pair.delete()
    return user


def forgive_attempts(name: str) -> None:
    """Forget the failed sign-ins of a person who has just set a new password.

    They have often set it because they had locked themselves out.
    """
    SignInAttempt.objects.filter(name_digest=digest(name.casefold())).delete()
