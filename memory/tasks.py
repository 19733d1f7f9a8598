from foundation.jobs.lanes import IMPORTS
from foundation.uploads.services import run_import
from memory.logs import import_logs


@IMPORTS.task("memory.import")
def import_upload(job_id: int) -> None:
    run_import(job_id, import_logs)
