"""Following growing files. The system says when something changes, so waiting costs almost nothing."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import watchfiles

from alembic_client.files.inputs import File
from alembic_client.histories.report import SessionReport
from alembic_client.remote import Unreachable

MAX_PAUSE_SECONDS = 30
HELD_BACK_SECONDS = 60


def watch(
    paths: Sequence[Path],
    list_files: Callable[[list[Path]], list[File]],
    load: Callable[[list[File]], SessionReport],
) -> Iterator[SessionReport | Unreachable]:
    """Import everything, then whatever changes, for ever. What fails to arrive is sent again later."""
    done: dict[str, tuple[float, ...]] = {}
    due: float | None = 0.0
    pause = 0.0
    for changes in _changes([path.expanduser() for path in paths]):
        is_due = due is not None and time.monotonic() >= due
        if not (is_due or (changes and not pause)):
            continue
        try:
            files = [
                file
                for file in list_files([path for path in paths if path.expanduser().exists()])
                if done.get(file.path) != file.stamp
            ]
            report = load(files) if files else None
        except Unreachable as error:
            pause = min(pause * 2 or 1, MAX_PAUSE_SECONDS)
            due = time.monotonic() + pause
            yield error
            continue
        waiting = {row["path"] for row in report["files"] if row["held_back"]} if report else set()
        done |= {file.path: file.stamp for file in files if file.path not in waiting}
        pause, due = 0, time.monotonic() + HELD_BACK_SECONDS if waiting else None
        if report:
            yield report


def _changes(paths: Sequence[Path]) -> Iterator[bool]:
    """Yield, about once a second, whether anything has changed. A folder that is replaced is watched anew."""

    def folders() -> dict[Path, int]:
        nearest = (
            next(folder for folder in (path, *path.absolute().parents) if folder.is_dir()) for path in paths
        )
        return {folder: folder.stat().st_ino for folder in nearest}

    while True:
        with suppress(FileNotFoundError):
            watched = folders()
            options: dict[str, Any] = {
                "rust_timeout": 1000,
                "step": 250,
                "yield_on_timeout": True,
                "ignore_permission_denied": True,
            }
            # The first yield comes only once the watch is set, so that no change falls between the two.
            for number, changes in enumerate(watchfiles.watch(*watched, watch_filter=None, **options)):
                yield number == 0 or bool(changes)
                if folders() != watched or any(
                    Path(path) in map(Path.absolute, watched) for _, path in changes
                ):
                    break
