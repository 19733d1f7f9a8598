"""A job's result with its text filled in. The stored one only says where that text is."""

from collections.abc import Iterable, Mapping
from typing import Any

from more_itertools import map_reduce

from foundation.jobs.kinds import Results, load_kinds
from foundation.jobs.models import Job


def read_result(job: Job) -> Mapping[str, Any] | None:
    return read_results([job]).get(job.pk)


def read_results(jobs: Iterable[Job]) -> Results:
    """Return the results of the jobs that have one, with a few queries for each kind of job."""
    results: dict[int, Mapping[str, Any]] = {}
    for name, same in map_reduce(jobs, lambda job: job.kind).items():
        results |= {job.pk: job.result for job in same if job.result is not None}
        stored = {job.pk: job.result for job in same if job.result}
        kind = load_kinds().get(name) if stored else None
        if kind and kind.fill_results:
            results |= kind.fill_results(stored)
    return results
