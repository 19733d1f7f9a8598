"""Reading the environment. A wrong value stops start-up with the variable's name."""

import os
import secrets
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from alembic_client.errors import Invalid
from alembic_client.laptop import find_home
from alembic_client.text import quoted
from foundation.core.money import MAX_USD


def turn_off_telemetry() -> None:
    """Keep libraries from reporting to their makers. Each reads its variable once, when it is imported."""
    os.environ.update(
        ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_XET_TELEMETRY_ENABLED="false"
    )


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def number(name: str, default: int) -> Decimal:
    try:
        if 0 <= (value := Decimal(text(name, str(default)))) <= MAX_USD:
            return value
    except InvalidOperation:
        pass
    raise Invalid(f"{name} must be a number from 0 to {MAX_USD:,}, not {quoted(text(name))}.")


def url(name: str, *schemes: str) -> str:
    """Read a URL from an environment variable.

    The value is never repeated in the message, since it may hold a password.
    """
    value = text(name)
    try:
        parts = urlsplit(value)
        has_scheme = parts.scheme in schemes and value.startswith(f"{parts.scheme}://")
        if not value or (has_scheme and parts.port != 0):
            return value
    except ValueError:
        pass
    raise Invalid(f"{name} must be a URL that starts with {schemes[0]}://. Correct it, or unset it.")


def oidc() -> tuple[str, str, str]:
    """The issuer, the client's id and its secret: all three, or none."""
    names = ("ALEMBIC_OIDC_ISSUER", "ALEMBIC_OIDC_CLIENT_ID", "ALEMBIC_OIDC_CLIENT_SECRET")
    if 0 < len(missing := [name for name in names if not text(name)]) < len(names):
        raise Invalid(
            f"Single sign-on also needs {' and '.join(missing)}. Set all three ALEMBIC_OIDC_ variables, or none."
        )
    issuer = url(names[0], "https", "http")
    if issuer.startswith("http://") and urlsplit(issuer).hostname not in ("127.0.0.1", "localhost", "::1"):
        raise Invalid(f"{names[0]} must start with https://, unless the provider is on this machine.")
    return issuer, text(names[1]), text(names[2])


def home() -> Path:
    return find_home()


def create_home() -> None:
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Invalid(
            f"The data folder {home()} can't be made: {error.strerror}. Set ALEMBIC_HOME."
        ) from None


def secret_key() -> str:
    if key := text("ALEMBIC_SECRET_KEY"):
        return key
    from filelock import FileLock

    create_home()
    path = home() / "secret-key"
    with FileLock(home() / "secret-key.lock"):
        path.touch(0o600)
        if not path.read_text().strip():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()


def database() -> dict[str, Any]:
    if address := url("ALEMBIC_DATABASE_URL", "postgresql", "postgres"):
        import dj_database_url

        try:
            parsed = dict(dj_database_url.parse(address))
        except ValueError:
            raise Invalid("ALEMBIC_DATABASE_URL can't be read. Percent-encode its password.") from None
        if not parsed.get("NAME"):
            raise Invalid("ALEMBIC_DATABASE_URL names no database. End it with /NAME.")
        return parsed | {"OPTIONS": {"connect_timeout": 10, **parsed.get("OPTIONS", {})}}  # type: ignore[dict-item]
    pragmas = (
        "journal_mode=WAL",
        "synchronous=FULL",  # A ledger row must outlive a power cut.
        "recursive_triggers=ON",  # Or INSERT OR REPLACE would get past the append-only triggers.
        "secure_delete=ON",
        "cache_size=-32000",
        "wal_autocheckpoint=8000",
    )
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": home() / "alembic.sqlite3",
        "OPTIONS": {
            "timeout": 20,
            # A transaction that reads first and writes later would otherwise fail at once when busy.
            "transaction_mode": "IMMEDIATE",
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
        },
    }
