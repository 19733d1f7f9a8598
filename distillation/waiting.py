"""What of one person's own waits to be distilled or reviewed."""

from django.db.models import Count, Exists, OuterRef, Q

from alembic_client.copy import Waiting
from distillation.models import StandingOrder
from distillation.surveys import list_unfinished, without_skipped
from foundation.accounts.actors import ANYONE, Actor
from memory.models import Session
from memory.review.queue import list_pending


def count_own_sessions(actor: Actor) -> dict[str, int]:
    """Count a person's undistilled sessions by space, the fullest first. A standing order's wait for nobody.

    The command line is nobody, and has those of the open spaces.
    """
    own = (
        list_unfinished(ANYONE) if actor.is_command_line else list_unfinished(actor).filter(author=actor.name)
    )
    ordered = StandingOrder.objects.filter(is_on=True, note="").values("space")
    waiting = without_skipped(own.filter(is_example=False).exclude(space__in=ordered))
    return dict(waiting.values_list("space").annotate(count=Count("pk")).order_by("-count", "space"))


def count_waiting(actor: Actor) -> Waiting:
    if not actor.is_member:
        return {"claims": 0, "sessions": {}}
    sessions = Session.objects.visible_to(actor).filter(space=OuterRef("space"), ident=OuterRef("session"))
    if actor.is_command_line:
        claims = list_pending(actor=ANYONE).exclude(Exists(sessions.filter(is_example=True)))
    else:
        claims = list_pending(actor=actor).filter(
            Q(author=actor.name) | Exists(sessions.filter(author=actor.name))
        )
    return {"claims": claims.count(), "sessions": count_own_sessions(actor)}
