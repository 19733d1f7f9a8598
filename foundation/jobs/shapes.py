from typing import Any

from typing_extensions import TypedDict

from alembic_client.times import format_optional_time, format_time
from foundation.jobs.kinds import Results
from foundation.jobs.models import Job
from foundation.jobs.results import read_result


class JobOut(TypedDict):
    id: int
    url: str
    kind: str
    title: str
    state: str
    author: str
    done: int
    total: int
    note: str
    output: str
    result: dict[str, Any] | None
    error: str | None
    created_at: str
    ended_at: str | None
    retry_at: str | None


class Dismissed(TypedDict):
    dismissed: int


def job_out(job: Job, results: Results | None = None) -> JobOut:
    """Describe a job. For a list of them, give the `results` that `read_results` found at once."""
    result = read_result(job) if results is None else results.get(job.pk)
    return {
        "id": job.pk,
        "url": f"/api/v1/jobs/{job.pk}",
        "kind": job.kind,
        "title": job.title,
        "state": job.state,
        "author": job.actor.name,
        "done": job.done,
        "total": job.total,
        "note": job.note,
        "output": job.output,
        "result": None if result is None else dict(result),
        "error": job.error or None,
        "created_at": format_time(job.created_at),
        "ended_at": format_optional_time(job.ended_at),
        "retry_at": format_optional_time(job.not_before if job.is_put_off else None),
    }
