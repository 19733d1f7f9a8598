"""Which sessions wait to be distilled, and in what order. Each is surveyed once, and again when it has grown."""

from django.db.models import F, QuerySet

from distillation.core.worth import count_corrections
from distillation.turns import SessionTurns, load_sessions
from foundation.accounts.actors import Actor
from memory.models import Session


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
