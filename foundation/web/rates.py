"""A limit on each person's requests, so that a runaway script can't starve the team. Counted per web process."""

import threading
from collections import Counter
from time import monotonic

from django.conf import settings

from alembic_client.errors import Throttled


class TooManyRequests(Throttled):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many requests. Try again in {seconds} seconds.")
        self.headers = {"Retry-After": str(seconds)}


class RateLimit:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._minute = 0
        self._counts: Counter[str] = Counter()

    def count(self, name: str) -> None:
        minute, second = divmod(int(monotonic()), 60)
        with self._lock:
            if minute != self._minute:
                self._minute, self._counts = minute, Counter()
            self._counts[name] += 1
            if self._counts[name] > settings.REQUESTS_PER_MINUTE:
                raise TooManyRequests(60 - second)


REQUESTS = RateLimit()
