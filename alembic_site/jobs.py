"""Every kind of job. Their names and payloads are fixed, since jobs may be waiting in a database."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from conversations import scheduled, turns
from conversations.models import Turn
from distillation import orders
from distillation import services as distillation
from distillation.cues import services as cues
from distillation.previews import ImportPlan
from employees import runs
from employees.models import Run
from employees.schedules import services as schedules
from employees.transfer import import_employees
from employees.webhooks import delivering
from foundation.jobs.kinds import JobKind, Payload
from foundation.jobs.lanes import IMPORTS, UNATTENDED_CALLS
from foundation.jobs.lease import Lease
from foundation.uploads.services import UploadImport, delete_spent_uploads, import_upload
from memory.access import confine, list_confined
from memory.erasure.tombstones import Purge
from memory.logs import import_logs
from operations.digest import write_digest
from operations.doctor import trial
from operations.erasure import files as erased_files
from operations.erasure import services as erasure
from operations.secrets import scanning
from sessions import uploads
from skills.transfer import import_skills


def import_sessions(lease: Lease, upload: uploads.SessionImport) -> Mapping[str, object]:
    """Import an upload's sessions, and give a preview the price of distilling them."""
    plan = (
        None if upload.write else ImportPlan.of(lease.job.actor, upload.options.agent, upload.options.model)
    )
    report = uploads.import_upload(lease, upload, plan.add if plan else None)
    return {**report, **uploads.name_previewed(upload, report), "distillation": plan and plan.out()}


def import_memory(lease: Lease, upload: UploadImport) -> Mapping[str, object]:
    return import_upload(
        partial(import_logs, on_space=lambda name: confine(lease.job, [name])), lease, upload
    )


_upload = partial(JobKind, lane=IMPORTS, after=lambda job_id: delete_spent_uploads())
_run = partial(
    JobKind,
    fill_results=runs.fill_results,
    hidden_from=Run.objects.hidden_from,
)

KINDS: list[JobKind[Any]] = [
    _upload(
        "sessions.import",
        uploads.SessionImport,
        import_sessions,
        fill_results=uploads.fill_titles,
        hidden_from=uploads.list_hidden,
    ),
    _upload("memory.import", UploadImport, import_memory, hidden_from=list_confined),
    _upload("skills.import", UploadImport, partial(import_upload, import_skills)),
    _upload("employees.import", UploadImport, partial(import_upload, import_employees)),
    JobKind(
        "sessions.distill",
        distillation.Distillation,
        distillation.perform,
        UNATTENDED_CALLS,
        orders.note_ending,
        hidden_from=list_confined,
    ),
    JobKind(
        cues.KIND,
        cues.CueWriting,
        cues.perform,
        UNATTENDED_CALLS,
        orders.note_ending,
        hidden_from=list_confined,
    ),
    _run("employees.turn", Payload, runs.perform),
    _run(
        "employees.scheduled",
        schedules.ScheduledTurn,
        scheduled.perform,
        UNATTENDED_CALLS,
        scheduled.note_ending,
        fill_results=scheduled.fill_results,
    ),
    JobKind(
        "conversations.turn",
        Payload,
        turns.perform,
        after=turns.wake_next,
        fill_results=turns.fill_results,
        hidden_from=Turn.objects.hidden_from,
    ),
    JobKind(
        "webhooks.delivery",
        Payload,
        partial(delivering.perform, write_digest),
        UNATTENDED_CALLS,
        is_for_admins=True,
    ),
    JobKind("doctor.trial", trial.Trial, trial.perform),
    JobKind(
        "erasure.purge",
        Purge,
        erasure.perform,
        fill_results=erased_files.fill_results,
        hidden_from=list_confined,
    ),
    JobKind("erasure.rewrite", Payload, erased_files.perform, is_for_admins=True),
    JobKind(
        "secrets.scan",
        scanning.Scan,
        scanning.perform,
        IMPORTS,
        hidden_from=list_confined,
        is_for_admins=True,
    ),
]
