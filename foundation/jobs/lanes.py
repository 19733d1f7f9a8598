"""Background work has a share of a worker's threads and no more, so a person's turn never waits behind it."""

import threading

TURNS = 64
"""The threads that no lane can take, for runs and chats."""


class Lane:
    def __init__(self, width: int) -> None:
        self.resize(width)

    def resize(self, width: int) -> None:
        self.width, self.places = width, threading.Semaphore(width)


IMPORTS = Lane(4)
UNATTENDED_CALLS = Lane(16)
"""Distillations and schedules, which mostly wait for a provider."""
