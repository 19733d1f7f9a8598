"""Twenty people at once on a full store during an import: python -m benchmarks.load [--server] [--seconds 120]

Then how many online turns a second one worker and four get through, against a provider that takes two seconds.
"""

import argparse
import os
import random
import re
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx2

from benchmarks import scale
from benchmarks.harness import measure, percentiles, report, scratch, start_django
from benchmarks.services import Services

USERS = 20
ALONE_SECONDS = 20  # One person on the idle server first, to compare with.
PAUSE_SECONDS = 2  # The mean time between a person's requests.


def browse(server, cookies, seed, until, times, statuses, pause=PAUSE_SECONDS):
    rng = random.Random(seed)
    client = httpx2.Client(base_url=server.url, cookies=cookies, timeout=120)
    pending = ["1"]  # The first verdict is refused, and answered with a real pending record.
    client.get("/review/")
    client.headers["X-CSRFToken"] = client.cookies["alembic_csrf"]
    actions = {
        "home": lambda: client.get("/"),
        "memory": lambda: client.get("/memory/", params={"agent": rng.choice(scale.AGENTS)}),
        "sessions": lambda: client.get("/sessions/"),
        "search": lambda: client.get(
            "/memory/", params={"agent": rng.choice(scale.AGENTS), "q": scale.say(rng, 4)}
        ),
        "review": lambda: client.post(
            "/review/",
            data={"action": "approve", "record": pending[-1]},
            params={"agent": scale.AGENTS[seed]},
            headers={"HX-Request": "true"},
        ),
        "dry run": lambda: client.post(
            f"/employees/{scale.TYPICAL}/dry-run/", data={"goal": scale.say(rng, 6)}
        ),
    }
    while time.monotonic() < until:
        name, started = rng.choice(list(actions)), time.monotonic()
        response = actions[name]()
        times[name].append(time.monotonic() - started)
        statuses[response.status_code] += 1
        if name == "review":
            pending += re.findall(r'name="record" value="(\d+)"', response.text)
        time.sleep(rng.uniform(0, 2 * pause))


def under_load(installation, corpus, seconds):
    from tests.conftest import signed_in

    cookies = [
        {"alembic_session": signed_in(f"person{n}", "member").cookies["alembic_session"].value}
        for n in range(USERS + 1)
    ]
    server, times, statuses = installation.serve("--no-worker"), defaultdict(list), Counter()
    alone = defaultdict(list)
    browse(server, cookies[USERS], USERS, time.monotonic() + ALONE_SECONDS, alone, statuses, pause=0)
    until = time.monotonic() + seconds
    with ThreadPoolExecutor(USERS) as pool:
        people = [pool.submit(browse, server, cookies[n], n, until, times, statuses) for n in range(USERS)]
        while time.monotonic() < until:
            agent = f"import{len(installation.processes)}"
            installation("import", corpus, "--write", "--agent", agent)
        for person in people:
            person.result()
    for name, taken in sorted(times.items()):
        busy, idle = percentiles(taken), percentiles(alone[name])["p50_ms"]
        report(name, count=len(taken), **busy, alone_p50_ms=idle, times=busy["p50_ms"] / idle)
    report("statuses", **{str(status): count for status, count in statuses.items()})
    return server, max(statuses) < 500


def turns_a_second(installation, server, provider, workers):
    from tests.support.installation import wait_for

    api, body, count = server.api(), {"goal": "Go"}, 16 * workers
    body["digest"] = api.post("/employees/plain/dry-run", json=body).json()["digest"]
    started = [installation.start("worker", stderr=None) for _ in range(workers)]
    time.sleep(4 * workers)  # For them to load the SDK.
    sent, began = len(provider.requests), time.monotonic()
    for _ in range(count):
        api.post("/employees/plain/runs", json=body).raise_for_status()
    wait_for(
        lambda: not installation.execute("SELECT 1 FROM jobs_job WHERE state IN ('queued', 'running')"), 300
    )
    rate = (len(provider.requests) - sent) / (time.monotonic() - began)
    for worker in started:
        worker.terminate()
        worker.wait()
    return rate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--server", action="store_true", help="PostgreSQL and Redis")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        from tests.support.installation import Installation
        from tests.support.provider import Provider, Reply

        services = stack.enter_context(Services()) if options.server else None
        provider = stack.enter_context(Provider())
        provider.default = lambda request: time.sleep(2) or Reply()
        os.environ.update(ANTHROPIC_API_KEY="dummy", ANTHROPIC_BASE_URL=provider.url)
        installation = stack.enter_context(
            Installation(folder / "home", database_url=services.database_url if services else "")
        )
        installation.env["ALEMBIC_REDIS_URL"] = services.redis_url if services else ""
        os.environ.update(installation.env)
        start_django(installation.env["ALEMBIC_DATABASE_URL"])
        from tests.support.factories import hire

        scale.fill(options.records)
        if services:
            installation.execute("ANALYZE")
        hire(scale.TYPICAL, stores=["semantic", "decision", "transcript"])
        hire("plain")
        measure(
            sys.executable, Path(__file__).with_name("make_claude_corpus.py"), folder / "corpus", "--mb", 100
        )
        server, is_sound = under_load(installation, folder / "corpus", options.seconds)
        one, four = (turns_a_second(installation, server, provider, workers) for workers in (1, 4))
        report("online turns a second", one_worker=one, four_workers=four, times=four / one)
        if not is_sound:
            raise SystemExit("A request got a 5xx.")


if __name__ == "__main__":
    main()
