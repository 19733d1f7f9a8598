"""The requests that runs on this machine hold. Each has a locked file, so those of a killed run can be given back."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from alembic_client.errors import AlembicError
from alembic_client.laptop import find_home
from alembic_client.store import Store
from alembic_client.sync import name_copy


class Holding:
    def __init__(self, store: Store, space: str) -> None:
        self.store, self.space = store, space
        find_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = find_home() / "distilling" / name_copy(store.address.rstrip("/"), space)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._locks: dict[Path, sqlite3.Connection] = {}

    def _path_of(self, ident: str) -> Path:
        return self._folder / f"{ident.encode().hex()}.held"

    def _lock(self, path: Path, seconds: float) -> None:
        """SQLite's lock works on every system, and ends with its process."""
        lock = sqlite3.connect(path, timeout=seconds, isolation_level=None)
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            lock.close()
        else:
            self._locks[path] = lock

    def hold(self, ident: str) -> None:
        self._lock(self._path_of(ident), 5)

    def release(self, ident: str) -> None:
        path = self._path_of(ident)
        if lock := self._locks.pop(path, None):
            lock.close()
        with suppress(OSError):
            path.unlink()

    def give_back(self) -> None:
        """Give back what this run holds, and what runs that have died held. What fails is left for the next."""
        for path in set(self._folder.glob("*.held")) - set(self._locks):
            self._lock(path, 0)
        for path in list(self._locks):
            ident = bytes.fromhex(path.stem).decode()
            try:
                self.store.give_back(self.space, ident)
            except AlembicError as error:
                if error.status != 404:
                    self._locks.pop(path).close()
                    continue
            self.release(ident)
