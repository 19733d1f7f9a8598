from typing_extensions import TypedDict

from foundation.jobs.models import Job
from operations.demo.removing import Examples


class RemovalOut(TypedDict):
    records: int
    sessions: int
    employees: list[str]
    skills: list[str]
    job: int | None
    """The one that finishes erasing the records."""


def removal_out(examples: Examples, job: Job | None) -> RemovalOut:
    return {
        "records": len(examples.records),
        "sessions": len(examples.sessions),
        "employees": [one.slug for one in examples.employees],
        "skills": [one.name for one in examples.skills],
        "job": job.pk if job else None,
    }
