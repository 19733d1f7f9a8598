"""The JSON that the API, the command line and the logs give for records."""

from collections.abc import Collection
from operator import itemgetter
from typing import Any, NotRequired

from pydantic import with_config
from typing_extensions import TypedDict

from alembic_client.documents.kinds import Speaker
from alembic_client.histories.actions import Action
from alembic_client.histories.touches import list_edited
from alembic_client.times import format_time
from foundation.accounts.actors import Actor
from memory.access import closed_spaces
from memory.core.quoting import Backing, ClaimQuote
from memory.core.records import KNOWLEDGE, EventKind, Origin, Status, Store
from memory.cues import sets
from memory.documents.written import find_written
from memory.models import CueSet, Erasure, Event, Grounding, Record, Session
from memory.provenance.exposures import count_uses
from memory.provenance.lineage import list_outdated_by
from memory.review.neighbours import find_conflicts
from memory.review.queue import Queue
from memory.search.ranking import Replaced
from memory.services import warn_of_secrets
from memory.spaces import notes
from memory.spaces.shares import find_shared


class Reference(TypedDict):
    agent: str
    id: str


class SharedFrom(Reference):
    author: str


class ConflictOut(Reference):
    text: str
    at: str


class ReplacedOut(TypedDict):
    id: str
    text: str
    reason: str
    author: str
    at: str


class MoveOut(TypedDict):
    source: str
    target: str
    author: str
    at: str


class ErasureOut(TypedDict):
    author: str
    at: str
    reason: str


class EventOut(ErasureOut):
    status: Status
    kind: EventKind
    successor: NotRequired[str]
    backing: NotRequired[Backing]
    """Who stands behind the claim, where the reviewer said so."""


class RepeatOut(TypedDict):
    group: int
    """The same for all the claims that repeat each other."""
    claims: int
    sessions: int
    people: int


class FurtherQuoteOut(TypedDict):
    source: str
    quote: str
    position: int
    model: str


class ActionOut(TypedDict):
    turn: str
    tool: str
    input: str
    description: str
    failed: bool
    error: str
    commits: NotRequired[list[str]]
    paths: NotRequired[list[str]]
    """Where its session is shown, the files that it edited, as their repository names them."""


class CommentOut(TypedDict):
    author: str
    at: str
    text: str


class CueSetOut(TypedDict):
    when: dict[str, list[str]]
    held: dict[str, list[str]]
    vouched: bool
    pinned: bool
    by_model: bool
    author: str
    at: str


class CodeOut(TypedDict):
    state: str
    reason: str
    cause: str


class _EveryRecord(TypedDict):
    id: str
    store: Store
    agent: str
    at: str
    origin: Origin
    status: Status
    author: str


@with_config(extra="allow")
class RecordOut(_EveryRecord, total=False):
    """A record. Its main text is `episode`, `fact`, `procedure`, `decision` or `text`, by its store."""

    episode: str
    fact: str
    procedure: str
    decision: str
    text: str
    context: str
    concept: str
    steps: list[str]
    rationale: str
    alternatives: list[str]
    associations: list[str]
    confidence: float
    role: Speaker
    session: str
    project: str
    at_inferred: bool
    quote: str
    source: str
    position: int
    speaker: Speaker
    quotes: list[ClaimQuote]
    backing: Backing
    document: str
    """The path, in its repository, of the document that it is in or that it quotes."""
    written_by: str
    globs: list[str]
    adr_status: str
    """It is there if code took the decision from an ADR. It says what superseded that, if anything did."""
    when: dict[str, list[str]]
    pinned: bool
    code: CodeOut
    """It is there while the record's code has changed, is gone or was never merged."""
    cautions: list[str]
    submitted_by: str
    """Who handed in the reply. The model's name is their word."""
    reworded: bool
    current: Reference
    replaced: list[ReplacedOut]
    """In a search's results, the matching records in whose place this one stands, and why."""
    supersedes: str
    after: str
    earlier_actions: int
    """How many of a turn's first actions are stored with an earlier turn, where a claim quotes them."""
    actions: list[ActionOut]
    weak: bool
    """Of a search's result: nothing is clearly close to the query, and this is among the nearest."""
    reviewed_by: str | None
    outdated: bool
    erased: ErasureOut
    # Of one record that is shown whole.
    recorded_at: str
    source_key: str
    history: list[EventOut]
    evidence: list[FurtherQuoteOut]
    rests_on: list[Reference]
    comments: list[CommentOut]
    held: dict[str, list[str]]
    """Cues that stop nothing until a person turns them on."""
    cue_history: list[CueSetOut]
    anchors: dict[str, Any]
    project_chosen: bool
    shared_from: SharedFrom
    handed_over: SharedFrom
    """The record in another space that took this one's place."""
    moves: list[MoveOut]
    uses: dict[str, int]
    written_in: str
    """For a pending claim, the document that seems to say it already."""
    repeated: RepeatOut
    """In the review queue, for a claim that several sessions gave."""
    # Of one that has just been written or withdrawn.
    warning: str
    runs: list[int]
    write_backs: list[Reference]
    shared_as: list[Reference]
    conflicts: list[ConflictOut]


