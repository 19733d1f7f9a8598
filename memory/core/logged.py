"""A line of a log: a record with all that the system has added to it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from alembic_client.documents.kinds import Speaker
from alembic_client.errors import Invalid
from alembic_client.histories.actions import (
    Action,
)
from alembic_client.names import ERASED, MAX_CHARACTERS
from alembic_client.projects import Certainty
from alembic_client.text import clean
from foundation.core.validation import Filled, ModelName, Strict, Text, Time, validate
from memory.core.cues import When
from memory.core.parsing import (
    AboutPassage,
    Author,
    Commit,
    Confidence,
    GivenActions,
    Ident,
    Semantic,
    as_record,
    check_fields,
    make_draft,
)
from memory.core.quoting import CORRECTIONS, MAX_QUOTES, STORED_BACKINGS, Backing
from memory.core.records import (
    INTERPRETATIONS,
    KNOWLEDGE,
    MAX_ID_LENGTH,
    REASONS,
    WITHDRAWN,
    Draft,
    EventKind,
    Origin,
    Status,
    Store,
    first_status,
)

# The logs of formats 1 and 2 tell the kinds of event only by their reasons.
_KINDS_BY_REASON = {reason: kind for kind, reason in REASONS.items()} | {
    "Its original was moved here.": EventKind.TAKEN_BACK
}


def _as_correction(backing: Backing) -> Backing:
    if backing not in CORRECTIONS:
        raise ValueError(f"must be one of {', '.join(CORRECTIONS)}")
    return backing


class LoggedEvent(Strict):
    status: Status
    kind: EventKind = EventKind.PLAIN
    author: Author
    at: Time
    reason: Text = ""
    successor: Ident | None = None
    backing: Annotated[Backing, AfterValidator(_as_correction)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_kind(cls, given: Any) -> Any:
        if isinstance(given, dict) and "kind" not in given:
            return given | {"kind": _KINDS_BY_REASON.get(str(given.get("reason")), EventKind.PLAIN)}
        return given


class LoggedSession(Strict):
    source: Annotated[Text, Field(max_length=30)] = ""
    title: Annotated[Text, Field(max_length=1000)] = ""
    project: Annotated[Text, Field(max_length=1000)] = ""
    model: Annotated[Text, Field(max_length=1000)] = ""
    parent: Annotated[Text, Field(max_length=1000)] = ""
    branch: Annotated[Text, Field(max_length=1000)] = ""
    commit: Commit | Literal[""] = ""
    person: Annotated[Text, Field(max_length=1000)] = ""
    commits: Annotated[Text, Field(pattern=r"^[0-9a-f ]*$", max_length=20_000)] = ""
    is_example: bool = False
    is_erased: bool = False
    repository: Annotated[Text, Field(max_length=1000)] = ""
    root: Annotated[Text, Field(max_length=1000)] = ""
    certainty: Certainty = Certainty.GUESSED


class LoggedErasure(Strict):
    author: Author
    at: Time
    reason: Text


class LoggedEvidence(Strict):
    source: Ident
    quote: Filled
    position: Annotated[int, Field(ge=0, le=MAX_CHARACTERS)]
    model: ModelName


class LoggedQuote(Strict):
    quote: Filled
    source: Ident
    speaker: Speaker | None = None
    position: Annotated[int, Field(ge=0)] | None = None
    action: Annotated[int, Field(ge=0)] | None = None


class LoggedComment(Strict):
    author: Author
    at: Time
    text: Filled


class LoggedCues(Strict):
    when: When = When()
    held: When = When()
    vouched: bool = True
    pinned: bool = False
    by_model: bool = False
    author: Author
    at: Time


class LoggedAnchors(Strict):
    """What people have said of a record's anchors. All else is found again by `alembic verify`."""

    chosen: Annotated[list[Annotated[Filled, Field(max_length=300)]], Field(max_length=30)] | None = None
    confirmed: Annotated[Text, Field(pattern="^[0-9a-f]{0,64}$")] = ""


class LoggedReference(Strict):
    agent: Text
    id: Ident


class LoggedShare(LoggedReference):
    author: Author


