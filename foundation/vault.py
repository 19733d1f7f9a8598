"""Credentials that must be read again, kept encrypted under the installation's secret key."""

import base64
import json
from typing import Any

from django.utils.crypto import salted_hmac

from alembic_client.errors import Conflict


def lock(value: object) -> str:
    return str(_open_cipher().encrypt(json.dumps(value).encode()).decode())


def unlock(text: str) -> Any:
    from cryptography.fernet import InvalidToken

    try:
        return json.loads(_open_cipher().decrypt(text))
    except InvalidToken:
        raise Conflict(
            "It was registered under another ALEMBIC_SECRET_KEY. An admin must add it again."
        ) from None


def _open_cipher() -> Any:
    from cryptography.fernet import Fernet  # Slow to import.

    return Fernet(base64.urlsafe_b64encode(salted_hmac("vault", "key", algorithm="sha256").digest()))
