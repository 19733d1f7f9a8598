"""The errors that services raise. Each entrance turns them into its own kind of message."""

from collections.abc import Mapping

from typing_extensions import TypedDict


class AlembicError(Exception):
    """A refusal whose message names the cause and the way out."""

    status = 400
    headers: Mapping[str, str] = {}

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(message)
        self.field = field
        self.reasons: Mapping[str, str] = {}
        """What a form shows in place of the message, by the key of the field to show each beside."""

    def details(self) -> dict[str, object]:
        """Return what an API client gets beside the message."""
        return {}


class Invalid(AlembicError):
    status = 422


class Unauthenticated(AlembicError):
    status = 401
    headers = {"WWW-Authenticate": "Bearer"}


class Forbidden(AlembicError):
    status = 403


class NotFound(AlembicError):
    status = 404


class Conflict(AlembicError):
    """The input is well formed, but the present state doesn't allow it."""

    status = 409


class TooLarge(Invalid):
    status = 413


class Throttled(AlembicError):
    status = 429


class Unavailable(AlembicError):
    status = 503

    def __init__(self) -> None:
        super().__init__("The database is down, busy or full. Try again shortly.")

    def details(self) -> dict[str, object]:
        return {"database": False}


class Problem(TypedDict):
    """Something that an import reports and goes on from."""

    path: str
    line: int | None
    reason: str


def problem(path: str, reason: object, line: int | None = None) -> Problem:
    if isinstance(reason, OSError) and reason.strerror:
        reason = f"It can't be read: {reason.strerror}."
    return {"path": path, "line": line, "reason": str(reason)}
