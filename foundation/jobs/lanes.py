"""Background work has a share of a worker's threads and no more, so a person's turn never waits behind it."""

import threading

from foundation.jobs.kinds import load_kinds
from foundation.jobs.runner import carry_out
from foundation.jobs.services import wake_next

TURNS = 64
"""The threads that no lane can take, for runs and chats."""


class Lane:
    def __init__(self, width: int) -> None:
        self.resize(width)

    def resize(self, width: int) -> None:
        self.width, self._places = width, threading.Semaphore(width)

    def carry_out(self, job_id: int) -> None:
        """A job that finds the lane full stays queued, and the next one to end wakes it."""
        if self._places.acquire(blocking=False):
            try:
                carry_out(job_id)
            finally:
                self._places.release()
            wake_next([name for name, kind in load_kinds().items() if kind.lane is self], besides=job_id)


IMPORTS = Lane(4)
UNATTENDED_CALLS = Lane(16)
"""Distillations and schedules, which mostly wait for a provider."""
