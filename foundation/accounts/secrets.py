import hashlib
import secrets


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """Return a secret's SHA-256 digest.

    A plain hash is enough for 256 random bits, which no one can guess at any speed.
    """
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
