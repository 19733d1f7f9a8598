"""Merging our hooks, MCP server and skill into a coding agent's own settings, and taking them out again."""

import json
import os
import re
import shlex
import sys
import time
import tomllib
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from foundation.core.errors import Invalid
from foundation.files.decoding import decode
from foundation.laptop import connections_path, find_home

AGENTS = {"claude": "Claude Code", "codex": "Codex"}
NAME = "alembic"
SKILL = Path(__file__).with_name("plugin") / "skills" / "alembic-distill" / "SKILL.md"
EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
_OUR_HOOK = re.compile(r"[^;&|]*?\balembic(?:-hermes|_site)?'? hook(?: --\w+ [^\s;&|]+)*")
_PASSED_ON = ("HOME", "TOKEN", "DATABASE_URL", "EMBEDDING_MODEL")
Settings = MutableMapping[str, Any]


@dataclass(frozen=True)
class FileChange:
    path: Path
    text: str | None
    """None removes the file."""
    summary: str
    """Only our part, since the rest of the file may hold secrets."""
    is_secret: bool = False

    def write(self) -> None:
        path = self.path.resolve()  # Settings are often links into a repository of dotfiles.
        if path.exists() and not self.is_secret:
            (kept := find_home() / "before-connect").mkdir(0o700, parents=True, exist_ok=True)
            (kept / f"{time.strftime('%Y%m%dT%H%M%S')}-{path.name}").write_bytes(path.read_bytes())
        if self.text is None:
            path.unlink(missing_ok=True)
            if path.name == SKILL.name and not any(path.parent.iterdir()):
                path.parent.rmdir()
            return
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        draft.touch(path.stat().st_mode & 0o777 if path.exists() and not self.is_secret else 0o600)
        draft.write_bytes(
            self.text.encode(errors="backslashreplace")
        )  # Which is JSON's own way with half a character.
        draft.replace(path)


@dataclass(frozen=True)
class Setup:
    agent: str
    server: str = ""
    employee: str = ""

    def command(self, verb: str) -> list[str]:
        """By its full path, since an agent's PATH may not be the shell's."""
        options = {"--server": self.server, "--employee": self.employee}
        program = Path(sys.executable).with_name("alembic-hermes")
        start = [str(program)] if program.exists() else [sys.executable, "-P", "-m", "alembic_site"]
        return [*start, verb, *(word for pair in options.items() if pair[1] for word in pair)]

    @property
    def environment(self) -> dict[str, str]:
        return {"ALEMBIC_HOME": str(find_home())} if os.environ.get("ALEMBIC_HOME") else {}

    @property
    def hook_line(self) -> str:
        variables = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        return " ".join([*variables, shlex.join(self.command("hook"))])


def plan_changes(setup: Setup, connection: dict[str, Any] | None) -> list[FileChange]:
    """`connection` has the token and what to capture. None plans the removal. Nothing is written."""
    is_on, is_claude = connection is not None, setup.agent == "claude"
    variable, folder = _find_variable(setup.agent), _find_folder(setup.agent)
    program, *arguments = setup.command("mcp")
    server: dict[str, Any] = {"command": program, "args": arguments}
    server |= {"env": setup.environment} if setup.environment else {}
    server |= {"type": "stdio"} if is_claude else {"env_vars": [f"ALEMBIC_{name}" for name in _PASSED_ON]}
    servers = (folder if variable else Path.home()) / ".claude.json" if is_claude else folder / "config.toml"
    skill = folder / "skills" / SKILL.parent.name / SKILL.name
    text = SKILL.read_text(encoding="utf-8")
    if setup.server:
        text += f"\nThis person's server is {setup.server}\n"
    if connection and connection["space"]:
        text += f"\nTheir sessions go to the space `{connection['space']}`, so distil that unless they name another.\n"
    is_skill_same = (skill.read_bytes() if skill.exists() else None) == (text.encode() if is_on else None)
    verb = "set" if is_on else "remove"
    changes = [
        _edit(
            folder / ("settings.json" if is_claude else "hooks.json"),
            lambda settings: _put_hooks(settings, setup.hook_line if is_on else None),
            f"{verb} the hooks for {', '.join(EVENTS)}" + f": {setup.hook_line}" * is_on,
        ),
        _edit(
            servers,
            lambda settings: _put(
                settings, "mcpServers" if is_claude else "mcp_servers", server if is_on else None
            ),
            f"{verb} the MCP server {NAME}" + f": {shlex.join(setup.command('mcp'))}" * is_on,
        ),
        None if is_skill_same else FileChange(skill, text if is_on else None, f"{verb} the distilling skill"),
        _edit(
            connections_path(),
            lambda settings: _put_connection(settings, setup, connection),
            f"{'keep' if is_on else 'forget'} the token and the choice of projects, readable only by you",
        ),
    ]
    return [change for change in changes if change]


