"""Giving laptops the records to verify, and what people decide when the code has moved. Code never retracts."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from alembic_client.anchors.shapes import MOVED, Anchor, State, Subject
from alembic_client.documents.adrs import is_in_force
from alembic_client.errors import Conflict, Invalid
from alembic_client.masking import mask
from alembic_client.text import clean, quoted
from foundation.accounts.actors import ANYONE, Actor
from foundation.accounts.models import Role
from foundation.db import any_of
from memory.access import memory_lock
from memory.anchors.models import Grounding, GroundingEvent
from memory.anchors.work import Work, describe_work
from memory.core.logged import LoggedAnchors
from memory.core.records import DETAIL_KEYS, KNOWLEDGE, Status
from memory.models import Record, RecordQuerySet
from memory.provenance import changes
from memory.queries import get_record, list_records

MAX_CHOSEN, MAX_ANCHOR, MAX_TEXT = 30, 300, 4000
RESULT_KEYS = ("state", "reason", "cause", "anchors", "base", "files", "is_settled")
_MASK = re.compile(r"\[redacted [^\]]*\]")
_COMMIT_PAGES = {
    "github.com": "commit",
    "gitlab.com": "-/commit",
    "bitbucket.org": "commits",
    "codeberg.org": "commit",
}


def list_verifiable(actor: Actor) -> RecordQuerySet:
    records = list_records(actor=actor).filter(store__in=KNOWLEDGE)
    return records.in_status(Status.ACTIVE, Status.APPROVED, Status.PENDING).select_related("grounding")


def list_subjects(actor: Actor, projects: Collection[int]) -> list[Subject]:
    """The current and pending records of these projects, as `verify` needs them."""
    records = list_verifiable(actor).filter(placement__project__in=any_of(projects)).order_by("id")
    public = set(records.visible_to(ANYONE).values_list("pk", flat=True))
    return [{**_describe(record), "is_open": record.pk in public} for record in records]


def _describe(record: Record) -> Subject:
    grounding = record.find_grounding()
    # What was rejected is no ground of a decision, and is often what the code lacks.
    details = [record.data.get(key, "") for key in DETAIL_KEYS if key != "alternatives"]
    texts = [record.text, *(one if isinstance(one, str) else " ".join(one) for one in details)]
    when = record.when or {}
    work = Work(edited=[], branch="", commits=[], until=0) if grounding.is_settled else describe_work(record)
    subject = Subject(
        key=record.pk,
        id=record.ident,
        agent=record.space,
        revision=grounding.revision,
        at=record.at.timestamp(),
        text="\n".join(texts)[:MAX_TEXT],
        paths=[] if when.get("code") else when.get("paths", []),
        edited=work["edited"],
        branch=work["branch"],
        commits=work["commits"],
        until=work["until"],
    )
    if "document" in record.data and "quote" in record.data:
        # A masked secret is not in the file, so the longest stretch beside one stands for the quote.
        subject["passage"] = record.data["document"], max(_MASK.split(record.data["quote"]), key=len)
        subject["is_accepted_adr"] = "adr_status" in record.data and is_in_force(record.data["adr_status"])
    if grounding.chosen is not None:
        subject["chosen"] = grounding.chosen
    if grounding.confirmed:
        subject["confirmed"] = grounding.confirmed
    if grounding.commit_at:
        subject["last"] = {key: getattr(grounding, key) for key in RESULT_KEYS}  # type: ignore[typeddict-item]
        subject["last_commit"], subject["last_commit_at"] = grounding.commit, grounding.commit_at.timestamp()
    return subject


def describe_anchors(record: Record) -> dict[str, Any]:
    grounding = record.find_grounding()
    return {key: getattr(grounding, key) for key in ("state", "reason", "cause", "anchors", "commit")}


def list_moved(actor: Actor, *, space: str = "", project: str = "") -> RecordQuerySet:
    """The current records whose code has changed, is gone or was never merged. A person should say if they hold."""
    records = list_records(actor=actor, space=space, project=project).filter(grounding__state__in=MOVED)
    return records.in_status(Status.ACTIVE, Status.APPROVED).select_related("grounding")


def confirm(*, actor: Actor, space: str, ident: str, seen: str | None = None) -> Record:
    """Say that a record still holds, which anchors it afresh. `seen` is the reason that the person was shown."""
    actor.require(Role.MEMBER, "say that a record still holds")
    with memory_lock():
        record = _get_current(space, ident, actor)
        grounding = record.find_grounding()
        if not grounding.has_moved:
            return record
        if seen is not None and seen.split() != grounding.reason.split():
            raise Conflict(
                f"More has changed since you looked. {grounding.reason} Look again, and then choose."
            )
        reason = f"{actor.name} said that it still holds."
        _revise(
            grounding,
            actor,
            "confirmed",
            "",
            confirmed=grounding.commit,
            state=State.UNCHANGED,
            reason=reason,
        )
    return get_record(space, ident, actor)


def choose_anchors(
    *, actor: Actor, space: str, ident: str, anchors: Sequence[str] | None, seen: str | None = None
) -> Record:
    """Anchor a record to these paths and names, from the next `verify` on. With None, code finds them again.

    `seen` is the revision that the person was shown.
    """
    actor.require(Role.MEMBER, "change a record's anchors")
    values = list(
        dict.fromkeys(mask(" ".join(clean(one).split()))[0] for one in anchors or () if one.strip())
    )
    if len(values) > MAX_CHOSEN or any(len(one) > MAX_ANCHOR for one in values):
        raise Invalid(
            f"Give up to {MAX_CHOSEN} paths or names, of {MAX_ANCHOR} characters at most.", field="anchors"
        )
    chosen = None if anchors is None else list(map(_make_anchor, values))
    with memory_lock():
        record = _get_current(space, ident, actor)
        grounding = record.find_grounding()
        if chosen != grounding.chosen:
            if seen not in (None, str(grounding.revision)):
                raise Conflict(
                    "Its anchors have changed since you opened this. Look at them, and choose again."
                )
            reason = "Its new anchors have not been verified yet."
            detail = ", ".join(values) if values else "none" if anchors is not None else "found by code"
            _revise(
                grounding,
                actor,
                "chosen",
                detail,
                chosen=chosen,
                anchors=chosen or [],
                state=State.UNANCHORED,
                reason=reason,
            )
    return get_record(space, ident, actor)


def restore_anchors(record: Record, logged: LoggedAnchors) -> None:
    """Give a record that a log has brought what people had said of its anchors."""
    chosen = None if logged.chosen is None else list(map(_make_anchor, logged.chosen))
    Grounding.objects.create(record=record, chosen=chosen, anchors=chosen or [], confirmed=logged.confirmed)


def _make_anchor(value: str) -> Anchor:
    return Anchor(kind="path" if re.search(r"/|\.\w{1,5}$", value) else "name", value=value)


def _revise(grounding: Grounding, actor: Actor, kind: str, detail: str, **fields: object) -> None:
    vars(grounding).update(fields, revision=grounding.revision + 1, cause="", is_settled=False)
    grounding.save()
    GroundingEvent.objects.create(
        record_id=grounding.pk, kind=kind, detail=detail, commit=grounding.commit, author=actor.name
    )
    changes.note([grounding.pk])


def _get_current(space: str, ident: str, actor: Actor) -> Record:
    record = get_record(space, ident, actor)
    if record.is_withdrawn or record.store not in KNOWLEDGE:
        raise Conflict(
            f"Record {quoted(ident)} is no fact, decision or procedure that stands or awaits review."
        )
    return record


def link_commit(project: str, commit: str) -> str:
    """The address of a commit's page, where the project is at a host whose addresses are known."""
    page = _COMMIT_PAGES.get(project.partition("/")[0])
    is_plain = re.fullmatch(r"[\w./-]+", project) and re.fullmatch("[0-9a-f]+", commit)
    return f"https://{project}/{page}/{commit}" if page and is_plain else ""
