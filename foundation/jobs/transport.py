"""The embedded broker: a folder per queue, in which messages are published and claimed by rename.

Kombu's own filesystem transport writes in place, so a worker can meet half a message, and exits on it.
"""

import json
import logging
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual

logger = logging.getLogger(__name__)


class Channel(virtual.Channel):
    def _folder(self, queue: str) -> Path:
        client: Any = self.connection.client
        folder = Path(client.transport_options["folder"]) / queue
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _messages(self, queue: str) -> list[Path]:
        return sorted(self._folder(queue).glob("*.json"))

    def _put(self, queue: str, message: dict[str, Any], **options: Any) -> None:
        draft = self._folder(queue) / f"{time.time_ns()}-{uuid.uuid4().hex}.draft"
        draft.write_text(json.dumps(message))
        draft.rename(draft.with_suffix(".json"))

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        for path in self._messages(queue):
            try:
                claimed = path.rename(path.with_suffix(".claimed"))
            except OSError:  # Another worker was first.
                continue
            try:
                message: dict[str, Any] = json.loads(claimed.read_bytes())
                message["properties"]["delivery_tag"]
            except (ValueError, LookupError, TypeError):
                logger.warning("Dropped the damaged message %s. Its job will be sent again.", path.name)
                continue
            finally:
                claimed.unlink()
            return message
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for path in messages:
            path.unlink(missing_ok=True)
        return len(messages)


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "folder"
    polling_interval = 0.05
