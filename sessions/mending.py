"""Mending stored turns whose own text proves that no person typed them, since their files may be gone."""

from collections.abc import Iterator

from more_itertools import map_reduce

from alembic_client.histories import programs
from alembic_client.histories.history import History
from alembic_client.histories.masking import MaskedSession, MaskedTurn
from memory import storage
from memory.actions import read_actions
from memory.models import Record

# Among a space's known files, this says that it has been done. Change it when another fault is added.
DONE = "mended:plans and hooks"


def reread_stored(space: str) -> Iterator[MaskedSession]:
    """Yield the corrections to a space's sessions, as an import of their files would give them."""
    openings = (programs.HOOK_STOP, programs.CLAUDES_PLAN, *programs.CODEXS_PLANS)
    by_session = map_reduce(storage.find_prompts(space, openings), lambda turn: turn.session)
    for ident, stored in storage.find_sessions(space, by_session).items():
        if stored.source not in ("claude", "codex"):
            continue
        session = MaskedSession(ident, stored.source)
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
