"""How a call can fail, sorted by the one thing that matters: whether it may have cost money."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from alembic_client.text import clean, shorten

_TOO_LONG = re.compile(
    r"(prompt|request|input) (is )?too (long|large)|exceed.{0,40}context|context.{0,20}(length|size)", re.I
)
_STALE_THINKING = re.compile(
    r"thinking.{0,200}(signature|bound|binding|prefix|modified)|signature.{0,80}thinking"
    r"|encrypted.content.{0,120}(verified|decrypted)|'rs_|required 'reasoning'|thought.signature",
    re.I,
)
_MODERATED = re.compile(r"moderation|flagged|content (filter|policy)", re.I)
_SPEND_LIMIT = re.compile(r"(spend|usage)[ _]limit|insufficient_quota|credit[ _]balance", re.I)


class Cause(Enum):
    REFUSED = auto()
    """For a reason that any other request would meet too, such as a wrong key."""
    CONTENT = auto()
    """For what this request holds."""
    BUSY = auto()
    UNREACHABLE = auto()
    TOO_LONG = auto()
    STALE_THINKING = auto()


class NotBilled(Exception):
    """The request never left, or the provider turned it away."""

    def __init__(self, message: str, cause: Cause = Cause.REFUSED, retry_after: float = 0) -> None:
        super().__init__(message)
        self.cause, self.retry_after = cause, retry_after


class MaybeBilled(Exception):
    """The provider may have started work. Such a call is never sent again by itself."""


def classify_status(
    status: int,
    said: str,
    headers: Mapping[str, str],
    *,
    code: str = "",
    is_busy: bool = False,
    credentials: str = "the key",
) -> Exception:
    """What an HTTP error means. `said` and `code` are the provider's own, and `is_busy` is for its way of saying so."""
    said = shorten(clean(said), 300).rstrip(".")
    detail = f": {said}." if said else "."
    if 400 <= status < 500 and _SPEND_LIMIT.search(f"{code} {said}"):
        advice = "Waiting won't help: raise the limit in the provider's console."
        return NotBilled(
            f"The account has reached its spend limit at the provider ({status}){detail} {advice}"
        )
    if is_busy or status in (429, 529):
        number = f" ({status})" if status != 200 else ""
        return NotBilled(f"The provider is busy{number}{detail}", Cause.BUSY, _read_wait(headers))
    if 400 <= status < 500 and status != 408:
        message = f"The provider refused the request ({status}){detail}"
        if status == 401:
            message += f" Check {credentials}."
        return NotBilled(message, _find_cause(status, said))
    return MaybeBilled(
        f"The provider failed {'during its reply' if status == 200 else f'({status})'}{detail}"
    )


def _find_cause(status: int, said: str) -> Cause:
    if status == 413 or _TOO_LONG.search(said):
        return Cause.TOO_LONG
    if _STALE_THINKING.search(said):
        return Cause.STALE_THINKING
    if status in (400, 422) or _MODERATED.search(said):
        return Cause.CONTENT
    return Cause.REFUSED


def classify_break(error: BaseException, address: str) -> Exception:
    """What an SDK's connection error means. `address` is the variable that names the server."""
    import httpx2

    if isinstance(error.__cause__, httpx2.UnsupportedProtocol):
        return NotBilled(f"{address} is not a usable URL.")
    if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout):
        return NotBilled(
            f"The provider could not be reached. Check the network and {address}.", Cause.UNREACHABLE
        )
    return MaybeBilled("The connection to the provider timed out or broke.")


def _read_wait(headers: Mapping[str, str]) -> float:
    """Return the seconds to wait, from `retry-after`, which is a number of seconds or a date."""
    given = headers.get("retry-after", "").strip()
    with suppress(ValueError, TypeError):
        if re.fullmatch(r"[0-9.]{1,12}", given):
            return float(given)
        return (parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds()
    return 0
