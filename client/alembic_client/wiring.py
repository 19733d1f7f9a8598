"""Each coding agent that can be connected: where its settings are, and which of its events call the hook."""

import os
from pathlib import Path
from typing import Any, NamedTuple

TIMEOUT_SECONDS = 10
_NEEDED_VARIABLES = [
    *(f"ALEMBIC_{name}" for name in ("HOME", "TOKEN", "DATABASE_URL", "EMBEDDING_MODEL")),
    *(case(f"{name}_proxy") for name in ("https", "http", "all", "no") for case in (str.upper, str.lower)),
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
]
"""Codex gives an MCP server only the variables that its settings name."""


class Wiring(NamedTuple):
    label: str
    hooks_file: str
    servers_file: str
    events: dict[str, str]
    """The matcher of each event's tools. It is blank where the event has no tool."""
    server_extras: dict[str, Any]


WIRINGS = {
    "claude": Wiring(
        "Claude Code",
        "settings.json",
        ".claude.json",
        {
            "SessionStart": "",
            "SubagentStart": "",
            "UserPromptSubmit": "",
            "PreToolUse": "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|ExitPlanMode|Agent|Task",
            "PostToolUseFailure": "Bash|PowerShell",
            "Stop": "",
            "SessionEnd": "",
        },
        {"type": "stdio"},
    ),
    "codex": Wiring(
        "Codex",
        "hooks.json",
        "config.toml",
        {
            "SessionStart": "",
            "SubagentStart": "",
            "UserPromptSubmit": "",
            "PreToolUse": "^(Bash|apply_patch|update_plan|.*spawn_agent)$",
            "PostToolUse": "Bash",
            "Stop": "",
            "SessionEnd": "",
        },
        {"env_vars": _NEEDED_VARIABLES},
    ),
    "gemini": Wiring(
        "Gemini CLI",
        "settings.json",
        "settings.json",
        {
            "SessionStart": "",
            "BeforeAgent": "",
            "BeforeTool": "^(run_shell_command|write_file|replace)$",
            "AfterTool": "^(run_shell_command|write_file|replace)$",
            "AfterAgent": "",
        },
        {},
    ),
    "copilot": Wiring(
        "Copilot CLI",
        "hooks/alembic.json",
        "mcp-config.json",
        {
            "SessionStart": "",
            "subagentStart": "",
            "userPromptTransformed": "",
            "PreToolUse": "Bash|Edit|Write|Agent",
            "PostToolUse": "bash|powershell|Bash",
            "Stop": "",
        },
        {"type": "stdio", "tools": ["*"]},
    ),
}
AGENTS = {name: wiring.label for name, wiring in WIRINGS.items()}
_FOLDER_VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "copilot": "COPILOT_HOME"}


def make_entry(agent: str, event: str, line: str) -> dict[str, Any]:
    """Return the item of an event's list that runs a line. Copilot has no groups of hooks."""
    matcher = WIRINGS[agent].events[event]
    entry: dict[str, Any] = {"matcher": matcher} if matcher else {}
    timeout = TIMEOUT_SECONDS * 1000 if agent == "gemini" else TIMEOUT_SECONDS
    if (agent, event) == ("codex", "SessionEnd"):  # It allows no more, and warns of more at each start.
        timeout = 3
    hook = {"type": "command", "command": line, "timeout": timeout}
    return entry | (hook if agent == "copilot" else {"hooks": [hook]})


def find_folder(agent: str) -> Path:
    if agent == "gemini":  # Its variable stands for the home folder.
        return Path(os.environ.get("GEMINI_CLI_HOME") or "~", ".gemini").expanduser()
    return Path(os.environ.get(_FOLDER_VARIABLES[agent]) or f"~/.{agent}").expanduser()


def find_hooks_file(agent: str) -> Path:
    return find_folder(agent) / WIRINGS[agent].hooks_file


def find_servers_file(agent: str) -> Path:
    is_at_home = agent == "claude" and not os.environ.get(_FOLDER_VARIABLES[agent])
    return (Path.home() if is_at_home else find_folder(agent)) / WIRINGS[agent].servers_file
