"""Which sessions wait to be distilled, and in what order. Each is surveyed once, and again when it has grown."""

from collections.abc import Collection, Sequence

from django.db.models import F, QuerySet

from alembic_client.errors import NotFound
from alembic_client.text import clean, quoted
from distillation.core.worth import count_corrections
from distillation.turns import SessionTurns, load_sessions
from foundation.accounts.actors import Actor
from memory.models import Session
from sessions.services import get_session


def list_unfinished(actor: Actor) -> QuerySet[Session]:
    """List the sessions that have turns left to distil, skipped or not."""
    return Session.objects.visible_to(actor).filter(is_erased=False, distilled_turns__lt=F("turns"))


def without_skipped(sessions: QuerySet[Session]) -> QuerySet[Session]:
    return sessions.filter(skip_reason="") | sessions.exclude(surveyed_turns=F("turns"))


def list_undistilled(space: str, actor: Actor, *, with_skipped: bool = False) -> QuerySet[Session]:
    """List a space's waiting sessions: those densest in corrections first, and then the newest."""
    sessions = list_unfinished(actor).filter(space=space)
    density = F("corrections") * 10_000 / F("turns")
    return (sessions if with_skipped else without_skipped(sessions)).order_by(
        density.desc(), "-ended_at", "-id"
    )


def choose_sessions(space: str, idents: Collection[str], actor: Actor) -> list[Session]:
    """The named sessions, or with no names all of the space's: the corrected first, and then the oldest."""
    sessions = [get_session(space, ident, actor) for ident in set(idents)] or list(
        Session.objects.visible_to(actor).filter(space=clean(space))
    )
    if not sessions:
        raise NotFound(f"The space {quoted(space)} has no sessions. Import some first.")
    return put_corrected_first(sorted(sessions, key=lambda one: (one.started_at, one.pk)), actor)


def put_corrected_first(sessions: Sequence[Session], actor: Actor) -> list[Session]:
    """Sort sessions by how dense they are in corrections. It stores nothing, so that a dry run can use it."""
    unsurveyed = [one for one in sessions if one.surveyed_turns != one.turns]
    counted = {
        (one.space, one.session): count_corrections(one.turns) for one in load_sessions(unsurveyed, actor)
    }
    return sorted(
        sessions, key=lambda one: -counted.get((one.space, one.ident), one.corrections) / max(one.turns, 1)
    )


def survey(sessions: QuerySet[Session], actor: Actor) -> None:
    """Survey those of these sessions that are new or have grown."""
    for transcript in load_sessions(list(sessions.exclude(surveyed_turns=F("turns"))), actor):
        note_survey(transcript, actor)


def note_survey(transcript: SessionTurns, actor: Actor) -> None:
    Session.objects.visible_to(actor).filter(space=transcript.space, ident=transcript.session).update(
        surveyed_turns=len(transcript.turns) + transcript.withdrawn,
        skip_reason=transcript.skip_reason,
        corrections=count_corrections(transcript.turns),
    )
