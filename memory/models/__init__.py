from memory.anchors.models import Grounding, GroundingEvent
from memory.cues.models import CueSet
from memory.models.changes import Change
from memory.models.erasures import Erasure, Remnant, Requote, Rewrite
from memory.models.exposures import CodingSession, Exposure, UseCount
from memory.models.feedback import AgentReport, ProposedReplacement
from memory.models.records import (
    IS_INTERPRETATION,
    MAY_HAVE_BASES,
    Basis,
    BasisQuerySet,
    Citation,
    Comment,
    CurrentStatus,
    Event,
    Record,
    RecordQuerySet,
    Tally,
    beyond,
    is_overtaken,
)
from memory.models.sessions import ActionQuerySet, Session, SessionQuerySet, TurnAction
from memory.search import models as meaning  # noqa: F401 (so that Django finds them)

__all__ = [
    "IS_INTERPRETATION",
    "MAY_HAVE_BASES",
    "ActionQuerySet",
    "AgentReport",
    "Basis",
    "BasisQuerySet",
    "Change",
    "Citation",
    "CodingSession",
    "Comment",
    "CueSet",
    "CurrentStatus",
    "Erasure",
    "Event",
    "Exposure",
    "Grounding",
    "GroundingEvent",
    "ProposedReplacement",
    "Record",
    "RecordQuerySet",
    "Remnant",
    "Requote",
    "Rewrite",
    "Session",
    "SessionQuerySet",
    "Tally",
    "TurnAction",
    "UseCount",
    "beyond",
    "is_overtaken",
]