class LoggedMove(Strict):
    source: Author
    target: Author
    author: Author
    at: Time
    private_to: Annotated[list[Author], Field(max_length=10_000)] | None = None


@dataclass(frozen=True)
class Logged:
    """A line of a log."""

    draft: Draft
    history: list[LoggedEvent]
    session: LoggedSession | None
    erased: LoggedErasure | None
    evidence: list[LoggedEvidence]
    comments: list[LoggedComment]
    rests_on: list[LoggedReference]
    private_to: list[str] | None
    shared_from: LoggedShare | None
    handed_over: LoggedShare | None
    moves: list[LoggedMove]
    needs_bases: bool
    """It is private only by what it rests on, so it is stored with that or not at all."""
    actions: list[Action]
    cue_history: list[LoggedCues]
    anchors: LoggedAnchors | None


class _Provenance(AboutPassage):
    """The keys that the system sets, and that only a log may bring."""

    agent: Text
    origin: Origin = Origin.WRITTEN
    status: Status | None = None
    author: Author | None = None
    recorded_at: Time | None = None
    source_key: Ident | None = None
    confidence: Confidence | None = None
    quote: Filled | None = None
    source: Ident | None = None
    at_inferred: bool | None = None
    position: Annotated[int, Field(ge=0)] | None = None
    speaker: Speaker | None = None
    quotes: Annotated[list[LoggedQuote], Field(max_length=MAX_QUOTES)] = []
    backing: Backing | None = None
    cautions: list[Literal["negated", "hypothetical", "refused"]] | None = None
    submitted_by: Author | None = None
    reworded: bool | None = None
    adr_status: Annotated[Text, Field(max_length=300)] | None = None
    current: LoggedReference | None = None  # It follows from the records that quote this one.
    supersedes: Ident | None = None
    after: Annotated[Text, Field(max_length=MAX_ID_LENGTH)] | None = None
    earlier_actions: Annotated[int, Field(ge=1, lt=2**15)] | None = None
    actions: GivenActions = []
    reviewed_by: Author | None = None  # The history is the record of that.
    pinned: bool = False
    held: When = When()
    cue_history: list[LoggedCues] = []
    anchors: LoggedAnchors | None = None
    code: dict[str, Any] | None = None  # `alembic verify` finds it again.
    outdated: bool = False  # It follows from `rests_on`.
    rests_on: list[LoggedReference] = []
    evidence: list[LoggedEvidence] = []
    comments: list[LoggedComment] = []
    session_facts: LoggedSession | None = None
    project_chosen: bool = False
    needs_bases: bool = False
    private_to: Annotated[list[Author], Field(max_length=10_000)] | None = None
    shared_from: LoggedShare | None = None
    handed_over: LoggedShare | None = None
    moves: Annotated[list[LoggedMove], Field(max_length=1000)] = []
    erased: LoggedErasure | None = None
    history: Annotated[list[LoggedEvent], Field(max_length=1000)] = []


_KEPT_KEYS = {
    *(
        "confidence",
        "quote",
        "source",
        "position",
        "speaker",
        "backing",
        "cautions",
        "submitted_by",
        "reworded",
    ),
    *("at_inferred", "supersedes", "after", "earlier_actions"),
    *("document", "written_by", "globs", "adr_status"),
}


