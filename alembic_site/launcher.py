"""`alembic serve`: the web server, a supervised worker and the sweeper."""

import signal
import socket
import sys
from contextlib import nullcontext, suppress

import uvicorn
from django.conf import settings

from alembic_client.errors import Conflict
from alembic_site.addresses import remember_address
from alembic_site.asgi import application
from alembic_site.worker import Supervisor
from foundation.accounts.people import issue_setup_link
from foundation.db import release_connection
from memory.search.embedding import start_embedding
from operations.sweeper import start_sweeping

_EVERY_INTERFACE = ("0.0.0.0", "::")


def serve(*, host: str, port: int, with_worker: bool) -> None:
    listener = _listen(host, port)
    name = "127.0.0.1" if host in _EVERY_INTERFACE else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append("*" if host in _EVERY_INTERFACE and not settings.PUBLIC_URL else name)
    address = settings.PUBLIC_URL or f"http://{name}:{listener.getsockname()[1]}"
    remember_address(address)
    str(settings.SECRET_KEY)  # Made on first use. A folder that can't hold it should fail now.
    _allow_many_open_files()

    config = uvicorn.Config(
        application, lifespan="off", ws="none", access_log=False, log_config=None, timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has stopped, which by default would skip our clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))

    print(f"Alembic is at {address}/ with its data in {settings.HOME}. Ctrl+C stops it.", flush=True)
    if path := issue_setup_link():
        print(f"Create the first admin with this one-time link:\n{address}{path}", flush=True)
    release_connection()
    start_sweeping()
    start_embedding()
    with Supervisor() if with_worker else nullcontext():
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise Conflict(f"Can't listen on {host}:{port}: {reason}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _allow_many_open_files() -> None:
    """Raise the limit on open files, since Django keeps each file of an upload open until the request ends."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 10_000), hard))