def record_out(record: Record) -> dict[str, Any]:
    optional = {
        "confidence": record.confidence,
        "session": record.session or None,
        "project": record.project or None,
        "quotes": record.quotes or None,
        "backing": record.backing,
        "when": record.when or None,
        "pinned": record.is_pinned or None,
        "code": _code_out(record.grounding) if record.code_state else None,
        "replaced": [_replaced_out(one) for one in record.fit.replaced] or None,
        "weak": record.fit.is_weak or None,
        "current": reference_out(record.current) if record.is_outdated and record.current else None,
    }
    if record.status in (Status.APPROVED, Status.REJECTED):
        optional["reviewed_by"] = record.status_by
    best = record.best_actions
    return {
        "id": record.ident,
        "store": record.store,
        "agent": record.space,
        "at": format_time(record.at),
        "origin": record.origin,
        "status": record.status,
        record.text_key: record.text,
        **dict(record.details),
        **{key: value for key, value in optional.items() if value is not None},
        "author": record.author,
        **({"erased": _erasure_out(record.erasure)} if record.is_erased else {}),
        **({"outdated": True} if record.is_outdated else {}),
        **({} if best is None else {"actions": [action_out(record.ident, deed) for deed in best]}),
    }


def queued_out(record: Record, queue: Queue) -> dict[str, Any]:
    shown = record_out(record)
    if one := queue.find_repeat(record):
        shown["repeated"] = RepeatOut(
            group=one.claims[0], claims=len(one.claims), sessions=one.sessions, people=one.people
        )
    return shown


def _anchors_out(record: Record) -> dict[str, Any]:
    """Return the anchors that a person chose, and the commit at which one said that the record holds."""
    grounding = record.find_grounding()
    chosen = {} if grounding.chosen is None else {"chosen": [one["value"] for one in grounding.chosen]}
    return chosen | ({"confirmed": grounding.confirmed} if grounding.confirmed else {})


def _code_out(grounding: Grounding) -> CodeOut:
    return {"state": grounding.state, "reason": grounding.reason, "cause": grounding.cause}


def _replaced_out(old: Replaced) -> ReplacedOut:
    return {
        "id": old.ident,
        "text": old.text,
        "reason": old.reason,
        "author": old.author,
        "at": format_time(old.at),
    }


def action_out(turn: str, deed: Action, session: Session | None = None) -> ActionOut:
    shown: ActionOut = {
        "turn": turn,
        "tool": deed.tool,
        "input": deed.input,
        "description": deed.description,
        "failed": deed.failed,
        "error": deed.error,
    }
    if deed.commits:
        shown["commits"] = list(deed.commits)
    if session and (paths := list_edited(deed.tool, deed.input, session.root, session.folder)):
        shown["paths"] = paths
    return shown


