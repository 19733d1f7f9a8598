"""Everything that the command line prints passes through here, so text never acts on a terminal."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from alembic_client.errors import Problem
from alembic_client.progress import Progress, no_progress
from alembic_client.text import counted, printable, shorten


def say(text: str = "", *, end: str = "\n") -> None:
    print(printable(text), end=end, flush=True)


def note(text: str) -> None:
    print(printable(" ".join(text.split())), file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    note(message)
    sys.exit(1)


def emit(as_json: bool, data: object, text: str) -> None:
    if as_json:
        print(json.dumps(data, indent=2 if sys.stdout.isatty() else None), flush=True)
    else:
        say(text)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> str:
    """Return plain columns, one line a row, so that `grep` and `cut` work. The last column is shortened."""
    cells = [
        [*(printable(" ".join(str(cell).split())) for cell in row[:-1]), shorten(str(row[-1]), 100)]
        for row in rows
    ]
    if not cells:
        return empty
    lines = [[heading.upper() for heading in headings], *cells]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def describe_problem(problem: Problem) -> str:
    line = f":{problem['line']}" if problem["line"] else ""
    return f"{problem['path']}{line}: {problem['reason']}"


def emit_import(as_json: bool, report: Mapping[str, Any], text: str, *, failed: bool) -> None:
    """Print an import's report and its problems. If it failed, the last line says why."""
    problems = [describe_problem(problem) for problem in report["problems"]]
    ending = "" if report["written"] or failed else "\nThis was a preview. Add --write to save."
    emit(as_json, report, text.strip("\n") + ending)
    if not as_json:
        for warning in report.get("warnings", ()):
            note(f"Warning: {describe_problem(warning)}")
        for line in problems[1 if failed else 0 :]:
            note(line)
    if failed:
        fail(problems[0] + (f" ({counted(len(problems), 'problem')} in all.)" if problems[1:] else ""))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, what: bar.update(
            task, completed=done, total=total, description=printable(shorten(what, 60))
        )


CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "JENKINS_URL", "TF_BUILD", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID")


def is_ci() -> bool:
    """Whether the output goes to a job's log, which others read. Private records stay out of it."""
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in CI_VARIABLES)
