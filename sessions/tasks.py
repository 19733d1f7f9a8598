from distillation.previews import import_with_plan
from distillation.services import carry_out
from foundation.jobs.lanes import IMPORTS, UNATTENDED_CALLS
from foundation.uploads.services import run_import


@IMPORTS.task("sessions.import")
def import_upload(job_id: int) -> None:
    run_import(job_id, import_with_plan)


@UNATTENDED_CALLS.task("sessions.distill")
def distill(job_id: int) -> None:
    carry_out(job_id)
