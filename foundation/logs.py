"""Logs hold no keys and no transcript text, whatever an error was about."""

import logging
import re
import traceback
from typing import Any

from alembic_client.text import printable


class DiscreetFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        from alembic_client.masking import mask  # Most commands log nothing.

        # PostgreSQL quotes the row or the parameter after an error's first line.
        line = super().formatMessage(record).partition("\n")[0]
        return printable(mask(re.sub(r"/join/[^/\s]+", "/join/…", line))[0])

    def formatException(self, info: Any) -> str:
        """Format only where each error was raised, and its type.

        Its message may quote whatever was being worked on.
        """
        chain: list[BaseException] = []
        error = info[1]
        while error is not None and error not in chain:
            chain.append(error)
            error = error.__cause__ or error.__context__
        return "\n".join(
            f"Traceback (most recent call last):\n{''.join(traceback.format_tb(one.__traceback__))}"
            f"{type(one).__module__}.{type(one).__qualname__}"
            for one in reversed(chain)
        )

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # Another handler may have left its own.
        return super().format(record)
