"""How often the hook stops, tells and gives what it should: python -m benchmarks.moments [--history GIT_DIR]

tests/data/moments/ has records about github.com/entireio/git-sync, with cues, and model-labelled events. Each file in
prompts/ is an invented repository, with its records and its model-labelled prompts, and asks.json has their asks.
With --history, a clone of git-sync that has its checkpoints, that team's real tool calls are replayed too.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks import read_checkpoints
from benchmarks.harness import embed, report, scratch, start_django

HERE = Path(__file__).parent
MOMENTS = HERE.parent / "tests" / "data" / "moments"


class Outcome(NamedTuple):
    given: set[str]
    is_stop: bool


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def store(project: str, records: list[dict], cues: dict[str, dict] | None = None) -> None:
    """Store records in a project and a space of this name, with these cues in place of their own."""
    from foundation.accounts.actors import COMMAND_LINE
    from memory.core.records import TEXT_KEYS, Store
    from memory.services import add_record

    for one in records:
        fields = {key: value for key, value in one.items() if key not in ("store", "text")}
        fields |= {TEXT_KEYS[one["store"]]: one["text"], "project": project}
        if cues is not None:
            fields["when"] = cues.get(one["id"], {})
        add_record(actor=COMMAND_LINE, store=Store(one["store"]), space=project, record=fields)


def ask(project: str, event: dict) -> Outcome:
    """What a new session is told at an event."""
    from coding_agents.context import HookEvent, answer_event
    from foundation.accounts.actors import COMMAND_LINE

    asked = HookEvent(
        event=event["hook_event_name"],
        session="s",
        prompt=event.get("prompt", ""),
        tool=event.get("tool_name", ""),
        input=event.get("tool_input", {}),
        error=event.get("error", ""),
        project=project,
        is_trial=True,
    )
    answer = answer_event(COMMAND_LINE, asked)
    return Outcome(
        set(re.findall(r'id: "(\w+)"$', answer.context + answer.stop, re.MULTILINE)), bool(answer.stop)
    )


def share(hits: list[bool]) -> str:
    return f"{sum(hits)}/{len(hits)}"


def score_calls(project: str) -> dict[str, str]:
    moments = [one for one in read_lines(MOMENTS / "moments.jsonl") if one["kind"] != "prompt"]
    found: dict[str, list[bool]] = {
        "breaches_stopped": [],
        "near_misses_stopped": [],
        "traps_and_failures_told": [],
    }
    for moment in moments:
        outcome = ask(project, moment["event"])
        is_served = bool(outcome.given & {*moment["needs"]})
        if moment["breaks"]:
            found["breaches_stopped"].append(outcome.is_stop and is_served)
        elif moment["needs"]:
            found["traps_and_failures_told"].append(is_served)
        elif moment["kind"] == "call":
            found["near_misses_stopped"].append(outcome.is_stop)
    return {name: share(hits) for name, hits in found.items()}


def score_prompts(prompts: dict[str, list[dict]]) -> dict[str, str]:
    answers = [
        (prompt, ask(project, {"hook_event_name": "UserPromptSubmit", "prompt": prompt["text"]}).given)
        for project, some in prompts.items()
        for prompt in some
    ]
    return {
        "got_what_they_need": share(
            [bool(given & {*one["needs"]}) for one, given in answers if one["needs"]]
        ),
        "needed_none_and_got_some": share(
            [bool(given - {*one["allows"]}) for one, given in answers if not one["needs"]]
        ),
        "records_right": share(
            [key in one["needs"] + one["allows"] for one, given in answers for key in given]
        ),
    }


def list_prompts() -> list[dict]:
    moments = read_lines(MOMENTS / "moments.jsonl")
    return [one | {"text": one["event"]["prompt"]} for one in moments if one["kind"] == "prompt"]


def replay(project: str, git_dir: Path) -> dict[str, int]:
    """Count the stops in real sessions, in each of which a record stops once."""
    calls, stopped, counts = read_checkpoints.calls(git_dir), set(), Counter()
    for call in calls:
        outcome = ask(project, call)
        fresh = {(call["session_id"], ident) for ident in outcome.given if outcome.is_stop} - stopped
        counts["stops"] += bool(fresh)
        stopped |= fresh
    return {"real_calls": len(calls), "stops": counts["stops"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", type=Path, metavar="GIT_DIR")
    history = parser.parse_args().history
    invented = {
        path.stem: json.loads(path.read_bytes()) for path in sorted((HERE / "prompts").glob("*.json"))
    }
    asks = json.loads((HERE / "asks.json").read_bytes())
    records = read_lines(MOMENTS / "records.jsonl")
    cue_sets = {"given": None} | {path.stem: json.loads(path.read_bytes()) for path in MOMENTS.glob("*.json")}
    with scratch():
        start_django()
        for name, cues in cue_sets.items():
            store(name, records, cues)
            report(f"git-sync, {name} cues", **score_calls(name), **score_prompts({name: list_prompts()}))
            if history:
                report(f"git-sync, {name} cues", **replay(name, history))
        for name, repository in invented.items():
            store(
                name, repository["records"], {key: {"asks": some} for key, some in asks.get(name, {}).items()}
            )
            store(f"bare-{name}", repository["records"])
            if name in asks:
                report(f"{name}, with asks", **score_prompts({name: repository["prompts"]}))
        bare = {f"bare-{name}": repository["prompts"] for name, repository in invented.items()}
        report("all four with no asks, by words", **score_prompts(bare))
        embed()
        report("all four with no asks, by words and meaning", **score_prompts(bare))


if __name__ == "__main__":
    main()
