"""Dry runs and list pages at ten times the records: python -m benchmarks.scale [--records 1000000] [--keep FOLDER]"""

import argparse
import json
import os
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

from benchmarks.harness import MODEL, measure, percentiles, report, scratch, start_django

AGENTS = [f"agent{number}" for number in range(43)]
LARGE, TYPICAL = AGENTS[:2]
SHARES = [0.3] + [0.7 / 42] * 42
TURNS = 49
"""In a session. Each also gives one fact, of which a tenth are pending and a tenth rejected."""
# Zipf's law, less the hundred commonest words, which would be stop words.
WORDS = [f"w{number}x" for number in range(50_000)]
WEIGHTS = list(accumulate(1 / (rank + 100) for rank in range(len(WORDS))))
PAGES = [
    "/",
    "/sessions/",
    f"/sessions/?agent={TYPICAL}",
    "/review/",
    "/memory/",
    f"/memory/?agent={TYPICAL}",
    f"/memory/?agent={LARGE}",
    f"/memory/?agent={LARGE}&store=transcript",
    f"/memory/?agent={TYPICAL}&origin=distilled",
    f"/memory/?agent={TYPICAL}&status=approved",
    "/memory/?store=transcript",
    "/memory/?store=decision",
    "/memory/?origin=imported",
    "/memory/?origin=written",
    "/memory/?status=pending",
    "/memory/?status=approved",
    "/memory/?status=retracted",
    f"/memory/?agent={TYPICAL}&q=w300x+w4000x",
    "/memory/?q=w300x+w4000x",
]


def say(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=words))


def fill(records: int) -> None:
    from django.db import transaction
    from more_itertools import chunked

    from memory import storage
    from memory.core.records import Draft, Origin, Status, Store

    rng, start = random.Random(1), datetime(2024, 1, 1, tzinfo=UTC)
    verdicts = [None, Status.REJECTED] + [Status.APPROVED] * 8

    def turns_of(number: int, agent: str) -> Iterator[Draft]:
        for turn in range(TURNS):
            ident, at = f"s{number}-{turn}", start + timedelta(hours=number, seconds=turn)
            text, data = say(rng, rng.randint(5, 35)), {"role": ("user", "assistant")[turn % 2]}
            yield Draft(
                agent,
                ident,
                Store.TRANSCRIPT,
                Origin.IMPORTED,
                at,
                text,
                "ada",
                data,
                None,
                f"s{number}",
                ident,
            )

    def fact_from(turn: Draft) -> Draft:
        data = {"quote": turn.text, "source": turn.ident, "associations": ["distilled:model"]}
        kind = (Store.SEMANTIC, Origin.DISTILLED)
        return Draft(
            turn.space, f"f{turn.ident}", *kind, turn.at, say(rng, 10), "ada", data, 0.4, turn.session
        )

    for numbers in chunked(range(records // (TURNS + 1)), 200):
        turns = [turn for number in numbers for turn in turns_of(number, rng.choices(AGENTS, SHARES)[0])]
        with transaction.atomic():
            storage.insert(turns)
            for fact in storage.append([fact_from(turn) for turn in turns[::TURNS]]):
                if verdict := rng.choice(verdicts):
                    storage.add_event(fact, verdict, "ada")


def fill_vectors() -> None:
    """Embedding so many would take hours, so each is a blend of two real vectors of such text, with noise."""
    import numpy
    from django.db import connection, transaction
    from more_itertools import chunked

    from memory.models import Record
    from memory.search import queue
    from memory.search.encoder import fetch_encoder
    from memory.search.groups import term_prefix
    from memory.search.models import Embedding
    from memory.search.vectors import pack

    rng, noise, encoder = random.Random(3), numpy.random.default_rng(3), fetch_encoder()
    real = [encoder.encode(say(rng, 20)) for _ in range(500)]
    queue.start_with(encoder.digest)
    for some in chunked(list(Record.objects.order_by("pk").values_list("pk", "space", "store")), 10_000):
        blends = (rng.choice(real) + rng.choice(real) + noise.normal(0, 0.02, len(real[0])) for _ in some)
        rows = [
            (key, term_prefix(*shelf), *pack(one).values())
            for (key, *shelf), one in zip(some, blends, strict=True)
        ]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(
                "INSERT INTO memory_vector (record_id, shelf, signs, numbers) VALUES (%s, %s, %s, %s)", rows
            )
        Embedding.objects.update(last_record=some[-1][0])


def timed(action: Callable[[str], object], inputs: Sequence[str]) -> dict[str, float]:
    action(inputs[0])
    seconds = []
    for one in inputs:
        started = time.process_time()
        action(one)
        seconds.append(time.process_time() - started)
    return percentiles(seconds)


def time_all(records: int, only_fill: bool) -> dict[str, dict[str, float]]:
    start_django()
    from django.contrib.auth import get_user_model
    from django.test import Client

    from employees.dryrun import dry_run
    from employees.services import get_employee
    from foundation.accounts.actors import COMMAND_LINE
    from memory.core.records import Store
    from memory.queries import count_records
    from tests.support.factories import hire

    if not count_records(actor=COMMAND_LINE):
        fill(records)
        fill_vectors()
        for agent in (TYPICAL, LARGE):
            hire(agent, stores=[store.value for store in Store])
    if only_fill:
        return {}
    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(get_user_model().objects.get_or_create(name="ada", role="admin")[0])

    def run(agent: str) -> Callable[[str], None]:
        def once(goal: str) -> None:
            assert dry_run(get_employee(agent), goal, actor=COMMAND_LINE).records

        return once

    def get(page: str) -> None:
        assert client.get(page).status_code == 200, page

    rng = random.Random(2)
    goals = {"short": [say(rng, 6) for _ in range(40)], "long": [say(rng, 150) for _ in range(40)]}
    return {
        f"dry run, {kind} agent, {length} goal": timed(run(agent), some)
        for kind, agent in (("typical", TYPICAL), ("large", LARGE))
        for length, some in goals.items()
    } | {page: timed(get, [page] * 30) for page in PAGES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="where to keep the databases for the next run")
    parser.add_argument("--one", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--fill", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(time_all(options.records, options.fill)))
        return
    with scratch() as folder:
        os.environ["ALEMBIC_EMBEDDING_MODEL"] = MODEL
        command = (sys.executable, "-m", "benchmarks.scale", "--one", "--records")
        runs = []
        for size in (options.records // 10, options.records):
            measure(*command, size, "--fill", home=(options.keep or folder) / str(size))
            runs.append(measure(*command, size, home=(options.keep or folder) / str(size)))
    small, large = (json.loads(run.output) for run in runs)
    report("peak memory", tenth_mb=runs[0].peak_mb, all_mb=runs[1].peak_mb)
    for name in small:
        report(name, tenth=small[name], all=large[name], times=large[name]["p50_ms"] / small[name]["p50_ms"])


if __name__ == "__main__":
    main()
