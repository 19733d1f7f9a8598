"""Import speed and memory: python -m benchmarks.imports [--mb 500] [--claude-code-log PROGRAM]"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx2

from benchmarks.harness import ALEMBIC, Measure, measure, percentiles, report, scratch
from benchmarks.make_claude_corpus import Corpus

ROUNDS = 3  # The least of each figure counts, since other programs can only add to it.
BARE_PASS = """
import orjson, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    with path.open("rb") as lines:
        for line in lines:
            orjson.loads(line)
"""


def make_corpus(folder: Path, megabytes: float) -> int:
    made = measure(
        sys.executable, Path(__file__).with_name("make_claude_corpus.py"), folder, "--mb", megabytes
    )
    return int(json.loads(made.output)["turns"])


def make_export(path: Path, megabytes: float) -> None:
    """A conversations.json on one line, about half of it prose."""
    corpus, rng = Corpus(1), random.Random(1)
    prose = [corpus.prose(corpus.size(4.8, 0.8, 2000)) for _ in range(5000)]
    with path.open("w") as file:
        while file.tell() < megabytes * 10**6:
            mapping, parent = {}, None
            for number in range(rng.randint(2, 40)):
                node = corpus.uid()
                message = {
                    "id": node,
                    "author": {"role": ("user", "assistant")[number % 2], "name": None, "metadata": {}},
                    "create_time": 1.7e9 + number,
                    "content": {"content_type": "text", "parts": [rng.choice(prose)]},
                    "metadata": {
                        "model_slug": "gpt",
                        "request_id": corpus.uid(),
                        "citations": [prose[0]] * 2,
                    },
                }
                mapping[node], parent = {"id": node, "parent": parent, "message": message}, node
            conversation = {
                "id": corpus.uid(),
                "title": "Made up",
                "mapping": mapping,
                "current_node": parent,
            }
            file.write(("," if file.tell() else "[") + json.dumps(conversation))
        file.write("]")


def new_turns(output: str) -> int:
    return int(re.findall(r'"new": (\d+)', output)[0])


def import_afresh(corpus: Path, home: Path) -> Measure:
    measure(ALEMBIC, "session", "list", home=home)  # Compiles the code, and makes the empty store.
    return measure(ALEMBIC, "import", corpus, "--write", "--json", home=home)


def measure_round(corpus: Path, folder: Path) -> tuple[Measure, Measure, Measure, Measure]:
    """The bare pass, an import, the same again, and an import on one core."""
    bare = measure(sys.executable, "-c", BARE_PASS, corpus)
    first = import_afresh(corpus, folder / "all")
    again = measure(ALEMBIC, "import", corpus, "--write", "--json", home=folder / "all")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    alone = import_afresh(corpus, folder / "one")
    os.sched_setaffinity(0, cores)
    return bare, first, again, alone


def waits_during_import(corpus: Path) -> None:
    """Time a page's query and a small write, one after the other, for as long as an import runs."""
    measure(ALEMBIC, "user", "add", "ada", "--role", "admin")
    token = json.loads(measure(ALEMBIC, "token", "create", "ada", "--json").output)["token"]
    with subprocess.Popen(
        [ALEMBIC, "serve", "--port", "0", "--no-worker"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            address = re.findall(r"http://\S+/", server.stdout.readline())[0]
            client = httpx2.Client(base_url=address, timeout=60)
            link = json.loads(measure(ALEMBIC, "user", "link", "ada", "--json").output)["link"]
            client.get(link)
            password = {"password": "a long enough phrase", "repeat": "a long enough phrase"}
            client.post(link, data={"csrfmiddlewaretoken": client.cookies["alembic_csrf"], **password})
            client.headers["Authorization"] = f"Bearer {token}"
            actions = {
                "page": lambda: client.get("memory/"),
                "write": lambda: client.post(
                    "api/v1/memory/semantic", json={"agent": "team", "record": {"fact": "x"}}
                ),
            }
            waits: dict[str, list[float]] = {name: [] for name in actions}
            with subprocess.Popen(
                [ALEMBIC, "import", corpus, "--write"], stdout=subprocess.DEVNULL
            ) as importing:
                while importing.poll() is None:
                    for name, action in actions.items():
                        started = time.monotonic()
                        action().raise_for_status()
                        waits[name].append(time.monotonic() - started)
            for name, seconds in waits.items():
                report(
                    f"{name} during an import",
                    count=len(seconds),
                    **percentiles(seconds),
                    worst_ms=max(seconds) * 1000,
                )
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mb", type=float, default=500)
    parser.add_argument("--claude-code-log", help="that program, installed in an environment of its own")
    options = parser.parse_args()
    with scratch() as folder:
        large, small, export = folder / "large", folder / "small", folder / "conversations.json"
        turns = make_corpus(large, options.mb)
        make_corpus(small, options.mb / 10)
        rounds = [measure_round(large, folder / f"round{number}") for number in range(ROUNDS)]
        bare, first, again, alone = (min(runs, key=lambda run: run.cpu) for runs in zip(*rounds, strict=True))
        tenth = import_afresh(small, folder / "tenth")
        assert (new_turns(first.output), new_turns(again.output)) == (turns, 0)
        report("bare orjson pass", cpu=bare.cpu)
        cores = os.sched_getaffinity(0)
        for name, run in ((f"import on {len(cores)} cores", first), ("import on one core", alone)):
            ratios = {"times_bare": run.cpu / bare.cpu, "wall_times_bare": run.wall / bare.wall}
            report(name, turns=turns, cpu=run.cpu, wall=run.wall, **ratios, peak_mb=run.peak_mb)
        report("import again", cpu=again.cpu, times_bare=again.cpu / bare.cpu)
        report("ten times the input", times=first.cpu / tenth.cpu)
        waits_during_import(large)

        runs = []
        for size in (options.mb / 5, options.mb * 2):
            make_export(export, size)
            runs.append(measure(ALEMBIC, "import", export, "--write", "--json", home=folder / f"c{size}"))
        report(
            "conversations.json", turns=new_turns(runs[1].output), cpu=runs[1].cpu, peak_mb=runs[1].peak_mb
        )
        report("ten times the conversations", times=runs[1].cpu / runs[0].cpu)

        if options.claude_code_log:
            python = Path(options.claude_code_log).with_name("python")
            other = measure(python, "-c", PARSE_AND_CACHE, large)
            report("claude-code-log", cpu=other.cpu, times_bare=other.cpu / bare.cpu, peak_mb=other.peak_mb)


PARSE_AND_CACHE = """
import pathlib, sys
from claude_code_log.cache import CacheManager, get_library_version
from claude_code_log.converter import ensure_fresh_cache
for project in pathlib.Path(sys.argv[1]).iterdir():
    ensure_fresh_cache(project, CacheManager(project, get_library_version()), silent=True)
"""

if __name__ == "__main__":
    main()
