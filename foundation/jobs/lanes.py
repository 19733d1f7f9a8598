"""Background work has a share of a worker's threads and no more, so a person's turn never waits behind it."""

import threading
from collections.abc import Callable

from celery import shared_task

from foundation.jobs.services import wake_next

Task = Callable[[int], None]

TURNS = 64
"""The threads that no lane can take, for runs and chats."""


class Lane:
    def __init__(self, width: int) -> None:
        self.kinds: set[str] = set()
        self.resize(width)

    def resize(self, width: int) -> None:
        self.width, self._places = width, threading.Semaphore(width)

    def task(self, kind: str) -> Callable[[Task], object]:
        """Make a Celery task. A job that finds the lane full stays queued, and the next one to end wakes it."""
        self.kinds.add(kind)

        def register(carry_out: Task) -> object:
            def run(job_id: int) -> None:
                if self._places.acquire(blocking=False):
                    try:
                        carry_out(job_id)
                    finally:
                        self._places.release()
                    wake_next(self.kinds, besides=job_id)

            return shared_task(name=kind)(run)

        return register


IMPORTS = Lane(4)
UNATTENDED_CALLS = Lane(16)
"""Distillations and schedules, which mostly wait for a provider."""
