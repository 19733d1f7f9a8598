"""A hook's CPU time beside that of starting Python with an HTTP client: python -m benchmarks.hook"""

import json
import os
import re
import statistics
import subprocess
import sys

from benchmarks.harness import ALEMBIC, MODEL, measure, report, scratch

RUNS = 20


def main() -> None:
    with scratch() as folder:
        os.environ["ALEMBIC_EMBEDDING_MODEL"] = MODEL
        record = json.dumps({"decision": "The order queue runs on Postgres, and not on Redis."})
        for command in (("memory", "decision", "add", "--space", "team", "--record", record), ("index",)):
            measure(ALEMBIC, *command)
        measure(ALEMBIC, "user", "add", "ada", "--role", "admin")
        os.environ["ALEMBIC_TOKEN"] = json.loads(measure(ALEMBIC, "token", "create", "ada", "--json").output)[
            "token"
        ]
        for command in (["init", "-q"], ["remote", "add", "origin", "git@git.example:acme/shop.git"]):
            measure("git", "-C", folder, *command)
        with subprocess.Popen(
            [ALEMBIC, "serve", "--port", "0", "--no-worker"], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                assert server.stdout
                address = re.findall(r"http://\S+/", server.stdout.readline())[0]
                bare, runs = [], {"with a server": [], "on the data folder": []}
                for number in range(RUNS):
                    bare.append(measure(sys.executable, "-c", "import json, urllib.request").cpu)
                    for name, flags in zip(runs, (["--server", address], []), strict=True):
                        event = {
                            "hook_event_name": "UserPromptSubmit",
                            "session_id": f"{name} {number}",
                            "cwd": str(folder),
                        }
                        event["prompt"] = "Move the order queue to Redis, with the password from the vault"
                        runs[name].append(measure(ALEMBIC, "hook", *flags, stdin=json.dumps(event)))
            finally:
                server.terminate()
    for name, some in runs.items():
        cpu, wall = statistics.median(one.cpu for one in some), statistics.median(one.wall for one in some)
        answered = sum("Postgres" in one.output for one in some)
        report(
            name, cpu=cpu, times_bare=cpu / statistics.median(bare), wall=wall, answered=f"{answered}/{RUNS}"
        )


if __name__ == "__main__":
    main()
