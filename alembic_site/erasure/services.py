from collections.abc import Callable
from contextlib import suppress

from django.db import DatabaseError, connection
from typing_extensions import TypedDict

from conversations.erasure import scrub_conversations
from employees.erasure import scrub_runs
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict, Invalid
from foundation.core.text import clean
from foundation.jobs.models import Job
from foundation.jobs.running import Lease, run_job
from foundation.jobs.services import create_job
from memory import index, storage
from memory.erasure import Eraser
from memory.reading import get_record
from memory.storage import MAX_REASON
from sessions.erasure import scrub_sessions
from sessions.services import get_session


class Copy(TypedDict):
    agent: str
    id: str


class ErasureReport(TypedDict):
    records: int
    runs: int
    copies: list[Copy]


def erase_record(*, actor: Actor, agent: str, ident: str, reason: str, inline: bool = False) -> Job:
    return _erase(actor, agent, reason, inline, lambda eraser: eraser.erase([get_record(agent, ident)]))


def erase_session(*, actor: Actor, agent: str, ident: str, reason: str, inline: bool = False) -> Job:
    return _erase(
        actor, agent, reason, inline, lambda eraser: eraser.erase_session(get_session(agent, ident))
    )


def _erase(actor: Actor, agent: str, reason: str, inline: bool, start: Callable[[Eraser], None]) -> Job:
    """The text leaves every row at once. The job that is returned then clears it from the database's files."""
    actor.require(Role.ADMIN, "erase")
    if not 0 < len(reason := clean(reason).strip()) <= MAX_REASON:
        raise Invalid(f"Give a reason of up to {MAX_REASON:,} characters, for the tombstone.", field="reason")
    eraser = Eraser(author=actor.name, reason=reason)
    with storage.writing_to(clean(agent)):
        start(eraser)
        runs: set[int] = set()
        gone = -1
        while gone < len(eraser.gone):  # Runs and chats read each other's write-backs.
            gone = len(eraser.gone)
            runs |= scrub_runs(eraser)
            scrub_conversations(eraser)
        scrub_sessions(eraser)
        copies: list[Copy] = [{"agent": copy.agent, "id": copy.ident} for copy in eraser.find_copies()]
        report: ErasureReport = {"records": len(eraser.gone), "runs": len(runs), "copies": copies}
        return create_job(
            actor=actor, kind="erasure.purge", title="Erasure", params=dict(report), inline=inline
        )


def purge(job_id: int) -> None:
    """Rewrite the database's files, where deleted text would otherwise linger in free space."""

    def work(lease: Lease) -> dict[str, object]:
        lease.report(note="Rewriting the database's files.")
        index.compact()
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("ANALYZE")  # Its statistics hold sample values.
                cursor.execute("VACUUM FULL")
                # It needs a privilege. The next one comes within minutes anyway.
                with suppress(DatabaseError):
                    cursor.execute("CHECKPOINT")
            else:
                cursor.execute("VACUUM")
                if cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise Conflict(
                        "The text is erased, but a long read keeps it in the database's log. Erase it again."
                    )
        return dict(lease.job.params)

    run_job(job_id, work)
