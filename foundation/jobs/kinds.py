"""What a kind of job is. The table of them all is named by the setting `JOB_KINDS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.db.models import QuerySet
from django.utils.module_loading import import_string
from pydantic import BaseModel

from foundation.accounts.actors import Actor
from foundation.jobs.lanes import Lane
from foundation.jobs.lease import Lease

Results = Mapping[int, Mapping[str, Any]]
"""Jobs' results, by their jobs' keys."""


class Payload(BaseModel, defer_build=True):
    """A job's `params`. An earlier release may have queued the job, so a new field needs a default."""


P = TypeVar("P", bound=Payload)


@dataclass(frozen=True)
class JobKind(Generic[P]):
    name: str
    """The kind's name, which is also that of its Celery task."""
    payload: type[P]
    work: Callable[[Lease, P], Mapping[str, object]]
    lane: Lane | None = None
    after: Callable[[int], None] | None = None
    """Gets the job's key after each attempt, however that ended."""
    fill_results: Callable[[Results], Results] | None = None
    """A stored result points at text and holds none. This gives those that point at some with it filled in."""
    hidden_from: Callable[[Actor], "QuerySet[Any, Any]"] | None = None
    """Rows that this person may not read, each with its `job`. They hide a job of any kind."""
    is_for_admins: bool = False
    """Nobody else sees jobs of this kind."""


@cache
def load_kinds() -> dict[str, JobKind[Any]]:
    return {kind.name: kind for kind in import_string(settings.JOB_KINDS)}
