"""Erasing and distilling one very long session, and a dry run of very many: python -m benchmarks.long_session"""

import argparse
import json
import os
import random
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.harness import ALEMBIC, measure, report, scratch

MODEL = "claude-haiku-5-5"


def write_history(folder: Path, sessions: int, turns: int) -> Path:
    """Turns of about 600 characters, in made-up words of which a few are common and most are rare."""
    chance = random.Random(1)
    words = ["".join(chance.choices("aeioulmnprst", k=chance.randint(3, 11))) for _ in range(20_000)]
    folder.mkdir()
    for session in range(sessions):
        with (folder / f"{session}.jsonl").open("w") as file:
            for number in range(turns):
                role = "assistant" if number % 2 else "user"
                text = " ".join(words[int(len(words) * chance.random() ** 3)] for _ in range(75))
                line = {"type": role, "sessionId": f"s{session}", "uuid": f"{session}-{number}"}
                said = {"timestamp": "2026-03-02T10:00:00Z", "message": {"role": role, "content": text}}
                print(json.dumps(line | said), file=file)
    return folder


@contextmanager
def writer_waits(home: Path) -> Iterator[list[float]]:
    """How long another writer waits for SQLite's lock, each time that it asks."""
    waits: list[float] = []
    done = threading.Event()

    def ask() -> None:
        with closing(
            sqlite3.connect(home / "alembic.sqlite3", timeout=600, isolation_level=None)
        ) as database:
            while not done.wait(0.05):
                started = time.monotonic()
                database.executescript("BEGIN IMMEDIATE; COMMIT")
                waits.append(time.monotonic() - started)

    thread = threading.Thread(target=ask)
    thread.start()
    yield waits
    done.set()
    thread.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20_000)
    parser.add_argument("--sessions", type=int, default=5000)
    options = parser.parse_args()
    from tests.support.provider import Provider, Reply

    with scratch() as folder, Provider() as provider:
        os.environ.update(ANTHROPIC_API_KEY="dummy", ANTHROPIC_BASE_URL=provider.url)
        provider.default = lambda request: (provider.requests.clear(), Reply('{"records": []}'))[1]
        long, many = folder / "long", folder / "many"
        measure(ALEMBIC, "spend", home=long)
        shutil.copytree(long, many)
        facts = [
            {"agent": f"agent-{n % 40}", "id": str(n), "at": "2026-03-02", "fact": f"Fact {n}"}
            for n in range(2000)
        ]
        (folder / "semantic.jsonl").write_text("\n".join(map(json.dumps, facts)))
        measure(ALEMBIC, "memory", "import", folder / "semantic.jsonl", "--write", home=long)
        distill = (ALEMBIC, "session", "distill", "--agent", "team", "--model", MODEL, "--json")

        imported = measure(
            ALEMBIC, "import", write_history(folder / "a", 1, options.turns), "--write", home=long
        )
        online = measure(*distill, "--online", "--write", home=long)
        again = measure(*distill, home=long)
        report("Distilling", turns=options.turns, peak_mb=online.peak_mb, later_dry_run_peak_mb=again.peak_mb)
        with writer_waits(long) as waits:
            erased = measure(
                ALEMBIC, "session", "erase", "s0", "--agent", "team", "--reason", "Trial", home=long
            )
        report(
            "Erasing", cpu_s=erased.cpu, times_the_import=erased.cpu / imported.cpu, longest_wait_s=max(waits)
        )

        imported = measure(
            ALEMBIC, "import", write_history(folder / "b", options.sessions, 4), "--write", home=many
        )
        page = measure(*distill, "--limit", 50, home=many)
        report(
            "A dry run", sessions=options.sessions, cpu_s=page.cpu, times_the_import=page.cpu / imported.cpu
        )


if __name__ == "__main__":
    main()
