from collections.abc import Callable

Progress = Callable[[int, int, str], object]
"""Told how much is done, of how much, and what is in hand. It may raise to stop the work."""


def no_progress(done: int, total: int, note: str) -> None:
    """Ignore progress, for a caller that shows none."""
