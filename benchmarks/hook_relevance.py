"""How often the hook gives a prompt the record that it needs, and how often one that it doesn't.

python -m benchmarks.hook_relevance [FILE ...]

Each file in prompts/ is an invented repository, with its records and its model-labelled prompts.
"""

import argparse
import json
import re
from pathlib import Path

from benchmarks.harness import embed, report, scratch, start_django


def store(project: str, records: list[dict]) -> None:
    from foundation.accounts.actors import COMMAND_LINE
    from memory.core.records import TEXT_KEYS, Store
    from memory.services import add_record

    for one in records:
        fields = {key: value for key, value in one.items() if key not in ("store", "text")}
        fields |= {TEXT_KEYS[one["store"]]: one["text"], "project": project}
        add_record(actor=COMMAND_LINE, store=Store(one["store"]), space=project, record=fields)


def ask(project: str, prompt: str) -> set[str]:
    from coding_agents.context import HookEvent, answer_event
    from foundation.accounts.actors import COMMAND_LINE

    event = HookEvent(event="UserPromptSubmit", session="s", prompt=prompt, project=project, is_trial=True)
    return set(re.findall(r'id: "(\w+)"$', answer_event(COMMAND_LINE, event).context, re.MULTILINE))


def score(name: str, repositories: dict[str, dict]) -> None:
    answers = [
        (prompt, ask(project, prompt["text"]))
        for project, repository in repositories.items()
        for prompt in repository["prompts"]
    ]
    served = [bool(given & {*prompt["needs"]}) for prompt, given in answers if prompt["needs"]]
    bothered = [bool(given - {*prompt["allows"]}) for prompt, given in answers if not prompt["needs"]]
    right = [ident in prompt["needs"] + prompt["allows"] for prompt, given in answers for ident in given]
    shares = {"got_what_they_need": served, "needed_none_and_got_some": bothered, "records_right": right}
    report(name, **{key: f"{sum(some)}/{len(some)}" for key, some in shares.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    files = parser.parse_args().files or sorted(Path(__file__).with_name("prompts").glob("*.json"))
    repositories = {path.stem: json.loads(path.read_bytes()) for path in files}
    with scratch():
        start_django()
        for project, repository in repositories.items():
            store(project, repository["records"])
        score("by words", repositories)
        embed()
        score("by words and meaning", repositories)


if __name__ == "__main__":
    main()
