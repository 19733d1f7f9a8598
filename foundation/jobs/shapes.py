from typing import Any

from typing_extensions import TypedDict

from alembic_client.times import format_optional_time, format_time
from foundation.jobs.models import Job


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


def job_out(job: Job) -> JobOut:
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
        "result": job.result,
        "error": job.error or None,
        "created_at": format_time(job.created_at),
        "ended_at": format_optional_time(job.ended_at),
        "retry_at": format_optional_time(job.not_before if job.is_put_off else None),
    }
