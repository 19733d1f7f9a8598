"""Evidence recall@10 and search time: python -m benchmarks.recall FOLDER [--database URL] [--mem0 PYTHON]

FOLDER holds NAME-records.jsonl, of transcript records, and NAME-questions.jsonl, of {"question", "evidence": [ids]}.
"""

import argparse
import json
import os
import re
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import embed, percentiles, report, scratch, start_django

TOP = 10
Answer = tuple[list[str], float]
"""The ids that a search found, and its CPU seconds."""


def read(folder: Path, kind: str) -> dict[str, list[dict]]:
    return {
        path.name.removesuffix(f"-{kind}.jsonl"): [
            json.loads(line) for line in path.read_bytes().splitlines()
        ]
        for path in sorted(folder.glob(f"*-{kind}.jsonl"))
    }


def ask(folder: Path, search: Callable[[str, str], list[str]]) -> list[Answer]:
    answers = []
    for agent, questions in read(folder, "questions").items():
        for question in questions:
            started = time.process_time()
            found = search(agent, question["question"])
            answers.append((found, time.process_time() - started))
    return answers


def recall_of(folder: Path, answers: list[Answer]) -> float:
    wanted = [set(one["evidence"]) for questions in read(folder, "questions").values() for one in questions]
    return statistics.mean(
        len(evidence.intersection(found)) / len(evidence)
        for evidence, (found, _) in zip(wanted, answers, strict=True)
    )


def load(folder: Path) -> None:
    from foundation.accounts.actors import COMMAND_LINE
    from memory.core.records import Store
    from memory.services import add_records

    for agent, records in read(folder, "records").items():
        add_records(
            actor=COMMAND_LINE, store=Store.TRANSCRIPT, space=agent, records=(("", one) for one in records)
        )


def ours(folder: Path) -> list[Answer]:
    from foundation.accounts.actors import COMMAND_LINE
    from memory.queries import search_records

    search_records("Loads the model, which is no part of a search.", actor=COMMAND_LINE, limit=1)
    return ask(
        folder,
        lambda agent, query: [
            one.ident for one in search_records(query, actor=COMMAND_LINE, space=agent, limit=TOP)
        ],
    )


def bm25(folder: Path) -> list[Answer]:
    """FTS5 alone, with Porter stems and without stop words."""
    from alembic_client.terms import content_terms

    databases = {}
    for agent, records in read(folder, "records").items():
        databases[agent] = sqlite3.connect(":memory:")
        databases[agent].execute("CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, text, tokenize=porter)")
        databases[agent].executemany("INSERT INTO turns VALUES (:id, :text)", records)

    def search(agent: str, query: str) -> list[str]:
        words = " OR ".join(
            f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", query.lower())) if content_terms(word)
        )
        statement = "SELECT id FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?"
        return [ident for (ident,) in databases[agent].execute(statement, [words or '""', TOP])]

    return ask(folder, search)


def summarise(name: str, folder: Path, answers: list[Answer], **figures: object) -> None:
    seconds = [taken for _, taken in answers]
    recall, mean = recall_of(folder, answers), statistics.mean(seconds)
    report(
        name, questions=len(answers), recall=recall, mean_ms=mean * 1000, **percentiles(seconds), **figures
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--database", default="", help="an empty PostgreSQL database, whose CPU time is not counted"
    )
    parser.add_argument("--mem0", help="the Python of an environment as benchmarks/with_mem0.py describes")
    options = parser.parse_args()
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))  # Outlives the scratch home.
    with scratch() as home:
        start_django(options.database)
        load(options.folder)
        summarise("Alembic, by words alone", options.folder, ours(options.folder))
        embed()
        answers = ours(options.folder)
        summarise("Alembic", options.folder, answers)
        summarise("BM25", options.folder, bm25(options.folder))
        if options.mem0:
            from alembic_client.terms import STOP_WORDS

            (home / "stop-words").write_text(STOP_WORDS)
            subprocess.run([options.mem0, "-m", "benchmarks.with_mem0", options.folder, home], check=True)
            for name, theirs in json.loads((home / "mem0.json").read_text()).items():
                times = sum(taken for _, taken in theirs) / sum(taken for _, taken in answers)
                summarise(name, options.folder, theirs, times_ours=times)


if __name__ == "__main__":
    main()
