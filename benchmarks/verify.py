"""How long `alembic verify` takes for 1,000 records in a repository of 10,000 files: python -m benchmarks.verify

Each time is given with its ratio to one `git grep` of the whole repository.
"""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import report, scratch, start_django

FILES, RECORDS, PROJECT = 10_000, 1000, "github.com/acme/large"


def run(folder: Path, *command: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def commit(folder: Path, numbers: range, limit: int) -> None:
    for number in numbers:
        path = folder / f"part_{number % 100}" / f"module_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"def step_{number}_{n}():\n    return {limit}\n\n\n" for n in range(20)))
    run(folder, "git", "add", "-A")
    run(
        folder, "git", "-c", "user.name=a", "-c", "user.email=a@b", "-c", "gc.auto=0", "commit", "-qm", "Work"
    )
    run(folder, "git", "update-ref", "refs/remotes/origin/main", "HEAD")


def main() -> None:
    with scratch() as home:
        start_django()
        from foundation.accounts.actors import COMMAND_LINE
        from memory.core.records import Store
        from memory.models import Grounding
        from memory.services import add_record

        (clone := Path(home, "clone")).mkdir()
        run(clone, "git", "init")
        run(clone, "git", "remote", "add", "origin", f"https://{PROJECT}.git")
        commit(clone, range(FILES), 1)
        for number in range(RECORDS):
            record = {"fact": f"step_{number}_3 returns the limit.", "project": PROJECT}
            add_record(actor=COMMAND_LINE, store=Store.SEMANTIC, space="team", record=record)
        verify = (sys.executable, "-m", "alembic_site", "verify", "--write")
        first = run(clone, *verify)
        commit(clone, range(10), 2)
        later, grep = run(clone, *verify), run(clone, "git", "grep", "-F", "step_1_3", "HEAD")
        changed = Grounding.objects.filter(state="changed").count()
        report("the first time", seconds=round(first, 1), ratio=round(first / grep, 1))
        report("after one commit", seconds=round(later, 1), ratio=round(later / grep, 1), changed=changed)


if __name__ == "__main__":
    main()