def parse_logged(value: object, *, store: Store, importer: str, now: datetime) -> Logged:
    record = as_record(value, store)
    known = validate(_Provenance, {key: record.pop(key) for key in _Provenance.model_fields if key in record})
    session = (
        record.pop("session", None)
        if known.origin == Origin.DISTILLED or known.source or known.reworded
        else None
    )
    # Only a distilled procedure has tags.
    tags = (
        record.pop("associations", None)
        if (store, known.origin) == (Store.PROCEDURAL, Origin.DISTILLED)
        else None
    )
    fields = check_fields(record, store) | known.model_dump(
        mode="json", include=_KEPT_KEYS, exclude_none=True
    )
    if tags is not None:
        fields["associations"] = validate(Semantic, {"fact": "-", "associations": tags}).associations
    if len(known.quotes) > 1 or any(one.action is not None for one in known.quotes):
        fields["quotes"] = [one.model_dump(exclude_none=True) for one in known.quotes]
    if known.backing not in STORED_BACKINGS or any(event.backing == known.backing for event in known.history):
        fields.pop("backing", None)  # It follows from the quotes, or from the history.
    if isinstance(session, str):
        fields["session"] = clean(session)[:MAX_ID_LENGTH]
    if known.origin == Origin.DISTILLED:
        marks = (
            tag.removeprefix("session:")
            for tag in fields.get("associations", ())
            if tag.startswith("session:")
        )
        fields["session"] = next(marks, "")[:MAX_ID_LENGTH]
    for key in ("id", "at"):
        if key not in fields:
            raise Invalid(f"'{key}' is required.")
    draft = make_draft(
        fields,
        store=store,
        space=known.agent,
        origin=known.origin,
        author=known.author or importer,
        source_key=known.source_key,
        recorded_at=known.recorded_at,
    )
    if (
        draft.session and not known.shared_from
    ):  # It has its session's project, unless a person chose another.
        draft.project = (draft.project or "") if known.project_chosen else None
    history = _history(known, importer, now)
    is_withdrawn = bool(history) and history[-1].status in WITHDRAWN
    if known.erased and not (draft.text == ERASED and is_withdrawn):
        raise Invalid(f"An erased record is withdrawn, and its text is '{ERASED}'.")
    if known.rests_on and known.origin not in (Origin.OBSERVED, Origin.PROPOSED):
        raise Invalid("Only an observed or a proposed record rests on others.")
    is_imported_turn = known.origin == Origin.IMPORTED and bool(draft.session)
    if (known.actions or known.after is not None) and not is_imported_turn:
        raise Invalid("Only a turn of an imported session has 'actions' or 'after'.")
    cue_history = _cue_history(known, draft, importer, now)
    if cue_history and store not in KNOWLEDGE:
        raise Invalid("Only a fact, a decision or a procedure has cues or a pin.")
    draft.when = None  # The history brings them.
    return Logged(
        draft,
        history,
        known.session_facts,
        known.erased,
        known.evidence,
        known.comments,
        known.rests_on,
        known.private_to,
        known.shared_from,
        known.handed_over,
        known.moves,
        known.needs_bases,
        [one.deed for one in known.actions],
        cue_history,
        None if known.erased else known.anchors,
    )


def _cue_history(known: _Provenance, draft: Draft, importer: str, now: datetime) -> list[LoggedCues]:
    """Return a line's history of cues. If it doesn't end in the line's own, the importer answers for those."""
    has_any = any((draft.when, known.held.cues, known.pinned, known.cue_history))
    if known.erased or not has_any:
        return []
    history = list(known.cue_history)
    last = history[-1] if history else LoggedCues.model_construct(author=importer, at=now)
    when = When.model_validate(draft.when or {})
    if when.cues != last.when.cues or known.held.cues != last.held.cues or known.pinned != last.pinned:
        # Its time is the history's, so that the same line read again adds nothing and undoes no later change.
        at = last.at if history else draft.recorded_at or draft.at
        is_by_model = not history and draft.origin in INTERPRETATIONS and bool(draft.when)
        given = {"when": when, "held": known.held, "pinned": known.pinned, "by_model": is_by_model}
        history.append(last.model_copy(update=given | {"author": importer, "at": at}))
    return history


def _history(known: _Provenance, importer: str, now: datetime) -> list[LoggedEvent]:
    history = list(known.history)
    current = history[-1].status if history else first_status(known.origin)
    if known.status and known.status != current:
        if history:
            raise Invalid(f"The status is '{known.status}', but the record's history ends in '{current}'.")
        # Nobody is on record for this status, so whoever brought the log answers for it.
        reason = "Given by an imported log."
        history = [LoggedEvent.model_construct(status=known.status, author=importer, at=now, reason=reason)]
    allowed = {first_status(known.origin), Status.RETRACTED, Status.SUPERSEDED}
    if known.origin in INTERPRETATIONS:
        allowed |= {Status.APPROVED, Status.REJECTED}
    for event in history:
        if event.status not in allowed:
            raise Invalid(f"A record whose origin is '{known.origin}' can't become '{event.status}'.")
    return history
