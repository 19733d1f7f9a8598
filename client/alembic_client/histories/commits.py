"""The commits that an action made, which git names in what it prints."""

import re

COMMIT = r"[0-9a-f]{7,64}"
MAX_COMMITS = 20
_COMMITTING = re.compile(r"\bgit\b[^\n|;&]{0,300}?\s(?:commit|cherry-pick|revert|rebase|merge)(?![\w-])")
# As in `[main (root-commit) abc1234] Subject` and `[detached HEAD abc1234] Subject`, in any language.
_SUMMARY = re.compile(rf"^\[[^\s\[][^\n\[\]]{{0,300}} ({COMMIT})\] ", re.MULTILINE)


def can_commit(command: str) -> bool:
    """Whether a command may make a commit. Another may print the same words from a log."""
    return "git" in command and _COMMITTING.search(command) is not None


def find_commits(output: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_SUMMARY.findall(output)))[:MAX_COMMITS]


def as_commit(value: object) -> str:
    """Return a commit's hash, or nothing for any other value."""
    return value if isinstance(value, str) and re.fullmatch(COMMIT, value) else ""
