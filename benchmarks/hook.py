"""A hook's CPU time with 10,000 records, beside that of Python with an HTTP client: python -m benchmarks.hook"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ALEMBIC, measure, report, scratch
from benchmarks.moments import MOMENTS, read_lines

RUNS, RECORDS = 15, 10_000
CODE = (
    'import (\n\t"io"\n\tlog "github.com/sirupsen/logrus"\n)\n'
    + "\tif err != nil {\n\t\treturn err\n\t}\n" * 20
)
EVENTS = {
    "a command that passes": {"tool_name": "Bash", "tool_input": {"command": "go test ./... && git status"}},
    "a command that is stopped": {"tool_name": "Bash", "tool_input": {"command": "gh pr merge 7 --squash"}},
    "an edit that is stopped": {
        "tool_name": "Write",
        "tool_input": {"file_path": "a/log.go", "content": CODE},
    },
    "a prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Switch the logger to zap, for JSON logs"},
    "a start": {"hook_event_name": "SessionStart"},
}


def invent_records() -> str:
    """The 40 real records, and made-up ones of the same words and kinds of cue, all in one project."""
    real, chance = read_lines(MOMENTS / "records.jsonl"), random.Random(0)
    words = re.findall(r"[a-z]{3,}", " ".join(one["text"] for one in real))
    words += [f"term{number}" for number in range(3000)]

    def say(count: int) -> str:
        return " ".join(chance.choices(words, k=count))

    records = [{"decision": one["text"], "when": one["when"]} for one in real]
    for number in range(RECORDS - len(real)):
        others = [
            {
                "commands": [
                    f"{chance.choice(['go', 'git', 'npm', 'make', f'tool{number}'])} {say(1)} --flag{number}"
                ]
            },
            {"code": [f"example.com/{say(1)}/lib{number}"], "paths": ["*.go"]},
            {"paths": [f"internal/part{number}/*.go"]},
            {"errors": [f"{say(2)} E{number}"]},
        ]
        records.append(
            {"decision": say(20), "when": {"asks": [say(7) for _ in range(5)], **others[number % 4]}}
        )
    return "".join(json.dumps(one | {"project": "git.example/acme/shop"}) + "\n" for one in records)


def time_events(name: str, flags: list[str], folder: Path) -> None:
    filling = measure(ALEMBIC, "sync", *flags)
    report(f"{name}, the first sync", cpu=filling.cpu, wall=filling.wall)
    for label, given in EVENTS.items():
        bare, runs = [], []
        for number in range(RUNS):
            event = {
                "hook_event_name": "PreToolUse",
                "session_id": f"{label} {number}",
                "cwd": str(folder),
                **given,
            }
            bare.append(measure(sys.executable, "-c", "import json, urllib.request").cpu)
            runs.append(measure(ALEMBIC, "hook", *flags, stdin=json.dumps(event)))
        cpu = statistics.median(one.cpu for one in runs)
        answered = sum("hookSpecificOutput" in one.output for one in runs)
        report(
            f"{name}, {label}",
            cpu=cpu,
            times_bare=cpu / statistics.median(bare),
            answered=f"{answered}/{RUNS}",
        )


def main() -> None:
    with scratch() as folder:
        measure(
            ALEMBIC, "memory", "decision", "add", "--space", "team", "--record", "-", stdin=invent_records()
        )
        measure(ALEMBIC, "user", "add", "ada", "--role", "admin")
        token = measure(ALEMBIC, "token", "create", "ada", "--json")
        os.environ["ALEMBIC_TOKEN"] = json.loads(token.output)["token"]
        for command in (
            ["init", "-q", "shop"],
            ["-C", "shop", "remote", "add", "origin", "git@git.example:acme/shop"],
        ):
            measure("git", "-C", folder, *command)
        serving = [ALEMBIC, "serve", "--port", "0", "--no-worker"]
        with subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = re.findall(r"http://\S+/", server.stdout.readline())[0]
                time_events("with a server", ["--server", address], folder / "shop")
            finally:
                server.terminate()
        time_events("on the data folder", [], folder / "shop")


if __name__ == "__main__":
    main()
