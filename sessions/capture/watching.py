"""Following growing files. The system says when something changes, so waiting costs almost nothing."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import watchfiles

from foundation.core.errors import NotFound
from foundation.core.files import File
from foundation.core.remote import Unreachable
from sessions.report import SessionReport

MAX_PAUSE_SECONDS = 30
HELD_BACK_SECONDS = 60


def watch(
    paths: Sequence[Path], list_files: Callable[[], list[File]], load: Callable[[list[File]], SessionReport]
) -> Iterator[SessionReport | Unreachable]:
    """Import everything, then whatever changes, for ever. What fails to arrive is sent again later."""
    done: dict[str, tuple[int, float]] = {}
    due: float | None = 0.0
    pause = 0.0
    folders = {path if path.is_dir() else path.parent for path in (given.expanduser() for given in paths)}
    # The first round starts only once the watch is set, so that no change falls between the two.
    events = watchfiles.watch(
        *folders,
        watch_filter=None,
        rust_timeout=1000,
        step=250,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    for changes in events:
        is_due = due is not None and time.monotonic() >= due
        if not (is_due or (changes and not pause)):
            continue
        try:
            files = [file for file in list_files() if done.get(file.path) != (file.size, file.modified)]
            report = load(files) if files else None
        except NotFound:  # A watched file is being replaced.
            continue
        except Unreachable as error:
            pause = min(pause * 2 or 1, MAX_PAUSE_SECONDS)
            due = time.monotonic() + pause
            yield error
            continue
        waiting = {row["path"] for row in report["files"] if row["held_back"]} if report else set()
        done |= {file.path: (file.size, file.modified) for file in files if file.path not in waiting}
        pause, due = 0, time.monotonic() + HELD_BACK_SECONDS if waiting else None
        if report:
            yield report
