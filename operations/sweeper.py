"""The loop for periodic work. It starts what is due, and mends what dead processes and lost messages leave.

Any number of sweepers may run.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime
from itertools import count
from typing import ParamSpec, TypeVar

from django.db import connection, transaction
from django.utils import timezone

from distillation.orders import start_due_orders
from employees.schedules.services import tick
from employees.webhooks.services import start_due_digests
from foundation.gateway.ledger import park_abandoned_calls
from foundation.jobs.services import note_worker_alive, recover_jobs, wake_forgotten_jobs
from foundation.uploads.services import delete_spent_uploads
from foundation.web.once import forget_old_forms
from memory.provenance import changes, uses
from memory.search.repair import repair_index
from operations.erasure.services import resume_erasures
from operations.retention.services import start_due_drops

logger = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")
EVERY_SECONDS = 5
SWEEPS_PER_INDEX_CHECK = 12


def recover(expired_by: datetime | None = None) -> None:
    """Take back abandoned jobs and calls. Commands do this before they report on jobs or spending."""
    recover_jobs(expired_by)
    park_abandoned_calls()


def sweep(expired_by: datetime | None = None) -> None:
    """Do each of the chores that a server and a worker share, whichever of the others fail."""
    _attempt(recover_jobs, expired_by)
    _attempt(park_abandoned_calls)
    _attempt(resume_erasures)
    _attempt(start_due_orders)
    _attempt(start_due_digests)
    _attempt(wake_forgotten_jobs)
    _attempt(delete_spent_uploads)
    _attempt(forget_old_forms)


def start_sweeping(*, is_worker: bool = False) -> None:
    """Sweep in the background for as long as the process lives. A worker also fires the schedules."""
    threading.Thread(target=_keep_sweeping, args=[is_worker], name="sweeper", daemon=True).start()


def _keep_sweeping(is_worker: bool) -> None:
    # No lease can be renewed while the database is busy or down. One counts as given up only if it had run
    # out when the database last took a write, a sweep ago.
    writable_at = timezone.now()
    for number in count(1):
        time.sleep(EVERY_SECONDS)
        _attempt(_check_connections)
        if is_worker:
            _attempt(note_worker_alive)
            _attempt(tick)
        sweep(writable_at)
        writable_at = _attempt(_try_writing) or writable_at
        if number % SWEEPS_PER_INDEX_CHECK == 0:
            _attempt(repair_index, max_records=20_000)
            _attempt(changes.prune)
            _attempt(uses.prune)
            _attempt(start_due_drops)
        _attempt(connection.close)


def _attempt(chore: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
    """Do one chore, and return its result. A failure is logged, and the next sweep tries again."""
    try:
        return chore(*args, **kwargs)
    except Exception as error:  # Such as a database that is restarting.
        logger.warning("A sweep failed at %s, and will be tried again: %s", chore.__name__, error)
        return None


def _check_connections() -> None:
    """Replace the pool's dead connections all at once, since a request that meets them waits after each."""
    if pool := getattr(connection, "pool", None):
        pool.check()


def _try_writing() -> datetime:
    """Return a time at which the database took a write."""
    with transaction.atomic():
        return timezone.now()
