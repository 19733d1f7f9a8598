"""What spaces and projects add to searches and dry runs: python -m benchmarks.filtering [--keep FOLDER]"""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.harness import measure, report, scratch, start_django
from benchmarks.scale import AGENTS, LARGE, TYPICAL, fill, say

PROJECTS = [f"example.com/acme/repo{number}" for number in range(10)]


def prepare(records: int) -> None:
    """Every space is private, and its sessions are spread evenly over ten projects."""
    from alembic_client.projects import Certainty
    from foundation.accounts.actors import COMMAND_LINE
    from foundation.accounts.models import User
    from memory.core.records import Store
    from memory.models import Session
    from memory.projects import placements
    from memory.spaces.services import close_space
    from tests.support.factories import hire

    fill(records)
    User.objects.create(name="mel", role="member")
    for agent in AGENTS:
        close_space(actor=COMMAND_LINE, name=agent, members=["mel"] * (agent in (LARGE, TYPICAL)))
    sessions = list(Session.objects.order_by("id"))
    for number, name in enumerate(PROJECTS):
        placements.assign(
            sessions[number :: len(PROJECTS)],
            placements.ensure_project(name, sessions[0].space),
            Certainty.REMOTE,
        )
    for agent in (TYPICAL, LARGE):
        hire(agent, stores=[store.value for store in Store])


def compare(records: int) -> dict[str, dict[str, float]]:
    """Median milliseconds of CPU. Each question is asked in all three ways before the next."""
    start_django()
    from employees.dryrun import dry_run
    from employees.services import get_employee
    from foundation.accounts.actors import COMMAND_LINE, Actor
    from foundation.accounts.models import User
    from memory.queries import search_records

    if not User.objects.exists():
        prepare(records)
    member, rng = Actor.of(User.objects.get()), random.Random(2)
    ways = [
        ("unfiltered", COMMAND_LINE, ""),
        ("space", member, ""),
        ("space_and_project", member, PROJECTS[3]),
    ]
    actions: dict[str, Callable[[str, str, Actor, str], Any]] = {
        "search": lambda agent, text, actor, project: search_records(
            text, limit=10, actor=actor, space=agent, project=project
        ),
        "dry run": lambda agent, text, actor, project: (
            dry_run(get_employee(agent), text, actor, project).records
        ),
    }
    results = {}
    for verb, action in actions.items():
        for kind, agent in (("typical", TYPICAL), ("large", LARGE)):
            for length, words in (("short", 6), ("long", 150)):
                seconds: dict[str, list[float]] = {name: [] for name, *_ in ways}
                for text in [say(rng, words) for _ in range(60)]:
                    for name, actor, project in rng.sample(ways, len(ways)):
                        started = time.process_time()
                        assert action(agent, text, actor, project)
                        seconds[name].append(time.process_time() - started)
                results[f"{verb}, {kind} space, {length}"] = {
                    name: statistics.median(all) * 1000 for name, all in seconds.items()
                }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="where to keep the database for the next run")
    parser.add_argument("--one", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(compare(options.records)))
        return
    with scratch() as folder:
        command = (sys.executable, "-m", "benchmarks.filtering", "--one", "--records", options.records)
        results = json.loads(measure(*command, home=(options.keep or folder) / str(options.records)).output)
    for name, times in results.items():
        base = times.pop("unfiltered")
        report(name, unfiltered_ms=base, **{way: took / base for way, took in times.items()})


if __name__ == "__main__":
    main()
