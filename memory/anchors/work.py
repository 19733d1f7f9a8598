"""What a record's session did around the words that the record quotes."""

from typing import TypedDict

from alembic_client.histories.touches import list_edited
from foundation.accounts.actors import COMMAND_LINE
from foundation.db import any_of
from memory.anchors.models import Grounding, GroundingEvent
from memory.models import Record, Session, TurnAction

BEFORE, AFTER, MAX_EDITED = 2, 6, 12
"""How many turns on each side of a quote count as around it."""
MAX_COMMITS = 3


class Work(TypedDict):
    edited: list[str]
    branch: str
    commits: list[str]
    until: float


def describe_work(record: Record) -> Work:
    """The files that were edited around a record's quotes, and its session's branch, commits and end.

    A shared record has them as they were when it was shared, since its readers can't read its session.
    So does one whose space has dropped its session.
    """
    if record.find_grounding().work:
        kept: Work = record.grounding.work
        return kept
    session = Session.objects.bound_to([record.space]).filter(ident=record.session, is_erased=False).first()
    if session is None:
        return Work(edited=[], branch="", commits=[], until=record.at.timestamp())
    turns = list(
        Record.objects.bound_to([session.space])
        .filter(session=session.ident)
        .order_by("id")
        .values_list("pk", "ident")
    )
    sources = {quote["source"] for quote in record.quotes}
    quoted = [place for place, (_, ident) in enumerate(turns) if ident in sources]
    near = {key for place in quoted for key, _ in turns[max(place - BEFORE, 0) : place + AFTER + 1]}
    actions = TurnAction.objects.visible_to(COMMAND_LINE).filter(turn__in=near, failed=False)
    edited = [
        path for one in actions for path in list_edited(one.tool, one.input, session.root, session.folder)
    ]
    later = [key for key, _ in turns[quoted[0] :]] if quoted else []
    return Work(
        edited=list(dict.fromkeys(edited))[:MAX_EDITED],
        branch=session.branch,
        commits=_list_commits(later),
        until=session.ended_at.timestamp(),
    )


def _list_commits(turns: list[int]) -> list[str]:
    """The first commits that were made after these turns."""
    actions = TurnAction.objects.visible_to(COMMAND_LINE).filter(turn__in=any_of(turns)).exclude(commits="")
    made = " ".join(actions.values_list("commits", flat=True)[:MAX_COMMITS])
    return made.split()[:MAX_COMMITS]


def inherit(new: Record, old: Record) -> None:
    """Give a shared record, or a reviewer's wording, the anchors and the state of the record that it is made from."""
    grounding = Grounding.objects.filter(record=old).first() or Grounding()
    work = describe_work(old)
    has_work = work["edited"] or work["branch"] or work["commits"]
    grounding.record = new
    grounding.work = work if new.space != old.space and has_work else grounding.work
    grounding.is_settled = grounding.is_settled and new.text == old.text  # Other words may name other things.
    if grounding.work or grounding.commit or grounding.chosen is not None:
        grounding.save()


def keep_work(record: Record) -> None:
    """Note a record's work before its space drops the session, so that its anchors can still be found."""
    work = describe_work(record)
    if work["edited"] or work["commits"]:
        Grounding.objects.update_or_create(record=record, defaults={"work": work})


def forget(record: Record) -> None:
    """Drop what an erased session told of a record that stays: its branch, its paths and the states found by them."""
    GroundingEvent.objects.filter(record=record).exclude(kind__in=("chosen", "confirmed")).delete()
    if old := Grounding.objects.filter(record=record).first():
        kept = {"chosen": old.chosen, "anchors": old.chosen or [], "confirmed": old.confirmed}
        Grounding(record=record, revision=old.revision + 1, **kept).save()
