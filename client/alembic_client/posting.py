"""The hook's one request, with the proxies and the certificates that every other command uses.

Their client takes four times as long to load as the standard library's, so it is used only where there is a proxy.
"""

import os
import ssl
from urllib import error, request

from alembic_client import USER_AGENT

MAX_ANSWER_BYTES = 256 * 2**20
SECONDS = 120


def post_json(url: str, body: bytes, token: str) -> tuple[int, bytes]:
    """Return the status and the body of the answer. Raises OSError if there is none."""
    if _has_proxy():
        return _post_through_proxy(url, body, token)
    call = request.Request(url, body, {"Content-Type": "application/json", "User-Agent": USER_AGENT})
    call.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        with request.urlopen(call, timeout=SECONDS, context=_trust(url)) as response:
            return response.status, response.read(MAX_ANSWER_BYTES)
    except error.HTTPError as refusal:
        return refusal.code, refusal.read(1000)


def load_client() -> None:
    """Import what `post_json` will need, so that the time that this takes isn't counted against the server."""
    if _has_proxy():
        import httpx2

        httpx2.Client().close()


def _has_proxy() -> bool:
    return bool(request.getproxies().keys() & {"http", "https", "all"})


def _trust(url: str) -> ssl.SSLContext | None:
    """The system's own certificates, unless a variable names others."""
    if not url.startswith("https:") or os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return None
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _post_through_proxy(url: str, body: bytes, token: str) -> tuple[int, bytes]:
    import httpx2

    headers = {
        "Content-Type": "application/json",
        "User-Agent": USER_AGENT,
        "Authorization": f"Bearer {token}",
    }
    try:
        with httpx2.stream("POST", url, content=body, headers=headers, timeout=SECONDS) as response:
            answer = bytearray()
            for piece in response.iter_bytes():
                answer += piece
                if len(answer) > MAX_ANSWER_BYTES:
                    raise OSError("The server's answer is too long.")
    except httpx2.HTTPError as failure:
        raise OSError(f"{type(failure).__name__}: {failure}") from None
    return response.status_code, bytes(answer)
