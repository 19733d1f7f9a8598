"""Taking erased text out of sessions' titles, waiting uploads and what the distiller replied."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Exists, OuterRef, Q

from alembic_client.histories.titles import is_opening_of
from alembic_client.names import ERASED
from alembic_client.projects import Certainty
from distillation.core.check import ReplyOutcome
from distillation.cues.requests import erase_replies_about
from distillation.models import Batch, Claim, SentSpan
from distillation.turns import as_turn
from foundation.db import any_of, exclusive, save_changes
from foundation.gateway.ledger import erase_replies
from foundation.gateway.models import Call
from foundation.uploads.services import discard_previews
from memory import storage
from memory.core.records import Store
from memory.erasure.eraser import Eraser
from memory.erasure.survivors import Support
from memory.models import Record, Session
from memory.projects import placements
from memory.projects.models import Placement


def hide_session(session: Session) -> None:
    """Blank what is known of a session whose records have been erased. Those that outlive it keep their project."""
    Placement.objects.filter(session=session, record__erasure=None).update(session=None)
    for fork in _list_forks(session):
        if fork.title and fork.title == session.title:
            save_changes(fork, title=ERASED)
        if fork.branch and fork.branch == session.branch:
            save_changes(fork, branch=ERASED)
    save_changes(
        session,
        title=ERASED,
        folder="",
        model="",
        branch="",
        commit="",
        person="",
        commits="",
        is_erased=True,
    )
    placements.assign([session], None, Certainty.CHOSEN, root="")


def hide_title(record: Record) -> None:
    """Blank a session's title if it is the opening of this record."""
    for session in storage.find_sessions(record.space, [record.session]).values():
        if is_opening_of(session.title, record.text):
            save_changes(session, title=ERASED)


def read_details(record: Record, support: Support) -> Mapping[str, Any]:
    """Return the rationale, steps and tags that a model gave the claim in the session that also supports it."""
    if support.original:
        return dict(support.original.data)
    turns = [as_turn(one.turn).digest for one in support.evidence]
    claim = Claim.objects.filter(key=record.claim or "", turn__in=turns, reason="").first()
    return dict(claim.data) if claim else {}


def scrub_sessions(eraser: Eraser, keys: set[int]) -> None:
    """Scrub what distilling kept of erased turns. `keys` are the erased records that no earlier pass has seen."""
    if keys & eraser.named:
        if not eraser.expired_in:  # An upload is the original itself, and can't be searched for the text.
            discard_previews(None if eraser.job.actor.is_admin else eraser.job.user_id)
        _scrub_titles(eraser)
    for records in eraser.originals(keys):
        turns = [as_turn(record).digest for record in records if record.store == Store.TRANSCRIPT]
        claims = [record.claim for record in records if record.claim]
        # Under the distiller's lock, so that a reply is either judged before this, or never.
        with exclusive("distillation"):
            erase_replies_about([record.pk for record in records])
            held = {
                *SentSpan.objects.filter(turn__in=any_of(turns)).values_list("batch", flat=True),
                *Claim.objects.filter(key__in=any_of(claims)).values_list("batch", flat=True),
            }
            if eraser.expired_in:
                held -= _find_still_held(held, eraser.expired_in)
                # So that a space which has these turns, or imports them later, can still distil them.
                SentSpan.objects.filter(batch__in=any_of(held), turn__in=any_of(turns)).delete()
            if batches := list(Batch.objects.filter(pk__in=held)):
                steps = [batch.step for batch in batches]
                erase_replies(
                    Call.objects.filter(job__in={one.job_id for one in batches}, step__in=steps), ERASED
                )
                Batch.objects.filter(pk__in=held, outcome="").update(outcome=ReplyOutcome.ERASED)
                # A dropped claim has no one turn, and may hold words from any that was sent with it.
                affected = Q(turn__in=any_of(turns)) | Q(key__in=any_of(claims)) | ~Q(reason="")
                kept, digests = Claim.objects.filter(batch__in=held, reason=""), set(turns)
                affected |= Q(
                    pk__in=any_of(c.pk for c in kept if any(p["turn"] in digests for p in c.places))
                )
                Claim.objects.filter(affected, batch__in=held).update(
                    text=ERASED, quote="", data={}, detail=""
                )


def _find_still_held(batches: set[int], space: str) -> set[int]:
    """Return those of the batches that another space made from its own copy of a session, which it still has."""
    turns = Record.objects.filter(
        space=OuterRef("space"), session=OuterRef("session"), store=Store.TRANSCRIPT, erasure=None
    )
    others = Batch.objects.filter(Exists(turns), pk__in=any_of(batches)).exclude(space=space)
    return set(others.values_list("pk", flat=True))


def _scrub_titles(eraser: Eraser) -> None:
    named = eraser.remnants.filter(is_named=True).values_list("record__space", "record__session").distinct()
    for space, ident in named:
        for session in storage.find_sessions(space, [ident]).values():
            for one in (session, *_list_forks(session)):
                _scrub_names(one, eraser)


def _scrub_names(session: Session, eraser: Eraser) -> None:
    """Erase a session's title or branch if it has a word of the erased text that its own turns don't."""
    is_tainted = eraser.test_against(" ".join(session.records.values_list("text", flat=True)))
    if is_tainted(session.title):
        save_changes(session, title=ERASED)
    if not eraser.expired_in and is_tainted(session.branch):
        save_changes(session, branch=ERASED)


def _list_forks(session: Session) -> list[Session]:
    """Return the sessions of its space that were forked from this one, or from one of its forks."""
    forks: list[Session] = []
    parents = [session.ident]
    while parents:
        children = Session.objects.filter(space=session.space, parent__in=any_of(parents))
        found = [one for one in children if one != session and one not in forks]
        forks += found
        parents = [one.ident for one in found]
    return forks
