"""The files that a rule applies to, as the patterns of a cue."""

import re

from alembic_client.documents.markup import read_field

MAX_GLOBS, MAX_GLOB = 30, 300
_GLOB = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_EVERYTHING = ("*", "**", "**/*")


def read_globs(front: str, folder: str) -> list[str]:
    """Read Claude Code's `paths`, Cursor's `globs` or Copilot's `applyTo`, for a document that governs `folder`."""
    given = next(filter(None, (read_field(front, name) for name in ("paths", "globs", "applyTo"))), "")
    if read_field(front, "alwaysApply").lower() == "true" or given in ("null", "~"):
        given = ""
    if given.startswith("[") and given.endswith("]"):
        given = given[1:-1]
    typed = (one.strip().removeprefix("- ").strip(" \t\"'") for one in _GLOB.findall(given[:10_000]))
    globs = [glob for one in typed if one for glob in _expand(one)]
    if not globs or any(one in _EVERYTHING for one in globs):
        globs = ["**"] if folder else []
    placed = (_place(one, folder) for one in globs)
    return [one for one in dict.fromkeys(placed) if len(one) <= MAX_GLOB][:MAX_GLOBS]


def _place(glob: str, folder: str) -> str:
    if not folder:
        return glob
    sign, glob = "!" * glob.startswith("!"), glob.removeprefix("!")
    return f"{sign}{folder}/{'' if '/' in glob or glob == '**' else '**/'}{glob.lstrip('/')}"


def _expand(glob: str) -> list[str]:
    """Write out `*.{ts,tsx}`, since a cue has no braces."""
    globs = [glob]
    while any(map(_CHOICE.search, globs)):
        globs = [one for glob in globs for one in _expand_first(glob)][:MAX_GLOBS]
    return globs


def _expand_first(glob: str) -> list[str]:
    if not (found := _CHOICE.search(glob)):
        return [glob]
    return [glob[: found.start()] + one.strip() + glob[found.end() :] for one in found[1].split(",")]
