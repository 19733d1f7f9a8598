"""The Celery worker, and the supervisor that keeps one alive beside the web server."""

import importlib
import logging
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from typing import Any

from celery.exceptions import SecurityWarning

from alembic_site.celery import app
from foundation.gateway.provider import list_providers
from foundation.jobs import lanes
from memory.search.embedding import start_embedding
from operations.database import pool_connections
from operations.sweeper import start_sweeping

logger = logging.getLogger(__name__)
GRACE_SECONDS = 8
MAX_PAUSE_SECONDS = 30


def run_worker(*, threads: int, supervised: bool) -> None:
    # Until Celery installs its own, there is nothing to finish.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if supervised:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    # Loaded now, so that the first turn doesn't wait for the SDK.
    for sdk in {provider.sdk for provider in list_providers() if provider.is_set_up} - {""}:
        threading.Thread(target=importlib.import_module, args=[sdk], daemon=True).start()
    pool_connections()
    start_sweeping(is_worker=True)
    if not supervised:  # Or the server that started it does this.
        start_embedding()
    os.environ["C_FORCE_ROOT"] = "1"  # Celery's warning about root is for pickled messages. Ours are JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    quiet: dict[str, Any] = {
        "without_gossip": True,
        "without_mingle": True,
        "without_heartbeat": True,
        "quiet": True,
    }
    lanes.IMPORTS.resize(threads)
    concurrency = lanes.TURNS + lanes.IMPORTS.width + lanes.UNATTENDED_CALLS.width
    app.Worker(pool_cls="threads", concurrency=concurrency, **quiet).start()


def _stop_with_parent() -> None:
    """Stop the worker when its parent ends.

    The parent holds our standard input open, so this works even if it is killed outright.
    """
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)  # Whatever was still running loses its lease, and a sweeper takes it back.


class Supervisor:
    """Runs a worker process for as long as the `with` block lasts, starting it again if it dies."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="supervisor", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _supervise(self) -> None:
        # -P keeps the working folder off the path, where a user's own `memory/` or `skills/` may lie.
        command = [sys.executable, "-P", "-m", "alembic_site", "worker", "--supervised"]
        pause = 0.5
        while not self._stopping.is_set():
            started = time.monotonic()
            # In a session of its own, so that Ctrl+C reaches only us and we stop it in order.
            with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as worker:
                while worker.poll() is None and not self._stopping.wait(0.2):
                    pass
            if not self._stopping.is_set():
                logger.warning("The worker stopped with status %s. Starting another.", worker.returncode)
                pause = (
                    1 if time.monotonic() - started > MAX_PAUSE_SECONDS else min(pause * 2, MAX_PAUSE_SECONDS)
                )
                self._stopping.wait(pause)
