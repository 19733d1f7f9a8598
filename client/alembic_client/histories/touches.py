"""The files that an action edited, as their repository names them."""

import re

from alembic_client.projects import as_folder

EDITING_TOOLS = {
    "applypatch", "create", "createfile", "edit", "editfile", "multiedit", "notebookedit", "patch", "replace",
    "strreplace", "strreplaceeditor", "write", "writefile",
}  # fmt: skip
"""Each agent's names for them, in lower case and without underscores."""
_WORKTREE = re.compile(
    r".*/(?:\.claude/worktrees|\.worktrees|\.codex/worktrees/[^/]+|\.cursor/worktrees/[^/]+)/[^/]+/"
)


def list_edited(tool: str, given: str, root: str, folder: str) -> list[str]:
    """The paths that an action edited within its session's repository. `root` is that repository's main folder."""
    if tool.lower().replace("_", "") not in EDITING_TOOLS:
        return []
    paths = (
        _make_relative(as_folder(line), as_folder(root), as_folder(folder)) for line in given.splitlines()
    )
    return [path for path in paths if path]


def _make_relative(path: str, root: str, folder: str) -> str:
    if not re.match(r"/|[a-zA-Z]:/", path):
        path = f"{folder}/{path.removeprefix('./')}"
    if worktree := _WORKTREE.match(path):
        return path[worktree.end() :]
    return next((path[len(top) + 1 :] for top in (root, folder) if top and path.startswith(f"{top}/")), "")
