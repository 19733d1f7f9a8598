"""The server's side of a laptop's copy: the records that have changed, and what became of those that went."""

import hashlib
from collections.abc import Collection
from dataclasses import replace
from typing import Annotated

from django.conf import settings
from django.utils import timezone
from pydantic import Field, OnErrorOmit

from alembic_client.anchors.shapes import GROUNDLESS
from alembic_client.answers import Use
from alembic_client.copy import Changes, Ending, Entry, KnownProject, digest_name
from alembic_client.diary import MAX_GIVEN, MAX_REPORTS, Report
from alembic_client.projects import Certainty
from alembic_client.text import shorten
from coding_agents.tools import choose_employee
from distillation.waiting import count_waiting
from employees.dryrun import binding_of
from employees.models import Employee
from foundation.accounts.actors import ANYONE, Actor
from foundation.core.validation import Filled, Strict, Text
from foundation.db import any_of
from memory.access import closed_spaces
from memory.core.records import KNOWLEDGE, Origin, Status, Store
from memory.core.rendering import as_data, list_labels, render_text
from memory.cues.models import CueSet
from memory.models import Record
from memory.projects.models import ProjectName, project_key
from memory.projects.placements import list_roots
from memory.projects.services import list_projects
from memory.prompts import as_memory, open_binding
from memory.provenance import changes, uses
from memory.queries import list_records
from memory.recall import Binding, vouched_records
from memory.reports.services import weigh_reports
from memory.spaces.notes import list_events

LINE_CHARACTERS, MATCHED_CHARACTERS = 600, 2000
_ENDS: dict[str, str] = {Status.PENDING: "sent back to review", Status.SUPERSEDED: "replaced"}
Key = Annotated[int, Field(ge=0, le=2**62)]


class ReportIn(Strict):
    id: Annotated[Filled, Field(max_length=32)]
    session: Annotated[Filled, Field(max_length=200)]
    use: Use
    key: Key
    at: float = Field(ge=0, allow_inf_nan=False, description="In seconds since 1970.")


class SyncIn(Strict):
    cursor: Text = Field("", max_length=100, description="That of the last answer.")
    employee: Text = ""
    given: list[Key] = Field(
        [], max_length=MAX_GIVEN, description="The records that open sessions were given."
    )
    reports: list[OnErrorOmit[ReportIn]] = Field(
        [],
        max_length=MAX_REPORTS,
        description="One that is not valid is left out, so that it blocks no sync.",
    )
    at_most: int | None = Field(
        None, ge=0, description="With more records than this, only withdrawals are sent."
    )
    waiting: bool = Field(False, description="Also count your own claims and sessions that wait.")


def sync(actor: Actor, asked: SyncIn) -> Changes:
    """Take a laptop's reports, and return what its copy lacks."""
    employee = choose_employee(actor, asked.employee)
    uses.take_reports(actor, [Report(**dict(one)) for one in asked.reports])  # type: ignore[typeddict-item]
    answer = collect_changes(actor, employee, asked.cursor, asked.given, asked.at_most)
    if asked.waiting:
        answer["waiting"] = count_waiting(actor)
    return answer


def collect_changes(
    actor: Actor,
    employee: Employee | None,
    cursor: str,
    given: Collection[int] = (),
    at_most: int | None = None,
    project: str = "",
) -> Changes:
    """What has changed since a cursor, among the records that an agent may be given, in one project or in all."""
    access = _digest_access(actor, employee)
    latest = (
        f"{changes.find_latest()}.{access}"  # Before the records are read, so that no change falls between.
    )
    if cursor == latest:
        return {"cursor": cursor}
    mark, _, former_access = cursor.partition(".")
    changed = changes.list_since(mark) if former_access == access else None
    binding = bind(actor, employee, project)
    records = vouched_records(binding)
    if changed is not None:
        records = records.filter(pk__in=any_of(changed))
    keys = set(records.values_list("pk", flat=True))
    answer: Changes = {
        "cursor": latest,
        "endings": list_endings(binding, given),
        "projects": _list_projects(_reader_of(actor, employee)),
        "address": settings.PUBLIC_URL or "http://127.0.0.1:8000",
    }
    if changed is None:
        answer["standing"] = sorted(keys)
    else:
        answer["dropped"] = sorted(changed - keys)
    if at_most is not None and len(keys) > at_most:
        answer["cursor"], answer["is_partial"] = cursor, True
    else:
        public = set(records.visible_to(ANYONE).values_list("pk", flat=True))
        answer["records"] = _describe_records(list(records.annotate(its_project=project_key())), public)
    return answer


def bind(actor: Actor, employee: Employee | None, project: str = "") -> Binding:
    """Bind the facts, decisions and procedures that this person's agent may be given."""
    binding = binding_of(employee.definition, actor, project) if employee else open_binding(actor, project)
    stores = tuple(store for store in KNOWLEDGE if store in binding.stores)
    return replace(binding, stores=stores, include_pending=False, with_examples=True)


def _reader_of(actor: Actor, employee: Employee | None) -> Actor:
    """On the data folder, an agent with no employee reads only the open spaces."""
    return ANYONE if actor.is_command_line and employee is None else actor


