from memory.shapes import Reference, reference_out
from operations.progress.clutter import Clutter, Kind


class ClutterOut(Reference):
    kind: Kind
    text: str
    reason: str
    kept: Reference | None
    """The record that says the same."""


def clutter_out(one: Clutter) -> ClutterOut:
    return {
        **reference_out(one.record),
        "kind": one.kind,
        "text": one.record.text,
        "reason": one.reason,
        "kept": reference_out(one.kept) if one.kept else None,
    }
