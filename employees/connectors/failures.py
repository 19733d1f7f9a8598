"""Why a connector or its sign-in failed, in words that say what to do. The caller screens them."""

import re
import socket
import ssl
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import ValidationError

from alembic_client.errors import Conflict
from alembic_client.text import clean

if TYPE_CHECKING:
    import httpx2

NOT_SIGNED_IN = "Nobody has signed in to it yet. An admin must sign in."
_NOT_MCP = "That address is not an MCP server on streamable HTTP"
_STATUSES = {
    401: "It needs a sign-in, or a valid header such as Authorization",
    403: "It forbids this to the account or the token that was used",
    404: "There is nothing at that address. Check its path, which often ends in /mcp",
    405: f"{_NOT_MCP}, since it takes no POST",
    429: "It has had too many requests. Try again later",
    502: "The gateway in front of it can't reach it. Try again later",
    503: "It is unavailable for now. Try again later",
    504: "The gateway in front of it gave up waiting. Try again later",
}
_STAND_INS = ("Server returned an error response", "Not Found")
"""What the library says for a status that came with no message."""
_SIGN_IN_REASONS = {
    "access_denied": "Access was refused at the provider.",
    "wrong_session": "Somebody else began this sign-in. Begin your own.",
    "expired": "This sign-in has expired. Begin again.",
    "insecure_server_url": "A sign-in needs HTTPS, both at the connector and at Alembic's own address.",
}


class Unauthorized(Conflict):
    """The connector turned away a request that had no token of a sign-in."""


class SignInNeeded(Conflict):
    """Only an admin with a browser can mend this."""


def _list_causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        elif error is not None:
            yield error
            error = error.__cause__ or error.__context__


def explain(failure: BaseException, response: "httpx2.Response | None" = None) -> Conflict:
    """Name a failure's cause. `response` answered the last message, and has the status that the library drops."""
    from mcp import MCPError
    from mcp.client.oauth import AuthorizationRequiredError, OAuthError
    from mcp.types import PARSE_ERROR

    causes = list(_list_causes(failure))
    first = causes[0]
    if isinstance(first, Conflict):
        return first
    if oauth := next((one for one in causes if isinstance(one, OAuthError)), None):
        if isinstance(oauth, AuthorizationRequiredError) or oauth.reason == "new_token_rejected":
            return SignInNeeded(_ask_for_sign_in(oauth.reason))
        said = re.sub(r"\. [^.]*ServerSettings.*", "", str(oauth))  # That advice is for programmers.
        reason = _SIGN_IN_REASONS.get(oauth.reason, f"{said}.")
        return Conflict(f"The sign-in failed. {reason} {_explain_network(causes)}".strip())
    if reason := _explain_network(causes):
        return Conflict(reason)
    if isinstance(
        first, ValidationError
    ):  # Its message quotes pieces of the answer, and so of any token in it.
        return Conflict(f"Its answer is not a valid {first.title} of MCP.")
    said = str(first).rstrip(".") or type(first).__name__
    if response is not None and (status := response.status_code) >= 400:
        reason = _STATUSES.get(
            status, "It has a fault of its own" if status >= 500 else "It refused the request"
        )
        detail = "" if said in _STAND_INS else f" It said: {said}."
        return (Unauthorized if status == 401 else Conflict)(f"{reason} (HTTP {status}).{detail}")
    if response is not None and response.status_code == 200:
        kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind not in ("application/json", "text/event-stream"):
            return Conflict(
                f"{_NOT_MCP}: it answered with {'a web page' if 'html' in kind else 'other content'}."
            )
        if isinstance(first, MCPError) and first.code == PARSE_ERROR:
            return Conflict(f"{_NOT_MCP}: its answer is no JSON-RPC message.")
    return Conflict(f"The connector failed: {said}.")


def list_missing_scopes(failure: BaseException) -> list[str]:
    challenges = filter(None, (getattr(one, "challenge", None) for one in _list_causes(failure)))
    return [clean(scope)[:200] for one in challenges if one.insufficient_scope for scope in one.scopes]


def _ask_for_sign_in(reason: str) -> str:
    if reason == "no_tokens":
        return NOT_SIGNED_IN
    if reason == "insufficient_scope":
        return "It asks for more rights than its sign-in has. An admin must sign in again."
    return "Its sign-in has expired or was revoked. An admin must sign in again."


def _explain_network(causes: list[BaseException]) -> str:
    import httpx2

    for cause in reversed(causes):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"Its TLS certificate is not trusted: {cause.verify_message.rstrip('.')}."
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLWantReadError):
            return (
                f"No TLS connection could be made ({cause.reason}). Check that it speaks HTTPS on that port."
            )
        if isinstance(cause, ConnectionRefusedError):
            return "The connection was refused: nothing listens at that host and port."
        if isinstance(cause, socket.gaierror):
            return "Its host name can't be found."
        if isinstance(cause, httpx2.ProxyError):
            return f"The proxy refused to connect to it: {cause}."
    return ""
