"""Every kind of job. Their names and payloads are fixed, since jobs may be waiting in a database."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from conversations import turns
from distillation import services as distillation
from distillation.previews import ImportPlan
from employees import runs
from employees.schedules import services as schedules
from employees.transfer import import_employees
from foundation.jobs.kinds import JobKind, Payload
from foundation.jobs.lanes import IMPORTS, UNATTENDED_CALLS
from foundation.jobs.running import Lease
from foundation.uploads.services import UploadImport, delete_spent_uploads, import_upload
from memory.erasure.tombstones import Purge
from memory.logs import import_logs
from operations.erasure import services as erasure
from sessions import uploads
from skills.transfer import import_skills


def import_sessions(lease: Lease, upload: uploads.SessionImport) -> Mapping[str, object]:
    """The import, and beside a preview the price of distilling it."""
    plan = (
        None if upload.write else ImportPlan.of(lease.job.actor, upload.options.agent, upload.options.model)
    )
    return {
        **uploads.import_upload(lease, upload, plan.add if plan else None),
        "distillation": plan and plan.out(),
    }


_upload = partial(JobKind, lane=IMPORTS, after=lambda job_id: delete_spent_uploads())

KINDS: list[JobKind[Any]] = [
    _upload("sessions.import", uploads.SessionImport, import_sessions, fill_results=uploads.fill_titles),
    _upload("memory.import", UploadImport, partial(import_upload, import_logs)),
    _upload("skills.import", UploadImport, partial(import_upload, import_skills)),
    _upload("employees.import", UploadImport, partial(import_upload, import_employees)),
    JobKind("sessions.distill", distillation.Distillation, distillation.perform, UNATTENDED_CALLS),
    JobKind("employees.turn", Payload, runs.perform, fill_results=runs.fill_results),
    JobKind(
        "employees.scheduled",
        schedules.ScheduledTurn,
        schedules.perform,
        UNATTENDED_CALLS,
        after=schedules.note_ending,
        fill_results=runs.fill_results,
    ),
    JobKind(
        "conversations.turn", Payload, turns.perform, after=turns.wake_next, fill_results=turns.fill_results
    ),
    JobKind("erasure.purge", Purge, erasure.perform),
]
