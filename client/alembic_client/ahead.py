"""Running a generator on another core, a little ahead of whoever takes its items."""

import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from alembic_client.errors import Conflict
from alembic_client.progress import Progress

T = TypeVar("T")
_SEND_EVERY_SECONDS = 0.05
_PARCELS_AHEAD = 8


def can_run_ahead() -> bool:
    """Say whether a fork is safe and of use. It is safe only on Linux, and only in a command's own thread."""
    if sys.platform != "linux":
        return False
    return len(os.sched_getaffinity(0)) > 1 and threading.current_thread() is threading.main_thread()


def run_ahead(produce: Callable[[Progress], Iterator[T]], progress: Progress) -> Iterator[T]:
    """Yield what `produce` gives in a fork. It must not use the database, and its changes are not seen here."""
    context: Any = multiprocessing.get_context("fork")  # Windows has no such type, and never comes here.
    parcels = context.Queue(_PARCELS_AHEAD)
    child = context.Process(target=_send_all, args=(produce, parcels), daemon=True)
    child.start()
    try:
        while True:
            try:
                items, report = parcels.get(timeout=1)
            except queue.Empty:
                if child.is_alive():
                    continue
                raise Conflict(
                    "The process that reads the files has died. Run this again to go on."
                ) from None
            yield from items
            if isinstance(report, str):
                raise RuntimeError(report)
            if report is None:
                return
            progress(*report)
    finally:
        child.kill()
        child.join()


def _send_all(produce: Callable[[Progress], Iterator[T]], parcels: "multiprocessing.Queue[Any]") -> None:
    """Send the items in parcels, each with the progress so far. The last has None, or a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    items: list[T] = []
    sent_at = time.monotonic()

    def report(done: int, total: int, what: str) -> None:
        nonlocal items, sent_at
        if time.monotonic() - sent_at > _SEND_EVERY_SECONDS:
            parcels.put((items, (done, total, what)))
            items, sent_at = [], time.monotonic()

    try:
        for item in produce(report):
            items.append(item)  # `report` swaps the list.
        parcels.put((items, None))
    except Exception:
        parcels.put((items, traceback.format_exc()))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
