from foundation.jobs.lanes import IMPORTS
from foundation.uploads.services import run_import
from skills.transfer import import_skills


@IMPORTS.task("skills.import")
def import_upload(job_id: int) -> None:
    run_import(job_id, import_skills)
