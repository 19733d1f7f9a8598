"""Finding answers in real coding sessions: python -m benchmarks.coding_recall FOLDER [--questions FILE]

FOLDER holds the sessions, and by default questions.jsonl, of {"kind", "question", "evidence": [fragments]}. A result
is a turn with its three best actions, and a hit if that holds a fragment. A question with no evidence has no answer.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from benchmarks.harness import ALEMBIC, embed, measure, report, scratch, start_django


def score(name: str, questions: list[dict], **figures: object) -> None:
    from foundation.accounts.actors import COMMAND_LINE
    from memory.queries import search_records
    from memory.search.hits import is_nothing_close

    in_ten, in_three, refused = Counter[str](), Counter[str](), Counter[str]()
    for question in questions:
        found = search_records(question["question"], actor=COMMAND_LINE, space="team", limit=10)
        texts = [
            "\n".join([one.text, *(f"{a.description}\n{a.text}" for a in one.best_actions or ())])
            for one in found
        ]
        hits = [any(fragment in text for fragment in question["evidence"]) for text in texts]
        in_ten[question["kind"]] += any(hits)
        in_three[question["kind"]] += any(hits[:3])
        refused[question["kind"]] += not found or is_nothing_close(found)
    report(
        name,
        answerable=sum(bool(one["evidence"]) for one in questions),
        in_ten=in_ten.total(),
        in_three=in_three.total(),
        in_ten_by_kind=+in_ten,
        nothing_close=+refused,
        **figures,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--questions", type=Path, help="such as those in benchmarks/questions")
    options = parser.parse_args()
    sessions = options.folder if options.questions else options.folder / "sessions"
    lines = (options.questions or options.folder / "questions.jsonl").read_bytes().splitlines()
    questions = [json.loads(line) for line in lines]
    with scratch():
        start_django()
        imported = measure(ALEMBIC, "import", sessions, "--agent", "team", "--write")
        score("by words", questions, import_cpu=imported.cpu)
        cpu, wall = time.process_time(), time.monotonic()
        embed()
        cpu, wall = time.process_time() - cpu, time.monotonic() - wall
        score("by words and meaning", questions, embedding_cpu=cpu, embedding_wall=wall)


if __name__ == "__main__":
    main()
