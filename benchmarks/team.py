"""The daily pages on a large team's store and a small one: python -m benchmarks.team [--server] [--keep FOLDER]"""

import argparse
import json
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import MODEL, measure, report, scratch, start_django
from benchmarks.scale import fill_vectors, say
from benchmarks.services import Services


class Size(NamedTuple):
    approved: int
    """In the main project. Each other project has two more."""
    pending: int
    projects: int
    spaces: int


SIZES = {"small": Size(200, 30, 10, 4), "large": Size(10_000, 400, 500, 200)}
MAIN = "example.com/acme/p0"
TURNS, CLAIMS = 6, 5
"""In a session of the main project."""


def fill(size: Size) -> None:
    """Half the main project's sessions are in one space. A tenth of the spaces are private to others."""
    from django.db import transaction

    from memory import storage
    from memory.core.records import Draft, Origin, Status, Store
    from memory.models import CurrentStatus, Event, Record, Session
    from memory.spaces.models import Space

    rng, start = random.Random(1), datetime(2024, 1, 1, tzinfo=UTC)
    projects = [*range(1, size.projects)] + [0] * ((size.approved + size.pending) // CLAIMS)
    turns, claims = [], []
    for number, project in enumerate(projects):
        space = "team" if not project and number % 2 else f"space{number // 2 % (size.spaces - 1)}"
        for place in range(TURNS):
            ident, at = f"s{number}-{place}", start + timedelta(hours=number, seconds=place)
            text, data = say(rng, rng.randint(5, 35)), {"role": ("user", "assistant")[place % 2]}
            kind, name = (Store.TRANSCRIPT, Origin.IMPORTED), f"example.com/acme/p{project}"
            said = (at, text, "ada", data, None, f"s{number}", ident)
            turns.append(Draft(space, ident, *kind, *said, project=None if place else name))
            if place < (2 if project else CLAIMS):
                kind = (Store.SEMANTIC if place % 3 else Store.DECISION, Origin.DISTILLED)
                data = {"quote": text, "source": ident, "associations": ["distilled:model"]}
                claims.append(
                    Draft(space, f"f{ident}", *kind, at, say(rng, 14), "ada", data, 0.4, f"s{number}")
                )
    with transaction.atomic():
        storage.insert(turns)
        approved = storage.insert(claims)[: -size.pending]
        Event.objects.bulk_create(
            Event(record_id=key, number=0, status=Status.APPROVED, author="ada") for key in approved
        )
        CurrentStatus.objects.filter(record__lte=approved[-1]).update(status=Status.APPROVED)
        for number in range(size.projects):
            folder = f"/home/ada/p{number}"
            Session.objects.filter(project__name=f"example.com/acme/p{number}").update(
                folder=folder, root=folder
            )
        Space.objects.bulk_create(
            Space(name=f"space{number}", is_private=number % 10 == 1) for number in range(size.spaces - 1)
        )
    assert Record.objects.in_status(Status.PENDING).count() == size.pending


def list_requests() -> dict[str, Callable[[], object]]:
    from django.contrib.auth import get_user_model
    from django.test import Client

    from coding_agents import context, sync
    from foundation.accounts.actors import Actor
    from memory.core.records import Status
    from memory.models import Record
    from memory.projects.models import Project
    from memory.review import queue, repeats

    user = get_user_model().objects.get_or_create(name="ada", role="member")[0]
    client, actor, rng = Client(headers={"host": "127.0.0.1"}), Actor.of(user), random.Random(2)
    client.force_login(user)

    def get(page: str, **query: str) -> None:
        assert client.get(page, query).status_code == 200, page

    def get_after_a_verdict(page: str) -> None:
        repeats._group.cache_clear()
        queue._find_conflicts.cache_clear()
        get(page)

    def first_brief() -> None:
        context._find_copy.cache_clear()
        event = context.HookEvent(event="SessionStart", session="s", project=MAIN, is_trial=True)
        context.answer_event(actor, event)

    record = Record.objects.in_status(Status.APPROVED).filter(space="team").latest("id")
    project = Project.objects.get(name=MAIN).get_absolute_url()
    return {
        "Home": partial(get, "/"),
        "Home, after a verdict": partial(get_after_a_verdict, "/"),
        "Review, a card": partial(get_after_a_verdict, "/review/"),
        "Review, the list": partial(get, "/review/list/"),
        "Projects": partial(get, "/projects/"),
        "A project": partial(get, project),
        "A project, after a verdict": partial(get_after_a_verdict, project),
        "Sessions": partial(get, "/sessions/"),
        "Memory": partial(get, "/memory/"),
        "A record": partial(get, record.get_absolute_url()),
        "Spaces": partial(get, "/spaces/"),
        "Search, 6 words": partial(get, "/memory/", q=say(rng, 6)),
        "Search, 150 words": partial(get, "/memory/", q=say(rng, 150)),
        "A process's first brief": first_brief,
        "Sync, the whole copy": partial(sync.collect_changes, actor, None, ""),
    }


def time_request(request: Callable[[], object], rounds: int = 3) -> dict[str, float]:
    """Its queries, and the median of its CPU time, with that of PostgreSQL's process."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    def clock() -> float:
        if connection.vendor != "postgresql":
            return time.process_time()
        server = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
        return time.process_time() + int(server.read_text().split()[0]) / 1e9

    request()
    with CaptureQueriesContext(connection) as queries:
        request()
    count, seconds = len(queries), []
    for _ in range(rounds):
        started = clock()
        request()
        seconds.append(clock() - started)
    return {"queries": count, "ms": round(statistics.median(seconds) * 1000)}


def time_all(size: Size, database_url: str) -> dict[str, dict[str, float]]:
    start_django(database_url)
    from django.db import connection

    from memory.models import Record

    if not Record.objects.exists():
        fill(size)
        fill_vectors()
        if database_url:
            connection.cursor().execute("ANALYZE")
    return {name: time_request(request) for name, request in list_requests().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", action="store_true", help="on a PostgreSQL of its own")
    parser.add_argument("--keep", type=Path, help="where to keep SQLite's files for the next run")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(time_all(SIZES[options.one[0]], options.one[1])))
        return
    runs = []
    with scratch() as folder:
        os.environ["ALEMBIC_EMBEDDING_MODEL"] = MODEL
        for size in SIZES:
            with ExitStack() as stack:
                url = stack.enter_context(Services()).database_url if options.server else ""
                command = (sys.executable, "-m", "benchmarks.team", "--one", size, url)
                runs.append(json.loads(measure(*command, home=(options.keep or folder) / size).output))
    small, large = runs
    for name in small:
        report(name, small=small[name], large=large[name], times=large[name]["ms"] / small[name]["ms"])


if __name__ == "__main__":
    main()
