"""What a turn leaves in episodic memory: its real goal and a real excerpt, never a lesson drawn from them."""

import logging
from datetime import datetime

from django.utils import timezone

from employees.models import Run
from memory import storage
from memory.core.echoes import SAID_LABEL
from memory.core.records import Draft, Origin, Store

logger = logging.getLogger(__name__)
EXCERPT_CHARACTERS = 500


def draft_episode(*, employee: str, ident: str, goal: str, reply: str, ending: str, at: datetime) -> Draft:
    reply = reply.strip()
    excerpt = reply[:EXCERPT_CHARACTERS] + ("…" if len(reply) > EXCERPT_CHARACTERS else "")
    said = f"{SAID_LABEL} {excerpt}" if reply else "The reply had no text."
    return Draft(
        agent=employee,
        ident=ident,
        store=Store.EPISODIC,
        origin=Origin.OBSERVED,
        at=at,
        text=f"Goal: {goal}\n{said}",
        data={"context": ending} if ending else {},
        author=employee,
    )


def write_back(run: Run) -> None:
    """The turn is paid for and kept by now, so a failure here is only logged."""
    slug, ident = run.employee.slug, f"run-{run.key.hex}"
    try:
        draft = draft_episode(
            employee=slug, ident=ident, goal=run.goal, reply=run.reply, ending=run.ending, at=timezone.now()
        )
        with storage.writing_to(slug):
            run.episode = storage.find_stored(slug, [ident]).get(ident) or storage.append([draft])[0]
            run.save(update_fields=["episode"])
    except Exception:
        logger.exception("Could not write run %s back to episodic memory", run.pk)
