from django.db import connection
from django.http import HttpRequest
from ninja import Router, Status
from typing_extensions import TypedDict

from foundation.jobs.services import is_worker_alive
from memory.search.embedding import IndexOut, describe_index
from memory.search.repair import is_index_behind
from operations.doctor.checks import broker_answers

router = Router(tags=["operations"])


class ReadinessOut(TypedDict):
    database: bool
    broker: bool
    worker: bool
    index: bool


@router.get("/index", response=IndexOut)
def show_index(request: HttpRequest) -> IndexOut:
    """How far embedding has got. A server or a worker does it by itself."""
    return describe_index()


@router.get("/ready", response={200: ReadinessOut, 503: ReadinessOut})
def show_readiness(request: HttpRequest) -> Status[ReadinessOut]:
    """Report whether the server is ready.

    The status is 503 unless all are well. With the database down the token can't be checked, and that is a 503 too.
    """
    parts: ReadinessOut = {
        "database": connection.is_usable(),
        "broker": broker_answers(),
        "worker": is_worker_alive(),
        "index": not is_index_behind(),
    }
    return Status(200 if all(parts.values()) else 503, parts)
