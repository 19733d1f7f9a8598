"""Where each agent keeps its history on this machine."""

import os
from collections.abc import Iterator
from pathlib import Path

from alembic_client.files.inputs import File, walk
from alembic_client.histories.discovery import is_closed


def find_places() -> dict[str, list[Path]]:
    """Return the usual places that exist, by format."""
    hermes = _folder(
        "HERMES_HOME", f"{_folder('LOCALAPPDATA', '~')}/hermes" if os.name == "nt" else "~/.hermes"
    )
    opencode = _folder("XDG_DATA_HOME", "~/.local/share") / "opencode"
    codex = _folder("CODEX_HOME", "~/.codex")
    usual = {
        "claude": [_folder("CLAUDE_CONFIG_DIR", "~/.claude") / "projects"],
        "codex": [codex / "sessions", codex / "archived_sessions"],
        "gemini": [_folder("GEMINI_CLI_HOME", "~") / ".gemini/tmp"],
        "copilot": [_folder("COPILOT_HOME", "~/.copilot") / "session-state"],
        "pi": [
            _folder("PI_CODING_AGENT_SESSION_DIR", _folder("PI_CODING_AGENT_DIR", "~/.pi/agent") / "sessions")
        ],
        "cursor": [Path(os.path.expanduser("~/.cursor/projects"))],  # noqa: PTH111
        "hermes": [hermes / "state.db", *sorted(hermes.glob("profiles/*/state.db"))],
        "opencode": [opencode / name]
        if (name := os.environ.get("OPENCODE_DB"))
        else sorted(opencode.glob("opencode*.db")),
    }
    # Unlike Path.exists, this takes a folder that may not be entered for one that isn't there.
    present = {name: list(filter(os.path.exists, paths)) for name, paths in usual.items()}
    return {name: paths for name, paths in present.items() if paths}


def list_history(paths: list[Path]) -> Iterator[File]:
    for path in paths:
        yield from walk(path, prune=is_closed)


def _folder(variable: str, default: str | Path) -> Path:
    # Path.expanduser raises for a name that is no user's.
    return Path(os.path.expanduser(os.environ.get(variable, "").strip() or default)).absolute()  # noqa: PTH111
