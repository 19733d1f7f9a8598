"""The scan's job. Its result points at records, and holds none of their text."""

from collections.abc import Iterator

from django.db.models import QuerySet
from typing_extensions import TypedDict

from alembic_client.progress import Progress, no_progress
from alembic_client.text import counted
from foundation.accounts.models import Role
from foundation.db import any_of
from foundation.jobs.kinds import Payload
from foundation.jobs.lease import Lease
from memory.access import closed_spaces, is_made_from, private_spaces
from memory.models import Record
from memory.queries import count_records
from memory.shapes import Reference
from operations.secrets.elsewhere import Elsewhere, find_kinds, search_outside_spaces, search_titles
from operations.secrets.texts import read_texts

BATCH = 1000
MAX_LISTED = 2000


class Scan(Payload):
    spaces: list[str]
    agent: str = ""
    """The one space that was asked for."""
    after: int = 0


class Pointer(Reference):
    kinds: list[str]


class ScanReport(TypedDict):
    records: int
    found: int
    findings: list[Pointer]
    elsewhere: list[Elsewhere]
    """What holds a secret and is no record. A scan that goes on from another has none."""
    next: int | None
    """Where a further scan starts, if more were found than are listed."""


def perform(lease: Lease, scan: Scan, progress: Progress = no_progress) -> ScanReport:
    actor = lease.job.actor
    actor.require(Role.ADMIN, "scan for secrets")
    records = Record.objects.visible_to(actor)
    if others := private_spaces() - set(scan.spaces):  # The job is confined to the spaces of its start.
        records = records.exclude(is_made_from(others))
    total, last_listed = count_records(actor, space__in=any_of(_chosen(scan))), 0
    report = ScanReport(records=0, found=0, findings=[], elsewhere=[], next=None)
    for keys in _batches(records, scan):
        for tell in (lease.report, progress):
            tell(report["records"], total, f"Found {counted(report['found'], 'record')} so far.")
        kinds = find_kinds(read_texts(records.filter(pk__in=any_of(keys)), closed_spaces(actor)))
        listed = records.filter(pk__in=sorted(kinds)[: MAX_LISTED - len(report["findings"])]).order_by("pk")
        for last_listed, space, ident in listed.values_list("pk", "space", "ident"):
            report["findings"].append({"agent": space, "id": ident, "kinds": sorted(kinds[last_listed])})
        report["records"] += len(keys)
        report["found"] += len(kinds)
    if not scan.after:
        report["elsewhere"] += search_titles(actor, _chosen(scan))
        report["elsewhere"] += [] if scan.agent else search_outside_spaces(actor)
    report["next"] = last_listed if report["found"] > MAX_LISTED else None
    return report


def _chosen(scan: Scan) -> set[str]:
    return {scan.agent} if scan.agent else set(scan.spaces)


def _batches(records: QuerySet[Record], scan: Scan) -> Iterator[list[int]]:
    """Yield the keys of the records to scan, in batches.

    The space is checked here, so that the database walks the primary key and sorts nothing.
    """
    spaces, last = _chosen(scan), scan.after
    while rows := list(records.filter(pk__gt=last).order_by("pk").values_list("pk", "space")[:BATCH]):
        last = rows[-1][0]
        yield [key for key, space in rows if space in spaces]
