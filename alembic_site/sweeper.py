"""Putting right what dead processes and lost messages leave behind. Any number of sweepers may run."""

import logging
import threading

from django.db import connection

from foundation.gateway.ledger import park_abandoned_calls
from foundation.jobs.services import note_worker_alive, recover_jobs, wake_forgotten_jobs
from foundation.uploads.services import delete_spent_uploads

logger = logging.getLogger(__name__)
EVERY_SECONDS = 5


def recover() -> None:
    """The part that needs no broker, which commands run before they report on jobs or spending."""
    recover_jobs()
    park_abandoned_calls()


def sweep() -> None:
    recover()
    wake_forgotten_jobs()
    delete_spent_uploads()


def start_sweeping(*, is_worker: bool = False) -> threading.Event:
    """Sweep in the background until the returned event is set."""
    stop = threading.Event()

    def run() -> None:
        while not stop.wait(EVERY_SECONDS):
            try:
                if is_worker:
                    note_worker_alive()
                sweep()
            except Exception as error:  # Such as a database that is restarting.
                logger.warning("A sweep failed, and will be tried again: %s", error)
            finally:
                connection.close()

    threading.Thread(target=run, name="sweeper", daemon=True).start()
    return stop
