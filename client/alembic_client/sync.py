"""Keeping a laptop's copy up to date. Only keys, a cursor and reports of uses leave the laptop."""

import json
import os
import time
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from alembic_client.copy import Changes, Copy
from alembic_client.diary import MAX_REPORTS, Diary
from alembic_client.laptop import find_connection, find_home

if TYPE_CHECKING:
    from subprocess import Popen

PAUSE_SECONDS = 20
"""Between two syncs in the background, so that a server that is down doesn't get one for each prompt."""
DAY = 24 * 3600
# One of these changes when a fetch or a push brings a new commit.
_MOVED_BY_A_FETCH = ("packed-refs", "refs/remotes/origin")

Send = Callable[[dict[str, Any]], Changes]


class ShutOut(Exception):
    """The token is no longer taken, or its employee is gone."""


class Mirror:
    """The copy and the diary that this laptop keeps for one server, or for the data folder if `server` is blank."""

    def __init__(self, server: str, employee: str = "", *, is_trial: bool = False) -> None:
        """A trial's are kept in memory, so that it leaves nothing behind."""
        self.server, self.employee = server.rstrip("/"), employee
        if is_trial:
            self.copy, self.diary = Copy(), Diary(":memory:")
            return
        folder = find_home() / "copies"
        find_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        self._stem = f"{folder}{os.sep}{name_copy(self.server, employee)}"
        self.copy = Copy(_create_private(f"{self._stem}.records"))
        self.diary = Diary(_create_private(f"{self._stem}.diary"))
        if self.server and (token := find_connection(self.server)["token"]):
            self._take_over(zlib.crc32(ascii(token).encode()))

    def _take_over(self, checksum: int) -> None:
        """Empty a copy that another token has filled, since this one may read less."""
        if (former := self.copy.read_meta("token", None)) != checksum:
            if former is not None:
                self.copy.clear()
            self.copy.write_meta(token=checksum)

    def sync(self, send: Send, at_most: int | None = None, *, counts: bool = False) -> bool:
        """Send what the diary has, and take in what has changed. Returns False if that was more than `at_most`.

        With `counts`, also ask what waits for the person.
        """
        version, cursor, reports = self.copy.version, self.copy.read_meta("cursor"), self.diary.list_reports()
        asked = {
            "cursor": cursor,
            "employee": self.employee,
            "given": self.diary.list_given(),
            "reports": reports,
        }
        try:
            changes = send(asked | {"at_most": at_most} | ({"waiting": True} if counts else {}))
        except ShutOut:
            self.copy.clear()
            raise
        if self.server and "address" in changes:
            changes["address"] = self.server
        if waiting := changes.pop("waiting", None):
            self.copy.write_meta(waiting=waiting, counted_at=time.time())
        self.diary.forget(reports)
        is_taken = self.copy.apply(changes, asked_at=version)
        is_overtaken = not is_taken and changes["cursor"] != self.copy.read_meta("cursor")
        if is_overtaken or (at_most is None and len(reports) == MAX_REPORTS):
            return self.sync(send, at_most)
        return not changes.get("is_partial")

    def sync_in_background(self, *, may_pause: bool = True) -> "Popen[bytes] | None":
        """Start `alembic sync`, which goes on after the hook has ended."""
        mark = f"{self._stem}.started"
        if may_pause and os.path.exists(mark) and 0 <= time.time() - os.path.getmtime(mark) < PAUSE_SECONDS:
            return None
        os.utime(_create_private(mark))
        return self._start("sync", f"--employee={self.employee}")

    def verify_in_background(self, top: str, root: str) -> None:
        """Start `alembic verify --write` if the clone has a new commit, and daily for new records."""
        git = os.path.join(root or top, ".git")
        if not os.path.isdir(os.path.join(git, "refs", "remotes")):
            return
        paths = (os.path.join(git, name) for name in _MOVED_BY_A_FETCH)
        stamp = [int(time.time() // DAY), *(os.path.getmtime(path) for path in paths if os.path.exists(path))]
        if self.copy.read_meta(f"verified {git}") != stamp:
            self.copy.write_meta(**{f"verified {git}": stamp})
            self._start("verify", "--write", f"--folder={top}")

    def _start(self, *arguments: str) -> "Popen[bytes]":
        from alembic_client.capture import start_detached

        if self.server:
            return start_detached("alembic_client", *arguments, f"--server={self.server}")
        return start_detached("alembic_site", *arguments)


def name_copy(server: str, employee: str) -> str:
    """The stem of a mirror's files."""
    return f"{zlib.crc32(f'{server} {employee.lower()}'.encode()):08x}"


def _create_private(path: str) -> str:
    """SQLite gives the files beside a database the same permissions."""
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return path


def clear_copies() -> None:
    """Empty every copy in this folder, as after an erasure. Each is filled again when a hook next needs it."""
    for path in find_home().glob("copies/*.records"):
        copy = Copy(str(path))
        copy.clear()
        copy.close()


def post_sync(server: str, token: str, asked: dict[str, Any]) -> Changes:
    """Ask a server for changes."""
    from urllib.parse import urlsplit

    from alembic_client.posting import post_json

    address = urlsplit(server)
    if address.scheme not in ("http", "https") or not address.hostname:
        raise ValueError("--server needs an address that starts with https:// or http://.")
    if not (token and token.isascii() and token.isprintable()):
        raise ShutOut("--server needs a token. Run `alembic connect`, or set ALEMBIC_TOKEN.")
    url = f"{address.scheme}://{address.netloc.rpartition('@')[2]}/api/v1/sync"
    status, body = post_json(url, json.dumps(asked).encode(), token)
    if status != 200:
        cause = f"{address.hostname} answered {status}: {body[:300].decode(errors='replace')}"
        is_ours = status in (401, 403, 404, 409) and body.startswith(b'{"detail"')
        if is_ours and status == 401:
            cause = f"{address.hostname} answered 401: it no longer takes this token. Connect again."
        raise (ShutOut if is_ours else ValueError)(cause)
    changes: Changes = json.loads(body)
    if not (isinstance(changes, dict) and isinstance(changes.get("cursor"), str)):
        raise ValueError(f"{address.hostname} answered, but not as Alembic does.")
    return changes
