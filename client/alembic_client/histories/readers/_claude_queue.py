"""What a person typed while Claude Code worked. Many releases record it only as `queue-operation` lines."""

import re
from dataclasses import dataclass
from datetime import datetime

from alembic_client.histories import programs
from alembic_client.histories.history import Entry, as_id, as_text, as_time, fingerprint, text_pieces

_COMMAND = re.compile(r"/[\w:-]+(?:\s|\Z)")
_SENT = (None, "absorbed_mid_turn")


@dataclass(eq=False)
class Queued:
    key: str
    text: str
    at: datetime | None
    left_at: datetime | None = None
    is_absorbed: bool = False
    """It left the queue in the middle of a reply, so no `user` line will hold it."""


class Queue:
    """The queue, replayed. A message counts once it has reached the model, and no other line has held it."""

    def __init__(self) -> None:
        self._waiting: list[Queued] = []
        self.left: list[Queued] = []
        self._settled: set[str] = set()

    def take(self, entry: Entry) -> None:
        operation, at = entry.get("operation"), entry.get("timestamp")
        text = "\n\n".join(text_pieces(entry.get("content"), "text")).strip()
        if operation == "enqueue":
            self._waiting.append(Queued(f"claude:queued:{as_id(at)}:{fingerprint(text)}", text, as_time(at)))
        elif as_text(operation).startswith("pop"):  # The person took it back to edit it.
            named = [one for one in self._waiting if one.text == text]
            taken = named[:1] or [
                one for one in self._waiting if not (text or programs.find_program(one.text))
            ]
            self._waiting = [one for one in self._waiting if one not in taken]
        elif operation in ("remove", "dequeue") and (found := self._find_next(text, operation)):
            self._waiting.remove(found)
            found.left_at = as_time(at)
            found.is_absorbed = operation == "remove" and entry.get("reason") in _SENT
            self.left.append(found)

    def _find_next(self, text: str, operation: str) -> Queued | None:
        """Most lines don't say which message left. A person's goes first, but a command waits for the reply's end."""
        return min(
            (one for one in self._waiting if text in ("", one.text)),
            key=lambda one: (
                operation == "remove" and bool(_COMMAND.match(one.text)),
                bool(programs.find_program(one.text)),
            ),
            default=None,
        )

    def note_written(self, text: str, *, is_attachment: bool) -> None:
        """Forget a message that has a line of its own. An attachment may word it otherwise, with a paste unfolded."""
        same = [one for one in (*self.left, *self._waiting) if one.text == text.strip()]
        if is_attachment and not same:
            same = [one for one in self.left if one.is_absorbed and not programs.find_program(one.text)]
        for found in same[:1]:
            (self.left if found in self.left else self._waiting).remove(found)
            self._settled.add(found.key)

    def release(self, replied_at: datetime | None = None) -> list[Queued]:
        """Return the messages that left before a reply's line, after which no line of their own can follow."""
        due = [one for one in self.left if not (replied_at and one.left_at and replied_at < one.left_at)]
        self.left = [one for one in self.left if one not in due]
        new = {one.key: one for one in due if one.key not in self._settled}
        self._settled.update(new)
        return [one for one in new.values() if one.is_absorbed and not _COMMAND.fullmatch(one.text)]
