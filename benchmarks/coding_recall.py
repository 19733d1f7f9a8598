"""Hit@10 on real coding sessions: python -m benchmarks.coding_recall FOLDER

FOLDER holds sessions/, and questions.jsonl of {"kind", "question", "evidence": [fragments]}. A result is a turn with
its three best actions, and a hit if that holds a fragment. A question with no evidence is a hit if nothing is found.
"""

import argparse
import json
import statistics
from pathlib import Path

from more_itertools import map_reduce

from benchmarks.harness import ALEMBIC, embed, measure, report, scratch, start_django


def score(name: str, questions: list[dict]) -> None:
    from foundation.accounts.actors import COMMAND_LINE
    from memory.queries import search_records

    def is_hit(question: dict) -> bool:
        found = search_records(question["question"], actor=COMMAND_LINE, space="team", limit=10)
        texts = [
            text
            for one in found
            for text in (one.text, *(f"{a.description}\n{a.text}" for a in one.best_actions))
        ]
        return (
            any(one in text for one in question["evidence"] for text in texts)
            if question["evidence"]
            else not found
        )

    hits = map_reduce(questions, lambda one: one["kind"], is_hit)
    answerable = [hit for kind, some in hits.items() if kind != "unrelated" for hit in some]
    report(
        name,
        **{kind: f"{sum(some)}/{len(some)}" for kind, some in hits.items()},
        hit_at_10=statistics.fmean(answerable),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    questions = [json.loads(line) for line in (folder / "questions.jsonl").read_bytes().splitlines()]
    with scratch():
        start_django()
        for name, flags in (("by words, without actions", ["--no-actions"]), ("by words", [])):
            measure(ALEMBIC, "import", folder / "sessions", "--write", *flags)
            score(name, questions)
        embed()
        score("by words and meaning", questions)


if __name__ == "__main__":
    main()
