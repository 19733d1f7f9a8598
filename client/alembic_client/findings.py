"""The lines of a change that go against a record."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from alembic_client.copy import Copy, Entry
from alembic_client.cues import code
from alembic_client.cues.matching import Projects, find_against_command, find_against_edit
from alembic_client.diffs import Change

MAX_LINES = 10
"""For one record in one file."""


class Finding(NamedTuple):
    entry: Entry
    path: str
    line: int


def list_findings(copy: Copy, projects: Projects, change: Change) -> list[Finding]:
    findings = []
    for entry, cue in find_against_edit(copy, projects, change.edit):
        lines = _find_code(entry, change) if cue else _find_commands(copy, projects, entry, change)
        numbers = list(islice(lines, MAX_LINES)) or [min(change.added.values())]
        findings += [Finding(entry, change.edit.path, number) for number in numbers]
    return sorted(findings, key=lambda one: (one.line, one.entry["id"]))


def _find_code(entry: Entry, change: Change) -> Iterator[int]:
    """Yield the added lines without which the file would have less of a record's code."""
    path, old, new = change.edit.path, change.edit.old, change.edit.new
    cues = [cue for cue in entry["when"]["code"] if code.adds_text(cue, path, old, new)]
    lines = new.split("\n")
    for index, number in change.added.items():
        for cue in cues:
            start = cue.strip().partition("\n")[0]
            if start not in lines[index]:
                continue
            without = [*lines[:index], lines[index].replace(start, ""), *lines[index + 1 :]]
            if code.adds_text(cue, path, "\n".join(without), new):
                yield number
                break


def _find_commands(copy: Copy, projects: Projects, entry: Entry, change: Change) -> Iterator[int]:
    """Yield the added lines on which one of a record's commands starts."""
    lines = change.edit.new.split("\n")
    for index, number in change.added.items():
        end = index + 1
        while end < len(lines) and lines[end - 1].endswith("\\"):
            end += 1
        command = code.strip_lead("\n".join(lines[index:end]))
        if entry in find_against_command(copy, projects, command):
            yield number