def whole_record_out(record: Record, closed: Collection[str]) -> dict[str, Any]:
    """All that is stored, for a reader who can't read the `closed` spaces. It is also the record's line in a log."""
    share, handover = record.share, record.handover
    cue_sets = notes.list_cue_sets(record, closed) if record.store in KNOWLEDGE else []
    remarks = {
        "held": cue_sets[-1].held if cue_sets else None,
        "anchors": _anchors_out(record) if record.store in KNOWLEDGE else None,
        "cue_history": [_cue_set_out(one) for one in cue_sets],
        "actions": [
            action_out(record.ident, one.deed) for one in record.actions.all() if not record.is_erased
        ],
        "evidence": [
            {"source": one.turn.ident, "quote": one.quote, "position": one.start, "model": one.model}
            for one in record.further_evidence
        ],
        "rests_on": sorted(
            (reference_out(one.source) for one in record.bases.all()), key=itemgetter("agent", "id")
        ),
        "comments": [
            {"author": c.author, "at": format_time(c.at), "text": c.text}
            for c in notes.list_comments(record, closed)
        ],
        "project_chosen": bool(
            record.session and not share and hasattr(record, "placement") and not record.placement.session_id
        ),
        "shared_from": share and {**reference_out(share.original), "author": share.author},
        "handed_over": handover and {**reference_out(handover.copy), "author": handover.author},
        "moves": [
            {"source": one.source, "target": one.target, "author": one.author, "at": format_time(one.at)}
            for one in record.moves.all()
        ],
    }
    return {
        **record_out(record),
        "recorded_at": format_time(record.recorded_at),
        **({"source_key": record.source_key} if record.source_key else {}),
        "history": [_event_out(event) for event in notes.list_events(record, closed)],
        **{key: value for key, value in remarks.items() if value},
    }


def _cue_set_out(row: CueSet) -> CueSetOut:
    return {
        "when": row.when,
        "held": row.held,
        "vouched": row.is_vouched,
        "pinned": row.is_pinned,
        "by_model": row.is_by_model,
        "author": row.author,
        "at": format_time(row.at),
    }


def held_out(record: Record) -> dict[str, Any]:
    current = sets.find_current(record)
    return {"held": current.held} if current and current.held else {}


def reference_out(record: Record) -> Reference:
    return {"agent": record.space, "id": record.ident}


def withdrawal_out(record: Record, actor: Actor) -> dict[str, Any]:
    """The write-backs that stay out with a withdrawn record, if there are any."""
    outdated = [reference_out(one) for one in list_outdated_by(record, actor).only("space", "ident")]
    return {"write_backs": outdated} if outdated else {}


def shown_record_out(record: Record, actor: Actor) -> dict[str, Any]:
    uses = count_uses(record)
    whole = whole_record_out(record, closed_spaces(actor))
    if record.status == Status.PENDING and (written := find_written(record, actor)):
        whole["written_in"] = written.passage.data["document"]
    return whole | withdrawal_out(record, actor) | ({"uses": uses} if uses["all"] else {})


def retraction_out(record: Record, actor: Actor) -> dict[str, Any]:
    """A retracted record, with the runs that saw it, whose replies may rest on it."""
    runs = list(record.runs.visible_to(actor).order_by("id").values_list("id", flat=True))
    return record_out(record) | {"runs": runs} | withdrawal_out(record, actor)


def approval_out(record: Record, actor: Actor) -> dict[str, Any]:
    """A record that has just been judged. One that was also shared is shown with that verdict, and its heir."""
    heir = find_shared(record, actor)
    copies = [reference_out(heir)] if heir else []
    conflicts = [
        ConflictOut(**reference_out(one), text=one.text, at=format_time(one.at))
        for one in (find_conflicts(record, actor) if record.status == Status.APPROVED else ())
    ]
    return (
        record_out(record)
        | held_out(record)
        | {key: some for key, some in (("shared_as", copies), ("conflicts", conflicts)) if some}
    )


def warning_out(written: object) -> dict[str, str]:
    return {"warning": warning} if (warning := warn_of_secrets(written)) else {}


def _erasure_out(erasure: Erasure) -> dict[str, str]:
    return {"author": erasure.author, "at": format_time(erasure.at), "reason": erasure.reason}


def _event_out(event: Event) -> dict[str, str]:
    return {
        "status": event.status,
        "kind": event.kind,
        "author": event.author,
        "at": format_time(event.at),
        "reason": event.reason,
        **({"successor": event.successor} if event.successor else {}),
        **({"backing": event.backing} if event.backing else {}),
    }
