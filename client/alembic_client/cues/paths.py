"""Matching a file's path with cues, which are gitignore patterns.

They are matched here and not by a library, since importing one would take longer than all the rest of a hook.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase


def matches_paths(patterns: Sequence[str], path: str) -> bool:
    """Whether the patterns cover a path in the repository. The last that matches decides, and `!` excludes."""
    for pattern in reversed(patterns):
        if _matches(pattern.removeprefix("!"), path.split("/")):
            return not pattern.startswith("!")
    return all(pattern.startswith("!") for pattern in patterns)


def find_key(pattern: str) -> str:
    """A part of the pattern that `list_keys` gives for every path that it matches, by which it is looked up."""
    parts = _split(pattern)
    if plain := [part for part in parts if not _has_wildcard(part)]:
        return plain[-1]
    _, dot, ending = parts[-1].rpartition(".")
    return f".{ending}" if dot and not _has_wildcard(ending) else ""


def list_keys(path: str) -> list[str]:
    parts = path.split("/")
    return ["", *parts, *(f".{part.rpartition('.')[2]}" for part in parts if "." in part)]


def _split(pattern: str) -> list[str]:
    """A pattern with no slash but at its end matches at any depth."""
    pattern = pattern.strip().replace("\\", "/")
    parts = pattern.removeprefix("./").strip("/").split("/")
    return parts if "/" in pattern.rstrip("/") else ["**", *parts]


def _has_wildcard(part: str) -> bool:
    return any(mark in part for mark in "*?[")


def _matches(pattern: str, names: Sequence[str]) -> bool:
    """A pattern that matches a folder matches all that is in it."""
    reached = {0}
    for part in _split(pattern):
        if part == "**":
            reached = set(range(min(reached), len(names)))
        else:
            reached = {at + 1 for at in reached if at < len(names) and _matches_name(part, names[at])}
        if not reached:
            return False
    return min(reached) < len(names) or not pattern.endswith("/")


def _matches_name(part: str, name: str) -> bool:
    """A name such as `[id].tsx` also matches itself."""
    return part == name or (_has_wildcard(part) and fnmatchcase(name, part))


def names_files(pattern: str) -> bool:
    """Whether a pattern picks files by their name or ending, and not just by their folder."""
    return not pattern.startswith("!") and "." in _split(pattern)[-1].lstrip(".")


def is_about(pattern: str, folder: str) -> bool:
    """Whether what a pattern matches is in this folder of the repository, or holds it."""
    if pattern.startswith("!"):
        return False
    names, parts = folder.split("/"), _split(pattern)
    is_inside = len(parts) >= len(names) and all(map(_matches_name, parts, names)) and "**" not in parts[:1]
    return is_inside or _matches(pattern, [*names, ""])
