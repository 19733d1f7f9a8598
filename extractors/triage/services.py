"""Triage for every entrance. It stores nothing and spends nothing, so any role may use it."""

from pathlib import Path

from django.conf import settings

from extractors.triage.core.issues import Issue
from extractors.triage.core.rules import MAX_RULES_BYTES, load_rules
from extractors.triage.core.verdict import Verdict, judge

TEAM_RULES = "triage.yaml"


def triage(issues: Issue | list[Issue], *, rules_file: Path | None = None) -> Verdict | list[Verdict]:
    """Judge one issue, or a list of them.

    The team's file is read on every call, so that an edit needs no restart.
    """
    team = settings.HOME / TEAM_RULES
    extensions = [(f"the data folder's {TEAM_RULES}", _read(team))] if team.is_file() else []
    if rules_file:
        extensions.append((str(rules_file), _read(rules_file)))
    rules = load_rules(*extensions)
    return [judge(issue, rules) for issue in issues] if isinstance(issues, list) else judge(issues, rules)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_RULES_BYTES + 1)
