"""A limit on each person's requests, so that a runaway script can't starve the team. Counted per web process."""

import threading
from collections import Counter
from time import monotonic

from django.conf import settings


class RateLimit:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._minute = 0
        self._counts: Counter[str] = Counter()

    def wait_for(self, name: str) -> int:
        """Count a request. Returns the seconds until it would be allowed, or 0."""
        minute, second = divmod(int(monotonic()), 60)
        with self._lock:
            if minute != self._minute:
                self._minute, self._counts = minute, Counter()
            self._counts[name] += 1
            return 60 - second if self._counts[name] > settings.REQUESTS_PER_MINUTE else 0
