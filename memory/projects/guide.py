"""A project as a new teammate would read it: what was decided and why, and how things are done."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from alembic_client.answers import Use
from alembic_client.text import counted, printable
from foundation.accounts.actors import ANYONE, Actor
from memory.core.records import Status, Store
from memory.models import Event, Record
from memory.projects.models import Project
from memory.provenance.uses import count_by_use
from memory.queries import list_current, list_records
from memory.review.queue import Conflicts, list_conflicts

MAX_OF_A_KIND, MAX_USED, MAX_COMPARED = 200, 5, 20


class GuideEntry(NamedTuple):
    record: Record
    replaced: list[Record]
    """Those that it took the place of, through any number of steps."""


class Part(NamedTuple):
    title: str
    entries: list[GuideEntry]
    left_out: int


class UsedRecord(NamedTuple):
    record: Record
    times: int
    """How often it reached a coding agent."""
    stops: int
    """How many of those were stops."""


@dataclass(frozen=True)
class Guide:
    parts: list[Part]
    conflicts: Conflicts
    most_used: list[UsedRecord]


def compile_guide(project: Project, actor: Actor) -> Guide:
    """Build a project's guide. It includes what is true everywhere, since that holds here too."""
    current, parts = list_current(actor, project=project.name), []
    replaced = _map_replacements(project, actor)
    for title, store in (
        ("Decisions", Store.DECISION),
        ("Conventions and facts", Store.SEMANTIC),
        ("Procedures", Store.PROCEDURAL),
    ):
        records = current.filter(store=store)
        newest = list(records[:MAX_OF_A_KIND])
        entries = [GuideEntry(one, _trace(one, replaced)) for one in newest]
        parts.append(
            Part(title, entries, records.count() - len(newest) if len(newest) == MAX_OF_A_KIND else 0)
        )
    shown = [entry.record for part in parts for entry in part.entries]
    conflicts = list_conflicts(actor, among=MAX_COMPARED, project=project.name)
    return Guide(parts, conflicts, _list_most_used(shown))


def _list_most_used(records: list[Record]) -> list[UsedRecord]:
    """Return the records that agents were given most. A repeat of a stopped call gives nothing."""
    counts, used = count_by_use([one.pk for one in records]), []
    for record in records:
        count = counts[record.pk]
        if times := count.total() - count[Use.REPEAT]:
            used.append(UsedRecord(record, times, count[Use.STOP]))
    return sorted(used, key=lambda one: (-one.times, -one.record.pk))[:MAX_USED]


def _map_replacements(project: Project, actor: Actor) -> dict[tuple[str, str], list[Record]]:
    """Return the superseded records, by the space and the id of their successor.

    A claim that a reviewer only reworded never stood.
    """
    old = list_records(actor=actor, project=project.name, status=Status.SUPERSEDED).without_handed_over()
    records = {one.pk: one for one in old[: 10 * MAX_OF_A_KIND]}
    events = Event.objects.filter(record__in=list(records)).values_list("record", "status", "successor")
    stood = {key for key, status, _ in events if status == Status.APPROVED}
    found = defaultdict(list)
    for key, successor in {key: successor for key, _, successor in events}.items():
        if key in stood or not records[key].is_interpretation:
            found[records[key].space, successor].append(records[key])
    return found


def _trace(record: Record, replaced: dict[tuple[str, str], list[Record]]) -> list[Record]:
    line = [record]
    for one in line:  # It grows as it is read.
        line += [old for old in replaced.get((one.space, one.ident), ()) if old not in line]
    return line[1:]


def export_guide(project: Project) -> str:
    """Return a project's guide as Markdown. Markdown is for passing on, so it holds only the open spaces."""
    guide = compile_guide(project, ANYONE)
    lines = [
        f"# {_plain(project.name)}",
        "",
        "From Alembic's open spaces. This is a copy, and doesn't follow later changes.",
    ]
    for part in (part for part in guide.parts if part.entries):
        lines += ["", f"## {part.title}", "", *(line for entry in part.entries for line in _describe(entry))]
        lines += ["", f"{part.left_out:,} older ones are left out."] if part.left_out else []
    if guide.conflicts.found:
        lines += ["", "## Open conflicts", ""]
        lines += [
            f"- An unreviewed claim says: {_plain(claim.text)} It may conflict with: {_plain(current[0].text)}"
            for claim, current in guide.conflicts.found
        ]
        lines += ["", guide.conflicts.remark] if guide.conflicts.remark else []
    if guide.most_used:
        lines += ["", "## What coding agents were given most", ""]
        for record, times, stops in guide.most_used:
            stopped = f", with {counted(stops, 'stop')}" if stops else ""
            lines.append(f"- {counted(times, 'time')}{stopped}: {_plain(record.text)}")
    return "\n".join(lines) + "\n"


def _describe(entry: GuideEntry) -> list[str]:
    record, data = entry.record, entry.record.data
    details = [
        *([f"Why: {data['rationale']}"] if data.get("rationale") else []),
        *(f"Instead of: {one}" for one in data.get("alternatives", ())),
        *(f"Step {number}: {one}" for number, one in enumerate(data.get("steps", ()), 1)),
        *(f"It replaced, from {old.at:%Y-%m-%d}: {old.text}" for old in entry.replaced),
    ]
    return [
        f"- **{record.at:%Y-%m-%d}** {_plain(record.text)} ({_plain(record.provenance)})",
        *(f"  - {_plain(one)}" for one in details),
    ]


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&])", r"\\\1", printable(" ".join(text.split())))
