"""Putting right what dead processes and lost messages leave behind. Any number of sweepers may run."""

import logging
import threading
from datetime import datetime

from django.db import connection, transaction
from django.utils import timezone

from distillation.orders import start_due_orders
from employees.webhooks.services import start_due_digests
from foundation.gateway.ledger import park_abandoned_calls
from foundation.jobs.services import note_worker_alive, recover_jobs, wake_forgotten_jobs
from foundation.uploads.services import delete_spent_uploads
from foundation.web.once import forget_old_forms
from memory.search.repair import repair_index
from operations.erasure.services import resume_erasures

logger = logging.getLogger(__name__)
EVERY_SECONDS = 5
SWEEPS_PER_INDEX_CHECK = 12


def recover(expired_by: datetime | None = None) -> None:
    """The part that needs no broker, which commands run before they report on jobs or spending."""
    recover_jobs(expired_by)
    park_abandoned_calls()


def sweep(expired_by: datetime | None = None) -> None:
    recover(expired_by)
    resume_erasures()
    start_due_orders()
    start_due_digests()
    wake_forgotten_jobs()
    delete_spent_uploads()
    forget_old_forms()


def start_sweeping(*, is_worker: bool = False) -> threading.Event:
    """Sweep in the background until the returned event is set."""
    stop = threading.Event()

    def run() -> None:
        # No lease can be renewed while the database is busy or down. One counts as given up only if it had run
        # out when the database last took a write, a sweep ago.
        writable_at, number = timezone.now(), 0
        while not stop.wait(EVERY_SECONDS):
            try:
                if pool := getattr(connection, "pool", None):
                    pool.check()  # All at once, since a request that meets dead connections waits after each.
                if is_worker:
                    note_worker_alive()
                sweep(writable_at)
                with transaction.atomic():
                    writable_at = timezone.now()
                if (number := number + 1) % SWEEPS_PER_INDEX_CHECK == 0:
                    repair_index(max_records=20_000)
            except Exception as error:  # Such as a database that is restarting.
                logger.warning("A sweep failed, and will be tried again: %s", error)
            finally:
                connection.close()

    threading.Thread(target=run, name="sweeper", daemon=True).start()
    return stop