def _edit(path: Path, change: Callable[[Settings], None], summary: str) -> FileChange | None:
    """None if it is as it should be. A file that can't be understood is never replaced."""
    saved = path.read_bytes() if path.exists() else b""
    old, is_toml = decode(saved), path.suffix == ".toml"
    try:
        before, after = (tomlkit.parse(old) if is_toml else json.loads(old.strip() or "{}") for _ in range(2))
        change(after)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Invalid(
            f"{path} is not valid, or not of the usual shape. Mend it; nothing was changed."
        ) from None
    if before == after:
        return None
    new = tomlkit.dumps(after) if is_toml else json.dumps(after, indent=2, ensure_ascii=False) + "\n"
    if is_toml and tomllib.loads(new) != after.unwrap():
        raise Invalid(
            f"{path} can't be changed safely. Write its servers as [mcp_servers.NAME]; nothing was changed."
        )
    is_empty = new.strip() in ("", "{}") and not path.is_symlink()
    new = new.replace("\n", "\r\n") if b"\r\n" in saved else new
    return FileChange(path, None if is_empty else new, summary, path == connections_path())


def _put(settings: Settings, section: str, value: object, name: str = NAME) -> None:
    if isinstance(value, dict) and _is_dotted(settings, section):  # A table would take in the keys after it.
        settings[section][name] = tomlkit.inline_table()
        settings[section][name].update(value)
    elif value:
        settings.setdefault(section, {})[name] = value
    elif settings.get(section, {}).pop(name, None) is not None and not settings[section]:
        del settings[section]


def _is_dotted(settings: Settings, section: str) -> bool:
    lines = settings.body if isinstance(settings, tomlkit.TOMLDocument) else ()
    return any(key and key.key == section and key.is_dotted() for key, _ in lines)


def _put_hooks(settings: Settings, line: str | None) -> None:
    for event in EVENTS:
        groups, kept = settings.get("hooks", {}).get(event, []), []
        for group in groups:
            hooks = group.get("hooks", [])
            others = [hook for hook in hooks if not _OUR_HOOK.fullmatch(hook.get("command", ""))]
            kept += [group] if others == hooks else [group | {"hooks": others}] * bool(others)
        ours = {"hooks": [{"type": "command", "command": line, "timeout": 3}]}
        if not (line and ours in groups and len(groups) == len(kept) + 1) and (line or kept != groups):
            _put(settings, "hooks", kept + [ours] * bool(line), event)


def _put_connection(settings: Settings, setup: Setup, connection: dict[str, Any] | None) -> None:
    """An agent has one server. A server's token stays for as long as any agent uses it."""
    for server, known in list(settings.items()):
        known["agents"].pop(setup.agent, None)
        if not known["agents"]:
            del settings[server]
    if connection is not None:
        agents = settings.get(setup.server, {}).get("agents", {})
        agents[setup.agent] = {"projects": connection["projects"], "space": connection["space"]}
        settings[setup.server] = {"token": connection["token"], "agents": agents}


def are_hooks_off(agent: str) -> bool:
    path = _find_folder(agent) / "settings.json"
    return (
        agent == "claude"
        and path.exists()
        and bool(json.loads(decode(path.read_bytes())).get("disableAllHooks"))
    )


def _find_variable(agent: str) -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR" if agent == "claude" else "CODEX_HOME", "")


def _find_folder(agent: str) -> Path:
    return Path(_find_variable(agent) or f"~/.{agent}").expanduser()
