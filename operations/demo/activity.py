"""The examples of things that happen: runs, a chat, their cost, a stop, and code that has moved."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from alembic_client.answers import Use
from conversations import services as chats
from conversations.models import Turn
from employees import runs
from employees.dryrun import dry_run
from employees.models import Employee, Run
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.db import save_changes
from foundation.gateway.ledger import month_start
from foundation.gateway.messages import Stop, TextBlock
from foundation.gateway.models import EXAMPLE_PURPOSE, Call, CallState
from foundation.gateway.stored import dump_blocks
from foundation.jobs.models import Job, JobState
from foundation.jobs.services import list_jobs
from memory.anchors.results import ResultsIn, take_results
from memory.cues.services import count_versions, set_cues
from memory.models import CodingSession, Record, UseCount
from memory.provenance.uses import count_by_use, take_reports
from memory.recall import EXAMPLE_PROJECT

MARK = "*A made-up example. No model was asked, and nothing was paid.*"
_COMMIT = "0" * 40


def _list_examples() -> QuerySet[Job]:
    return list_jobs(COMMAND_LINE).filter(pk__in=Call.examples.values("job"))


@transaction.atomic
def add_turns(actor: Actor, turns: list[dict[str, Any]]) -> None:
    """Add the runs and chats of the example employees that nobody has changed, unless they are there."""
    for turn in [] if _list_examples().exists() else turns:
        unchanged = Employee.objects.filter(is_example=True, version=1, is_archived=False)
        if employee := unchanged.filter(slug=turn["employee"]).first():
            is_chat = turn["as"] == "chat"
            job = _add_paid_job(chats.KIND if is_chat else runs.KIND, turn)
            (_add_chat if is_chat else _add_run)(
                actor, employee, job, turn["asked"], f"{MARK}\n\n{turn['reply']}"
            )


def _add_paid_job(kind: str, turn: dict[str, Any]) -> Job:
    at, cost = max(timezone.now() - timedelta(days=turn["days_ago"]), month_start()), Decimal(turn["usd"])
    job = Job.objects.create(
        kind=kind,
        title=f"Example {turn['as']} of {turn['employee']}",
        params={"is_example": True},
        state=JobState.DONE,
        created_at=at,
        ended_at=at,
    )
    Call.examples.create(
        job=job,
        step="example",
        purpose=EXAMPLE_PURPOSE,
        employee=turn["employee"],
        model="No model was asked",
        state=CallState.SETTLED,
        reserved_usd=cost,
        charged_usd=cost,
        created_at=at,
    )
    return job


def _add_run(actor: Actor, employee: Employee, job: Job, goal: str, reply: str) -> None:
    run = runs.create_run(dry_run(employee, goal, actor, EXAMPLE_PROJECT), job)
    save_changes(run, reply=reply, stop_reason=Stop.FINISHED, writes_back=False)


def _add_chat(actor: Actor, employee: Employee, job: Job, text: str, reply: str) -> None:
    conversation = chats.new_conversation(employee, EXAMPLE_PROJECT)
    chats.add_turn(chats.preview(conversation, text, actor), job, None)
    save_changes(conversation, title=f"Example: {text}")
    turn = conversation.turns.get()
    save_changes(turn, stop_reason=Stop.FINISHED)
    for number, (role, words) in enumerate([("user", text), ("assistant", reply)], 1):
        conversation.messages.create(
            turn=turn, number=number, role=role, blocks=dump_blocks([TextBlock(words)])
        )


def add_stop(actor: Actor, record: Record, when: dict[str, Any]) -> None:
    """Give a record its cues, and report that they stopped a call, as a laptop would."""
    if record.is_withdrawn or count_versions(record) or count_by_use([record.pk]):
        return
    set_cues(actor=actor, space=record.space, ident=record.ident, when=when)
    now = timezone.now().timestamp()
    take_reports(
        actor, [{"id": "example", "session": "example", "use": Use.STOP, "key": record.pk, "at": now}]
    )


def add_moved_code(actor: Actor, record: Record, path: str) -> None:
    """Report that the file that a record rests on is gone, as `alembic verify` would."""
    if record.grounding_events.exists():
        return
    result = {
        "key": record.pk,
        "revision": 0,
        "seen": "",
        "cause": "",
        "base": _COMMIT,
        "is_settled": True,
        "state": "gone",
        "reason": f"{path} was deleted, in this made-up example.",
        "anchors": [{"kind": "path", "value": path}],
        "files": [],
    }
    found = {"commit": _COMMIT, "commit_at": timezone.now().timestamp(), "results": [result]}
    take_results(actor, ResultsIn.model_validate(found, strict=False))


def remove_activity(actor: Actor, records: list[Record]) -> None:
    """Delete the made-up turns, calls and stop. A chat that someone went on with is theirs, and stays."""
    jobs = list(_list_examples().values_list("pk", flat=True))
    Call.examples.all().delete()
    Run.objects.visible_to(COMMAND_LINE).filter(job__in=jobs).delete()
    real = Turn.objects.visible_to(COMMAND_LINE).exclude(job__in=jobs)
    conversations = chats.list_conversations(actor=COMMAND_LINE)
    for conversation in conversations.filter(turns__job__in=jobs).exclude(turns__in=real):
        for rows in (conversation.messages, conversation.segments, conversation.turns):
            rows.all().delete()
        conversation.delete()
    list_jobs(COMMAND_LINE).filter(pk__in=jobs, chat_turn=None).delete()
    CodingSession.objects.filter(person=actor.name).delete()
    UseCount.objects.filter(record__in=records).delete()
