"""The JSON that the API, the command line and the logs give for records."""

from typing import Any

from foundation.core.times import format_time
from memory.core.records import TEXT_KEYS
from memory.models import Erasure, Event, Record

RecordOut = dict[str, Any]
"""The keys of every record, then those of its store."""


def record_out(record: Record) -> RecordOut:
    optional = {"confidence": record.confidence, "session": record.session or None}
    return {
        "id": record.ident,
        "store": record.store,
        "agent": record.agent,
        "at": format_time(record.at),
        "origin": record.origin,
        "status": record.status,
        TEXT_KEYS[record.store]: record.text,
        **dict(record.details),
        **{key: value for key, value in optional.items() if value is not None},
        "author": record.author,
        **({"erased": _erasure_out(record.erasure)} if record.is_erased else {}),
    }


def whole_record_out(record: Record) -> RecordOut:
    """All that is stored, which is also the record's line in a log."""
    return {
        **record_out(record),
        "recorded_at": format_time(record.recorded_at),
        **({"source_key": record.source_key} if record.source_key else {}),
        "history": [_event_out(event) for event in record.events.all()],
    }


def _erasure_out(erasure: Erasure) -> dict[str, str]:
    return {"author": erasure.author, "at": format_time(erasure.at), "reason": erasure.reason}


def _event_out(event: Event) -> dict[str, str]:
    return {
        "status": event.status,
        "author": event.author,
        "at": format_time(event.at),
        "reason": event.reason,
        **({"successor": event.successor} if event.successor else {}),
    }
