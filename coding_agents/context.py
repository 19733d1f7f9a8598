"""Answering a hook's event on the server, with the matcher and the kind of copy that a laptop has."""

import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import Field

from alembic_client.answers import Answer, Answering, Place, Told, list_given
from alembic_client.copy import Copy
from alembic_client.cues.moments import Kind, Moment, read_moment
from alembic_client.diary import Report
from alembic_client.projects import KnownFolders, as_folder, check_project, read_name
from coding_agents import sync
from coding_agents.meaning import find_by_meaning
from coding_agents.tools import choose_employee
from employees.models import Employee
from foundation.accounts.actors import Actor
from foundation.core.validation import Filled, Strict, Text
from foundation.db import exclusive
from memory.models import CodingSession
from memory.provenance.uses import take_reports

KEPT_COPIES = 6


class HookEvent(Strict):
    event: Literal["SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUseFailure"]
    session: Annotated[Filled, Field(max_length=200)]
    subagent: Text = Field("", max_length=100)
    source: Text = Field("", description="Why the session started: startup, resume, clear or compact.")
    prompt: Text = Field("", max_length=10_000, description="It is not stored.")
    tool: Text = Field("", description="The tool of a call or a failure, such as Bash, Edit or apply_patch.")
    input: dict[str, Any] = Field({}, description="The tool's input. It is not stored.")
    error: Text = Field("", description="The output of a failed command. It is not stored.")
    project: Text = Field("", max_length=2000)
    folder: Text = Field(
        "", max_length=5000, description="The repository's, which is taken off the input's paths."
    )
    employee: Text = ""
    stops: bool = Field(True, description="With false, a call that goes against a record gets a note.")
    seconds: float | None = Field(
        None, ge=0, description="How long the hook waits. A later answer delivers nothing."
    )
    is_trial: bool = Field(
        False, description="It is answered as for a new session, and nothing counts as delivered."
    )


def answer_event(actor: Actor, event: HookEvent) -> Answer:
    """What to tell the agent and its person, which is usually nothing."""
    started, employee = time.monotonic(), choose_employee(actor, event.employee)
    name = check_project(event.project) if event.project else KnownFolders().guess(event.folder).name
    if (moment := _read_moment(event)) is None:
        return Answer()
    # A trial has no session that could hold another project's records, so one project's are enough.
    with _open_copy(actor, employee, name if event.is_trial and not event.folder else "") as copy:
        place = Place([0, *copy.find_projects(read_name(name), as_folder(event.folder))])
        if event.is_trial:
            return Answering(copy, place, {}, find_by_meaning).answer(moment, stops=event.stops)
        with exclusive(f"coding session {event.session}"):
            sessions = CodingSession.objects.filter(person=actor.name, ident=event.session)
            before = sessions.values_list("told", flat=True).first() or {}
            states: dict[str, Told] = json.loads(json.dumps(before))
            told = states.setdefault(event.subagent, {})
            if moment.kind in (Kind.START, Kind.PROMPT):
                _note_endings(copy, actor, employee, told)
            answering = Answering(copy, place, told, find_by_meaning)
            answer = answering.answer(moment, stops=event.stops, parent=states.get(""))
            if event.seconds is None or time.monotonic() - started <= event.seconds:
                _remember(actor, event.session, answer, before, states)
    return answer


def _read_moment(event: HookEvent) -> Moment | None:
    given = {"hook_event_name": event.event, "tool_name": event.tool, "tool_input": event.input}
    moment = read_moment(given | {"source": event.source, "prompt": event.prompt, "error": event.error})
    if moment is None:
        return None
    top = f"{as_folder(event.folder)}/"
    edits = [
        edit._replace(path=as_folder(edit.path).removeprefix(top).removeprefix("./")) for edit in moment.edits
    ]
    return moment._replace(edits=tuple(edits))


@contextmanager
def _open_copy(actor: Actor, employee: Employee | None, project: str) -> Iterator[Copy]:
    """This person's copy, which is kept in memory and brought up to date."""
    copy, lock = _find_copy(actor.name, employee.slug if employee else "", project)
    with lock:
        cursor = copy.read_meta("cursor")
        copy.apply(sync.collect_changes(actor, employee, cursor, project=project))
        yield copy


@lru_cache(KEPT_COPIES)
def _find_copy(person: str, employee: str, project: str) -> tuple[Copy, threading.Lock]:
    return Copy(), threading.Lock()


def _note_endings(copy: Copy, actor: Actor, employee: Employee | None, told: Told) -> None:
    given = list_given(told)
    if gone := given - copy.list_standing(given):
        copy.write_meta(endings=sync.list_endings(sync.bind(actor, employee), gone))


def _remember(actor: Actor, session: str, answer: Answer, before: object, states: dict[str, Told]) -> None:
    tidy = {name: {key: value for key, value in told.items() if value} for name, told in states.items()}
    if (now := {name: told for name, told in tidy.items() if told}) != before:
        CodingSession.objects.update_or_create(person=actor.name, ident=session, defaults={"told": now})
    reports = [
        Report(id=secrets.token_hex(16), session=session, use=use, key=key, at=time.time())
        for use, key in answer.uses
    ]
    take_reports(actor, reports)
