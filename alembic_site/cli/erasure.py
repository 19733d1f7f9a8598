from alembic_site.cli.output import emit, fail
from alembic_site.erasure.services import purge
from foundation.core.text import counted
from foundation.jobs.models import Job
from foundation.jobs.services import get_job


def finish_erasure(job: Job, as_json: bool) -> None:
    purge(job.pk)
    report = get_job(job.pk).result or fail(get_job(job.pk).error)
    done = f"Erased {counted(report['records'], 'record')}, and scrubbed {counted(report['runs'], 'run')}."
    copies = [f"Its words are still in {copy['agent']}'s record {copy['id']}." for copy in report["copies"]]
    emit(as_json, report, "\n".join([done, *copies]))
