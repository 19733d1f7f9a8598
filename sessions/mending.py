"""Mending stored turns whose own text proves that no person typed them, since their files may be gone."""

from collections.abc import Iterator

from django.db.models import Q
from more_itertools import map_reduce

from alembic_client.histories import programs
from alembic_client.histories.history import History
from alembic_client.histories.masking import MaskedSession, MaskedTurn
from foundation.db import any_of
from memory.actions import read_actions
from memory.core.records import Origin, Status, Store
from memory.models import Record, Session

# Among a space's known files, this says that it has been done. Change it when another fault is added.
DONE = "mended:plans and hooks"


def reread_stored(space: str) -> Iterator[MaskedSession]:
    """Yield the corrections to a space's sessions, as an import of their files would give them."""
    opens = Q()
    for opening in (programs.HOOK_STOP, programs.CLAUDES_PLAN, *programs.CODEXS_PLANS):
        opens |= Q(text__startswith=opening)
    turns = (
        Record.objects.bound_to([space])
        .with_status()
        .filter(opens, store=Store.TRANSCRIPT, origin=Origin.IMPORTED)
    )
    suspects = (
        turns.in_status(Status.ACTIVE).filter(data__role="user", source_key__isnull=False).order_by("id")
    )
    by_session = map_reduce(suspects, lambda turn: turn.session)
    sessions = Session.objects.bound_to([space]).filter(
        ident__in=any_of(by_session), source__in=("claude", "codex")
    )
    for ident, source in sessions.values_list("ident", "source"):
        session = MaskedSession(ident, source)
        for turn in by_session[ident]:
            _reread(turn, session)
        yield session


def _reread(turn: Record, session: MaskedSession) -> None:
    key, history = turn.source_key or "", History(session.id)
    if plan := programs.find_plan(turn.text):
        if turn.same_space.filter(session=turn.session, text=plan.text).exists():
            plan = plan._replace(text="")
        history.add_plan(key, plan, turn.at)
    elif reason := programs.find_program(turn.text):
        history.disowned[key] = reason
    session.disowned |= history.disowned
    for read in history.turns:
        session.turns.append(MaskedTurn(read.key, read.role, read.text, turn.at, False, after=key))
        key = read.key
    if history.turns:
        session.turns[-1].actions = read_actions([turn.pk]).get(turn.pk, [])
