"""The JSON that the API, the command line and the logs give for records."""

from operator import itemgetter
from typing import Any

from typing_extensions import TypedDict

from foundation.core.times import format_time
from memory.core.records import Status
from memory.lineage import list_outdated_by
from memory.models import Erasure, Event, Record
from memory.services import warn_of_secrets

RecordOut = dict[str, Any]
"""The keys of every record, then those of its store."""


class Reference(TypedDict):
    agent: str
    id: str


def record_out(record: Record) -> RecordOut:
    optional = {"confidence": record.confidence, "session": record.session or None}
    if record.status in (Status.APPROVED, Status.REJECTED):
        optional["reviewed_by"] = record.status_by
    return {
        "id": record.ident,
        "store": record.store,
        "agent": record.agent,
        "at": format_time(record.at),
        "origin": record.origin,
        "status": record.status,
        record.text_key: record.text,
        **dict(record.details),
        **{key: value for key, value in optional.items() if value is not None},
        "author": record.author,
        **({"erased": _erasure_out(record.erasure)} if record.is_erased else {}),
        **({"outdated": True} if record.is_outdated else {}),
    }


def whole_record_out(record: Record) -> RecordOut:
    """All that is stored, which is also the record's line in a log."""
    remarks = {
        "evidence": [
            {"source": one.turn.ident, "quote": one.quote, "position": one.start, "model": one.model}
            for one in record.evidence.all()
            if not one.turn.is_erased
        ],
        "rests_on": sorted(
            (reference_out(one.source) for one in record.bases.all()), key=itemgetter("agent", "id")
        ),
        "comments": [
            {"author": c.author, "at": format_time(c.at), "text": c.text} for c in record.comments.all()
        ],
    }
    return {
        **record_out(record),
        "recorded_at": format_time(record.recorded_at),
        **({"source_key": record.source_key} if record.source_key else {}),
        "history": [_event_out(event) for event in record.events.all()],
        **{key: value for key, value in remarks.items() if value},
    }


def reference_out(record: Record) -> Reference:
    return {"agent": record.agent, "id": record.ident}


def withdrawal_out(record: Record) -> RecordOut:
    """The write-backs that stay out with it, if there are any."""
    outdated = [reference_out(one) for one in list_outdated_by(record).only("agent", "ident")]
    return {"write_backs": outdated} if outdated else {}


def retraction_out(record: Record) -> RecordOut:
    """With the runs that saw it, whose replies may rest on it."""
    runs = list(record.runs.order_by("id").values_list("id", flat=True))
    return record_out(record) | {"runs": runs} | withdrawal_out(record)


def warning_out(written: object) -> dict[str, str]:
    return {"warning": warning} if (warning := warn_of_secrets(written)) else {}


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
