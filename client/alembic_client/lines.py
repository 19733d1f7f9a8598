"""What a clone can tell of a file and a line in it, as names and commits."""

import os
import re
from contextlib import suppress

from alembic_client.anchors.names import find_definition
from alembic_client.errors import Conflict
from alembic_client.git import Git

MAX_NAMES, MAX_FORMER = 5, 20
_PLACE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?:?")


def split_place(given: str) -> tuple[str, int | None]:
    """Split `FILE:LINE`. A column after it, as compilers print one, is dropped."""
    found = _PLACE.fullmatch(given)
    return (found[1], int(found[2])) if found else (given, None)


def list_enclosing(path: str, lines: list[str], number: int) -> list[str]:
    """The names of the definitions that hold a line, from the innermost. It goes by indentation."""
    names, depth = [], float("inf")
    for line in reversed(lines[:number]):
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        if not text or indent >= depth or text.startswith(("#", "//", "/*", "*")):
            continue
        if text.startswith((")", "]", "}", "{")):  # Its definition starts at the same depth.
            depth = indent + 1
            continue
        depth = indent
        if name := _name_defined(path, line[:500], is_nested=indent > 0):
            names.append(name)
    return names[:MAX_NAMES]


def _name_defined(path: str, line: str, *, is_nested: bool) -> str:
    if is_nested and (re.match(r"[^(]*=", line) or re.match(r"\s*[\w.]+\(.*(?<!\{)$", line.rstrip())):
        return ""  # It is a local variable, or a call.
    words = re.findall(r"[^\W\d]\w{0,199}", line)
    defined = [word for word in words if find_definition(word, path, line)]
    return next((word for word in defined if word not in ("func", "function")), "")


def blame(git: Git, path: str, number: int) -> str:
    """The commit that last changed a line of the working tree, or nothing if it is not committed."""
    with suppress(Conflict):
        said = git.run("blame", "--porcelain", "--no-textconv", "-w", f"-L{number},{number}", "--", path)
        commit = said.partition(b" ")[0].decode()
        return commit if commit.strip("0") else ""
    return ""


def list_former_paths(git: Git, path: str) -> list[str]:
    """The paths that a file was renamed from, the latest first."""
    options = ("--follow", "--diff-filter=R", "--name-status", "--format=", "--no-show-signature", "-z")
    with suppress(Conflict):  # A repository may have no commit yet.
        fields = os.fsdecode(git.run("--literal-pathspecs", "log", *options, "--", path)).split("\0")
        return list(dict.fromkeys(fields[1::3]))[:MAX_FORMER]
    return []


def has_history(git: Git, path: str) -> bool:
    """Whether any commit of the clone has touched a path, as one has for a file that was deleted."""
    return bool(git.run("--literal-pathspecs", "rev-list", "--all", "-n", "1", "--", path))
