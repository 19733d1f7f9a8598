from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from more_itertools import map_reduce

from alembic_client.errors import Conflict, Invalid, NotFound
from alembic_client.text import quoted
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import any_of
from foundation.jobs.models import Job, JobState
from foundation.jobs.services import create_job, list_jobs
from memory.access import closed_spaces, confine
from memory.erasure.reach import SharedChoice
from memory.models import Record
from memory.queries import list_space_names
from memory.shapes import Reference
from operations.erasure.services import erase_many
from operations.secrets.scanning import Pointer, Scan

KIND = "secrets.scan"


def start_scan(*, actor: Actor, space: str = "", after: int = 0, inline: bool = False) -> Job:
    """Start a scan for secrets.

    Even its count of records tells of a space, so it is confined to all that this admin may read.
    """
    actor.require(Role.ADMIN, "scan for secrets")
    spaces = list_space_names(actor)
    if space and space not in spaces:
        raise Invalid(f"You can read no records in {quoted(space)}. Check the space's name.", field="agent")
    whole = f"the spaces that {actor.name} can read" if closed_spaces(actor) else "every space"
    title = f"Scan {space or whole} for secrets"
    with transaction.atomic():
        scan = Scan(spaces=spaces, agent=space, after=after)
        job = create_job(actor=actor, kind=KIND, title=title, params=scan, inline=inline)
        confine(job, spaces)
    return job


def list_scans(actor: Actor) -> QuerySet[Job]:
    actor.require(Role.ADMIN, "see scans for secrets")
    return list_jobs(actor).filter(kind=KIND)


def get_scan(job_id: int, actor: Actor) -> Job:
    scan = list_scans(actor).filter(pk=job_id).first()
    if scan is None:
        raise NotFound(f"There is no scan {job_id}.")
    if scan.state != JobState.DONE:
        advice = "Wait for it to end." if scan.is_open else "Start another."
        raise Conflict(f"Scan {job_id} has not finished, so it has no findings. {advice}")
    return scan


def list_findings(scan: Job, actor: Actor) -> QuerySet[Record]:
    """Return the scan's records that are still there, and that this admin may read."""
    return _find_records(list_pointers(scan), actor).filter(erasure=None).defer("text", "data").order_by("id")


def list_pointers(scan: Job) -> list[Pointer]:
    return list(scan.result["findings"]) if scan.result else []


def choose_findings(scan: Job, space: str, idents: Sequence[str] | None) -> list[Pointer]:
    """Return the findings with these ids, or all of them if `idents` is None.

    `space` narrows the choice to one space.
    """
    listed = [one for one in list_pointers(scan) if space in ("", one["agent"])]
    by_id = map_reduce(listed, lambda one: one["id"])
    for ident in idents or ():
        if ident not in by_id:
            raise NotFound(f"Scan {scan.pk} lists no record {quoted(ident)}. Nothing was erased.")
        if by_id[ident][1:]:
            raise Invalid(f"Several spaces have a record {quoted(ident)}. Name one with --space.")
    return listed if idents is None else [by_id[ident][0] for ident in idents]


def erase_findings(
    *,
    actor: Actor,
    job_id: int,
    chosen: Sequence[Reference],
    reason: str,
    shared: SharedChoice | None = None,
    inline: bool = False,
) -> Job:
    listed = {(one["agent"], one["id"]) for one in list_pointers(get_scan(job_id, actor))}
    if not chosen:
        raise Invalid("Choose at least one record to erase.", field="records")
    for one in chosen:
        if (one["agent"], one["id"]) not in listed:
            raise Invalid(
                f"Scan {job_id} lists no record {quoted(one['id'])} in {quoted(one['agent'])}. Nothing was erased.",
                field="records",
            )
    records = list(_find_records(chosen, actor).only("space"))
    return erase_many(actor=actor, records=records, reason=reason, shared=shared, inline=inline)


def _find_records(references: Sequence[Reference], actor: Actor) -> QuerySet[Record]:
    records = Record.objects.visible_to(actor)
    keys = [
        key
        for space, idents in map_reduce(references, lambda one: one["agent"], lambda one: one["id"]).items()
        for key in records.filter(space=space, ident__in=any_of(idents)).values_list("pk", flat=True)
    ]
    return records.filter(pk__in=any_of(keys))
