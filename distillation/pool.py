"""Several of a job's paid calls at once: first one, more while all goes well, and fewer when the provider is busy."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Self, TypeVar

from django.db import connection

from foundation.db import release_connection
from foundation.jobs.lease import Lease, Stopped

T = TypeVar("T")
MAX_AT_ONCE = 4
# How long a call is under way before the next joins it. A wrong key or model shows within the first.
FIRST_GAP_SECONDS, GAP_SECONDS = 3.0, 0.15


class CallPool:
    def __init__(self, lease: Lease) -> None:
        self.lease, self.most, self._gap = lease, MAX_AT_ONCE, FIRST_GAP_SECONDS
        self.is_stopping = threading.Event()
        self._running: dict[Future[object], CallLease] = {}
        self._pool = ThreadPoolExecutor(MAX_AT_ONCE, f"job-{lease.job.pk}")

    def __enter__(self) -> Self:
        self.lease.interrupt = self._interrupt
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Wait for the calls under way, which are paid for, unless a person has stopped the job."""
        try:
            release_connection()
            if kind is None or not issubclass(kind, KeyboardInterrupt | Stopped):
                wait(self._running)
        finally:
            self.is_stopping.set()
            while wait(self._running, 0.05).not_done:
                self._interrupt()
            self._pool.shutdown()

    def wait_for_room(self) -> None:
        release_connection()
        ended, busy = wait(self._running, self._gap)
        self._gap = GAP_SECONDS if ended else self._gap
        while len(busy) >= self.most or any(self._running[one].has_waited for one in busy):
            busy, self._gap = wait(busy, return_when=FIRST_COMPLETED).not_done, GAP_SECONDS
        self._running = {one: self._running[one] for one in busy}

    def wait_for_any(self, calls: Iterable[Future[T]]) -> None:
        """Wait until a call ends.

        The calls need connections of their own, from a pool that waiting jobs would otherwise empty.
        """
        release_connection()
        wait(calls, return_when=FIRST_COMPLETED)

    def start(self, work: Callable[[Lease], T]) -> Future[T]:
        call_lease = CallLease(self)

        def run() -> T:
            try:
                return work(call_lease)
            finally:
                connection.close()

        future = self._pool.submit(run)
        self._running[future] = call_lease  # type: ignore[index]
        return future

    def _interrupt(self) -> None:
        self.is_stopping.set()
        for call_lease in list(self._running.values()):
            call_lease.lost = True
            call_lease.interrupt()


class CallLease(Lease):
    """The job's lease, for one call."""

    def __init__(self, pool: CallPool) -> None:
        super().__init__(pool.lease.job)
        self.pool, self.has_waited = pool, False

    def renew(self, **fields: object) -> None:
        if self.pool.is_stopping.is_set():
            raise Stopped
        super().renew(**fields)

    def sleep(self, seconds: float, note: str) -> None:
        """Wait for a busy provider, and send it fewer calls at once."""
        if not self.has_waited:
            self.has_waited, self.pool.most = True, max(self.pool.most - 1, 1)
        super().sleep(seconds, note)
