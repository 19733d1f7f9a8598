"""The CPU time of a Stop on a 50 MB transcript: python -m benchmarks.capture [EARLIER_CHECKOUT]

It counts the hook and every process that the hook starts, and not the server. It needs Linux.
"""

import ctypes
import json
import os
import re
import resource
import statistics
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.harness import ALEMBIC, measure, report, scratch
from benchmarks.make_claude_corpus import Corpus, Log

RUNS = 3
SIZE = 50_000_000
START = datetime(2026, 1, 5, tzinfo=UTC)
_PR_SET_CHILD_SUBREAPER = 36
# Runs in a process of its own, which adopts the detached senders so that it can wait for them.
_WAITER = "from benchmarks.capture import wait_for_stops; import sys; wait_for_stops(*sys.argv[1:])"


def wait_for_stops(checkout: str, event: str, times: str, *flags: str) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    environment = os.environ | {"PYTHONPATH": f"{checkout}:{checkout}/client"}
    for _ in range(int(times)):
        command = [sys.executable, "-P", "-m", "alembic_site", "hook", *flags]
        subprocess.run(command, input=event.encode(), env=environment, check=True)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(usage.ru_utime + usage.ru_stime)


def measure_stops(folder: Path, checkout: Path, flags: list[str]) -> dict[str, float]:
    corpus, transcript = Corpus(1), folder / "session.jsonl"
    log = Log(corpus, folder.name, "/srv/shop", START)
    event = json.dumps({"hook_event_name": "Stop", "session_id": "s", "transcript_path": str(transcript)})

    def stop(*, grows: bool, times: int = 1) -> float:
        if grows:
            log.exchange()
            log.save(transcript)
        command = (sys.executable, "-c", _WAITER, checkout, event, times, *flags)
        return float(measure(*command, home=folder / "home").output)

    while log.bytes < SIZE:
        log.exchange()
    os.environ["CLAUDE_PLUGIN_OPTION_SPACE"] = folder.name
    figures = {
        "first": stop(grows=True),
        "grown": statistics.median(stop(grows=True) for _ in range(RUNS)),
        "unchanged": stop(grows=False),
        "five_at_once": stop(grows=True, times=5),
    }
    if (failures := folder / "home" / "hook.log").exists():
        raise SystemExit(failures.read_text())
    return figures


def main() -> None:
    checkouts = {"now": Path(__file__).parent.parent}
    if sys.argv[1:]:
        checkouts["earlier"] = Path(sys.argv[1]).absolute()
    with scratch() as folder:
        measure(ALEMBIC, "user", "add", "ada", "--role", "admin")
        token = json.loads(measure(ALEMBIC, "token", "create", "ada", "--json").output)["token"]
        os.environ.update(ALEMBIC_TOKEN=token, CLAUDE_PLUGIN_OPTION_PROJECTS="shop")
        command = [ALEMBIC, "serve", "--port", "0", "--no-worker"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = re.findall(r"http://\S+/", server.stdout.readline())[0]
                for way, flags in (("server", ["--server", address]), ("folder", [])):
                    for name, checkout in checkouts.items():
                        report(
                            f"{name}, to a {way}", **measure_stops(folder / f"{name}-{way}", checkout, flags)
                        )
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
