"""Scores the triage rules on labelled issues, and times them on hostile input.

python -m benchmarks.triage score ISSUES.jsonl [--rules FILE]
python -m benchmarks.triage fit ISSUES.jsonl [--rules FILE]
python -m benchmarks.triage time

Each line has `title`, `body` and `label`, and may have `repo`.
"""

import argparse
import json
import math
import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from benchmarks.harness import report
from extractors.triage.core.cues import Cue, find_cues
from extractors.triage.core.issues import MAX_ISSUE_CHARACTERS, make_issue, read_issues
from extractors.triage.core.passages import read_passages
from extractors.triage.core.rules import Kind, Rules, load_rules
from extractors.triage.core.verdict import THRESHOLD, choose_type, judge, score_types

KINDS = get_args(Kind)
Weights = dict[tuple[str, str], float]
HOSTILE = (
    *("a", " ", "a ", "a.", "1.", "?", "`", "`a", "*", "**a", "#", "[", "![", "<", "<a ", "<!--", "<!---->"),
    *("not a ", "crash ", "version ", "http://", "\u0301\u0316", "> ", "a\n", "# a\n", "a:\n", "```\n"),
)


@dataclass
class Example:
    cues: list[Cue]
    label: str
    project: str


def read_examples(path: Path, rules: Rules) -> list[Example]:
    examples = []
    for row in map(json.loads, path.read_bytes().splitlines()):
        passages = read_passages(make_issue(row["title"], row["body"] or ""), rules.is_boilerplate)
        cues = [cue for cue in find_cues(passages, rules) if cue.rule.type]
        examples.append(Example(cues, row["label"], row.get("repo", "")))
    return examples


def macro_f1(pairs: Sequence[tuple[str, str]]) -> float:
    """Over (label, answer) pairs. "unclear" is a miss."""
    sides = Counter(side for pair in pairs for side in pair)
    return round(sum(2 * pairs.count((kind, kind)) / (sides[kind] or 1) for kind in KINDS) / len(KINDS), 3)


def answers(examples: Sequence[Example], weights: Weights | None = None) -> list[tuple[str, str]]:
    return [
        (one.label, choose_type(score_types(one.cues) if weights is None else _scores(one, weights)))
        for one in examples
    ]


def _counted(example: Example) -> list[Cue]:
    firm = {cue.rule.type for cue in example.cues if not cue.rule.hint and cue.weight > 0}
    return [cue for cue in example.cues if cue.rule.type in firm]


def _scores(example: Example, weights: Weights) -> dict[Kind, float]:
    scores = dict.fromkeys(KINDS, 0.0)
    for cue in _counted(example):
        scores[cue.rule.type] += weights.get((cue.name, cue.place), cue.weight)
    return scores


def fit(examples: Sequence[Example], rounds: int = 40) -> Weights:
    """Softmax regression from equal weights. No firm cue falls below the threshold, so each still counts."""
    weights: Weights = {
        (cue.name, cue.place): math.copysign(1, cue.weight) for one in examples for cue in one.cues
    }
    order, shuffler = list(examples), random.Random(0)
    for done in range(rounds):
        shuffler.shuffle(order)
        for one in order:
            odds = {kind: math.exp(score / 3) for kind, score in _scores(one, weights).items()}
            for cue in _counted(one):
                error = (cue.rule.type == one.label) - odds[cue.rule.type] / sum(odds.values())
                moved = weights[cue.name, cue.place] + error * 0.4 / (1 + done / 2)
                floor = 0 if cue.rule.hint else THRESHOLD
                weights[cue.name, cue.place] = min(moved, 0) if cue.weight < 0 else max(moved, floor)
    return weights


def cross_validate(examples: Sequence[Example], folds: Sequence[object]) -> float:
    pairs = []
    for fold in dict.fromkeys(folds):
        weights = fit([one for one, own in zip(examples, folds, strict=True) if own != fold])
        pairs += answers([one for one, own in zip(examples, folds, strict=True) if own == fold], weights)
    return macro_f1(pairs)


def report_scores(examples: Sequence[Example]) -> None:
    pairs = answers(examples)
    report("all", macro_f1=macro_f1(pairs), unclear=sum(answer == "unclear" for _, answer in pairs))
    report("halves", odd_lines=macro_f1(pairs[::2]), even_lines=macro_f1(pairs[1::2]))
    for kind in KINDS:
        report(kind, **Counter(answer for label, answer in pairs if label == kind))
    for project in sorted({one.project for one in examples} - {""}):
        report(project, macro_f1=macro_f1(answers([one for one in examples if one.project == project])))


def report_fit(examples: Sequence[Example]) -> None:
    weights = fit(examples)
    for (name, place), weight in sorted(weights.items()):
        report(name, **{place: round(weight, 1)})
    report("training", macro_f1=macro_f1(answers(examples, weights)))
    report("five folds", macro_f1=cross_validate(examples, [place % 5 for place in range(len(examples))]))
    if len(set(projects := [one.project for one in examples])) > 1:
        report("folds by project", macro_f1=cross_validate(examples, projects))


def report_times(rules: Rules) -> None:
    for unit in HOSTILE:
        seconds = []
        for size in (MAX_ISSUE_CHARACTERS // 4, MAX_ISSUE_CHARACTERS):
            data = f"Title\nx{unit * ((size - 10) // len(unit))}x".encode()
            began = time.process_time()
            judge(read_issues(data), rules)
            seconds.append(round(time.process_time() - began, 2))
        report(ascii(unit), quarter_seconds=seconds[0], whole_seconds=seconds[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=("score", "fit", "time"))
    parser.add_argument("issues", type=Path, nargs="?")
    parser.add_argument("--rules", type=Path, action="append", default=[])
    given = parser.parse_args()
    rules = load_rules(*((str(path), path.read_bytes()) for path in given.rules))
    if given.task == "time":
        report_times(rules)
    elif not given.issues:
        parser.error("name a file of labelled issues")
    else:
        (report_scores if given.task == "score" else report_fit)(read_examples(given.issues, rules))


if __name__ == "__main__":
    main()
