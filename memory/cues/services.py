"""What people and models do to a record's cues and its pin."""

from collections.abc import Mapping

from django.db.models import Exists, OuterRef, Q

from alembic_client.copy import Cues
from alembic_client.errors import Conflict, Invalid
from alembic_client.text import quoted
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import any_of
from memory.access import memory_lock
from memory.core.cues import find_stopping, join_cues, parse_cues, subtract_cues
from memory.core.records import KNOWLEDGE, Status
from memory.cues import sets
from memory.cues.models import CueSet
from memory.cues.trials import CueTrial, StoredCommands
from memory.models import Record, RecordQuerySet
from memory.queries import get_record, list_current
from memory.spaces.shares import require_not_handed_over


def set_cues(*, actor: Actor, space: str, ident: str, when: object, version: int | None = None) -> Record:
    """Put a person's cues in the place of all of a record's, held ones included."""
    actor.require(Role.MEMBER, "change cues")
    cues = parse_cues(when)
    with memory_lock():
        record = _get_changeable(space, ident, actor, version)
        sets.revise(record, actor.name, when=cues, held={}, is_vouched=True)
    return record


def settle_held(*, actor: Actor, space: str, ident: str, is_on: bool, version: int | None = None) -> Record:
    """Turn on all of a record's cues that wait for a person, or discard the held ones."""
    actor.require(Role.MEMBER, "change cues")
    with memory_lock():
        record = _get_changeable(space, ident, actor, version)
        _require_reviewed(record)
        current = sets.find_current(record) or CueSet()
        if is_on:
            cues = join_cues(current.when, current.held)
            sets.revise(record, actor.name, when=cues, held={}, is_vouched=True)
        else:
            sets.revise(record, actor.name, held={})
    return record


def set_pin(*, actor: Actor, space: str, ident: str, is_pinned: bool) -> Record:
    actor.require(Role.MEMBER, "pin records")
    with memory_lock():
        record = _get_changeable(space, ident, actor)
        if is_pinned:
            _require_reviewed(record)
        sets.revise(record, actor.name, is_pinned=is_pinned)
    return record


def count_versions(record: Record) -> int:
    """Return how often a record's cues or pin have been set. A page sends it back, to show what its reader saw."""
    return CueSet.objects.filter(record=record).count()


def describe_reach(record: Record) -> str:
    """Name a record's project and the version of its cues. A page that passes them on sends this back."""
    return f"{count_versions(record)}:{record.project}"


def require_as_shown(record: Record, shown: str | None) -> None:
    if shown not in (None, describe_reach(record)):
        raise Conflict("Its cues or its project have changed since you opened this. Look, and choose again.")


def _get_changeable(space: str, ident: str, actor: Actor, version: int | None = None) -> Record:
    record = get_record(space, ident, actor)
    if record.store not in KNOWLEDGE:
        raise Invalid("Only a fact, a decision or a procedure has cues or a pin.")
    require_not_handed_over(record, actor)
    if record.is_withdrawn:
        raise Conflict(f"Record {quoted(ident)} is {record.status}, so no agent is given it.")
    if version not in (None, count_versions(record)):
        raise Conflict("Its cues have changed since you opened this. Look at them, and choose again.")
    return record


def _require_reviewed(record: Record) -> None:
    if record.status == Status.PENDING:
        raise Conflict(f"Record {quoted(record.ident)} awaits review. Approve it first.")


def try_cues(record: Record, actor: Actor, when: object = None) -> list[CueTrial]:
    """Try a record's command cues, held ones included, or else these, on its project's stored commands."""
    if when is None:
        current = sets.find_current(record) or CueSet()
        return StoredCommands(actor, record.project).try_cues(join_cues(current.when, current.held))
    return StoredCommands(actor, record.project).try_cues(parse_cues(when))


class Holder:
    """The check of one reviewer's approvals. It reads each project's commands once, however many there are."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self._commands: dict[str, StoredCommands] = {}

    def hold_frequent(self, record: Record) -> None:
        """Hold those of a record's cues that would fire often, inside `memory_lock`."""
        current = sets.find_current(record) or CueSet()
        commands = self._commands.setdefault(record.project, StoredCommands(self.actor, record.project))
        frequent = {"commands": [one["cue"] for one in commands.try_cues(current.when) if one["often"]]}
        when, held = subtract_cues(current.when, frequent), join_cues(current.held, frequent)
        sets.revise(record, self.actor.name, when=when, held=held)


def describe_held(record: Record) -> str:
    """Tell a reviewer which cues their approval did not turn on, or return "" if there are none."""
    current = sets.find_current(record)
    if not (current and (commands := current.held.get("commands"))):
        return ""
    return f"Not turned on, because it would often stop a command: {', '.join(map(quoted, commands))}."


def list_held(actor: Actor, space: str = "") -> RecordQuerySet:
    """List the records that stand and have cues that wait for a person."""
    held = CueSet.objects.filter(is_current=True).exclude(held={})
    return list_current(actor, space=space).filter(pk__in=any_of(held.values_list("record", flat=True)))


def list_waiting(actor: Actor, space: str = "", project: str = "") -> RecordQuerySet:
    """List the records that stand, have never had cues, and that no model has been asked about."""
    settled = CueSet.objects.filter(Q(is_by_model=True) | ~Q(when={}) | ~Q(held={}), record=OuterRef("pk"))
    return list_current(actor, space=space, project=project).filter(~Exists(settled))


def count_waiting(actor: Actor, project: str) -> int:
    """Count the records that wait for cues in a project, with those that are true everywhere."""
    return list_waiting(actor, project=project).count()


def add_from_model(*, actor: Actor, space: str, cues: Mapping[int, Cues]) -> int:
    """Give a model's cues to those of these records that still wait, by key. Return how many got some.

    Nobody has reviewed them, so those that stop a call are held.
    """
    actor.require(Role.MEMBER, "distil")
    with memory_lock():
        records = list(list_waiting(actor, space).filter(pk__in=list(cues)))
        for record in records:
            held = find_stopping(cues[record.pk])
            when = subtract_cues(cues[record.pk], held)
            sets.revise(
                record, actor.name, is_by_model=True, when=when, held=held, is_vouched=not cues[record.pk]
            )
    return sum(bool(cues[record.pk]) for record in records)
