"""Waiting for the MCP library, which is asynchronous, from code that is not."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any, TypeVar

from foundation.db import release_connection

T = TypeVar("T")
_errands: ContextVar["SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]"] = ContextVar("errands")


def wait_for(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Do the work in a thread of its own, since the caller's may have a running loop, and run its queries here."""
    errands: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def run() -> T:
        _errands.set(errands)
        try:
            return asyncio.run(work())
        finally:
            errands.put(None)

    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(run)
        for errand, answer in iter(errands.get, None):
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(errand())
                except Exception as error:
                    answer.set_exception(error)
                release_connection()
        return outcome.result()


async def query(errand: Callable[[], T]) -> T:
    """Use the database from inside `wait_for`, by the connection of the thread that waits."""
    answer: Future[T] = Future()
    _errands.get().put((errand, answer))
    return await asyncio.wrap_future(answer)