def _digest_access(actor: Actor, employee: Employee | None) -> str:
    """A digest of all that decides which records an agent gets. It has the day, since their worth drifts."""
    bound = employee.definition.memory.model_dump_json() if employee else ""
    facts = [
        actor.name,
        str(timezone.now().date()),
        bound,
        *sorted(closed_spaces(_reader_of(actor, employee))),
    ]
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()[:16]


def _list_projects(actor: Actor) -> list[KnownProject]:
    projects = {
        one.pk: KnownProject(
            key=one.pk, name=one.name, names=[], folders=[], roots=[], first_commit=one.first_commit
        )
        for one in list_projects(actor)
    }
    for name in ProjectName.objects.filter(project__in=any_of(projects)):
        projects[name.project_id]["names"].append(digest_name(name.key) if name.is_private else name.key)
    for key, root, certainty in list_roots(actor):
        if key in projects:
            projects[key]["folders" if certainty == Certainty.GUESSED else "roots"].append(root)
    return list(projects.values())


def _describe_records(records: list[Record], public: Collection[int]) -> list[Entry]:
    keys = [record.pk for record in records]
    counts, reported = uses.count_by_use(keys), weigh_reports(keys)
    unvouched = CueSet.objects.filter(record__in=any_of(keys), is_current=True, is_vouched=False)
    unread = set(unvouched.values_list("record", flat=True))
    return [
        _describe(one, uses.weigh(counts[one.pk]) + reported[one.pk], one.pk not in unread, one.pk in public)
        for one in records
    ]


def _describe(record: Record, worth: int, has_vouched_cues: bool, is_open: bool) -> Entry:
    data, when = record.data, record.when or {}
    details = [data.get("concept", ""), data.get("rationale", ""), *data.get("steps", ())]
    is_groundless = record.code_state in GROUNDLESS
    is_sure = has_vouched_cues and not is_groundless
    return Entry(
        key=record.pk,
        id=record.ident,
        agent=record.space,
        store=record.store,
        project=vars(record)["its_project"],
        at=record.at.isoformat(),
        text=record.text[:MATCHED_CHARACTERS],
        details=[one[:MATCHED_CHARACTERS] for one in details[:20] if one],
        alternatives=[one[:MATCHED_CHARACTERS] for one in data.get("alternatives", [])[:20]],
        line=render_line(record),
        when=when,
        is_pinned=record.is_pinned,
        worth=worth,
        stops_plans=record.store == Store.DECISION and is_sure and "asks" in when,
        is_groundless=is_groundless,
        is_open=is_open,
        written=[one["quote"] for one in record.quotes]
        if "document" in data and "reworded" not in data and "supersedes" not in data
        else [],
    )


def render_line(record: Record) -> str:
    """A record as an agent is given it: its labels, with who stands behind it, and then its words as data."""
    memory = replace(as_memory(record), project="")
    labels = list_labels(memory)
    if record.origin == Origin.WRITTEN:
        labels[labels.index(Origin.WRITTEN)] = f"written by {as_data(record.author)[1:-1]}"
    return f"- [{' | '.join(labels)}] {render_text(memory, [], LINE_CHARACTERS)} id: {as_data(record.ident)}"


def list_endings(binding: Binding, given: Collection[int]) -> list[Ending]:
    """What became of those of the given records that no longer stand, as far as this person may know."""
    if not given:
        return []
    usable, closed = vouched_records(binding), closed_spaces(binding.actor)
    gone = set(given) - set(usable.filter(pk__in=any_of(given)).values_list("pk", flat=True))
    endings = []
    for record in list_records(actor=binding.actor).filter(pk__in=any_of(gone)):
        heir = record.find_heir()
        if heir.space in closed:
            continue
        if usable.filter(pk=heir.pk).exists():
            endings.append(Ending(key=record.pk, line="", successor=heir.pk))
            continue
        found = heir.find_successor()
        successor = usable.filter(pk=found.pk).first() if found else None
        line = _describe_end(record.ident, heir, successor, closed)
        endings.append(Ending(key=record.pk, line=line, successor=successor.pk if successor else None))
    return endings


def _describe_end(ident: str, record: Record, successor: Record | None, closed: Collection[str]) -> str:
    line = f"- [{record.store} | {record.at:%Y-%m-%d} | withdrawn] id: {as_data(ident)}"
    if record.is_erased:
        return f"{line} was erased. It should be neither used nor repeated."
    line += f" {as_data(shorten(record.text, 200))}"
    if record.status in (Status.ACTIVE, Status.APPROVED):
        return f"{line} is no longer among the records that this agent is given."
    events = list_events(record, closed)
    if not events:
        return f"{line} awaits review."
    last = events[-1]
    line += (
        f" was {_ENDS.get(last.status, last.status)} by {as_data(last.author)[1:-1]} on {last.at:%Y-%m-%d}."
    )
    if last.reason:
        line += f" Reason: {as_data(shorten(last.reason, 300))}."
    if successor:
        line += f" The record {as_data(successor.ident)} holds now."
    return line
