"""Merging our hooks, MCP server and skill into a coding agent's own settings, and taking them out again."""

import json
import os
import re
import shlex
import shutil
import sys
import time
import tomllib
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from alembic_client.errors import Conflict, Invalid
from alembic_client.files.decoding import decode
from alembic_client.laptop import connections_path, find_home

AGENTS = {"claude": "Claude Code", "codex": "Codex"}
NAME = "alembic"
SKILL = Path(__file__).with_name("plugin") / "skills" / "alembic-distill" / "SKILL.md"
EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
WRITE_ATTEMPTS = 5
STALE_LOCK_SECONDS = 10
_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s;&|'"])+"""
_OUR_HOOK = re.compile(
    rf"""[^;&|]*?\balembic(?:-hermes|_site|_client)?(?i:\.exe)?['"]? hook(?: --\w+ {_WORD})*"""
)
_PASSED_ON = ("HOME", "TOKEN", "DATABASE_URL", "EMBEDDING_MODEL")
Settings = MutableMapping[str, Any]


@dataclass(frozen=True)
class FileChange:
    path: Path
    revise: Callable[[bytes | None], bytes | None]
    """Gives what the file should hold, from what it holds now. None stands for no file."""
    summary: str
    """Only our part, since the rest of the file may hold secrets."""
    is_secret: bool = False

    def is_needed(self) -> bool:
        saved = _read(self.path)
        return self.revise(saved) != saved

    def write(self) -> None:
        """Make the change to the file as it is now, since its agent may have written to it since the plan."""
        path = self.path.resolve()  # Settings are often links into a repository of dotfiles.
        for folder in (path.parent, self.path.parent):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        with _lock(self.path):
            if not any(self._try_writing(path) for _ in range(WRITE_ATTEMPTS)):
                raise Conflict(f"{self.path} keeps changing. Close its coding agent, and run this again.")
        if path.name == SKILL.name and not any(path.parent.iterdir()):
            path.parent.rmdir()

    def _try_writing(self, path: Path) -> bool:
        """Return False, and leave the file alone, if a program that takes no lock changed it meanwhile."""
        saved = _read(path)
        if (revised := self.revise(saved)) == saved:
            return True
        mode = 0o600
        if saved is not None and not self.is_secret:
            mode = path.stat().st_mode & 0o777
            (kept := find_home() / "before-connect").mkdir(0o700, parents=True, exist_ok=True)
            (kept / f"{time.strftime('%Y%m%dT%H%M%S')}-{path.name}").write_bytes(saved)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            draft.touch(mode)
            draft.write_bytes(revised or b"")
            if _read(path) != saved:
                return False
            if revised is None:
                path.unlink()
            else:
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        return True


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    """Hold the lock that Claude Code takes to write its settings, which is a folder beside the file."""
    lock, deadline = path.with_name(f"{path.name}.lock"), time.monotonic() + 2 * STALE_LOCK_SECONDS
    while True:
        with suppress(FileExistsError):
            lock.mkdir()
            break
        if time.monotonic() > deadline:
            raise Conflict(f"Another program holds {lock}. Close its coding agent, and run this again.")
        with suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > STALE_LOCK_SECONDS:  # Its holder has died.
                lock.rmdir()
        time.sleep(0.05)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()


@dataclass(frozen=True)
class Setup:
    agent: str
    server: str = ""
    employee: str = ""

    def command(self, verb: str) -> list[str]:
        """Return one of our commands by its full path, since an agent's PATH may not be the shell's."""
        program = Path(sys.executable).with_name("alembic-hermes.exe" if is_windows() else "alembic-hermes")
        module = "alembic_client" if self.server else "alembic_site"
        words = [str(program), verb] if program.exists() else [sys.executable, "-P", "-m", module, verb]
        if self.server:
            words += ["--server", self.server]
        if self.employee:
            words += ["--employee", self.employee]
        return words

    @property
    def environment(self) -> dict[str, str]:
        return {"ALEMBIC_HOME": str(find_home())} if os.environ.get("ALEMBIC_HOME") else {}

    @property
    def hook_line(self) -> str:
        words = self.command("hook")
        if self.environment:  # Shells have no common way to set a variable for one command.
            words += ["--home", str(find_home())]
        return join_words(words)


def is_windows() -> bool:
    return sys.platform == "win32"


def join_words(words: list[str]) -> str:
    """Return a command line. On Windows, an agent may give it to cmd.exe or to Git's bash, so it suits both."""
    if not is_windows():
        return shlex.join(words)
    slashed = [word.replace("\\", "/") for word in words]
    return " ".join(word if re.fullmatch(r"[\w./:@+-]+", word) else f'"{word}"' for word in slashed)


def plan_changes(setup: Setup, connection: dict[str, Any] | None) -> list[FileChange]:
    """Return the changes that connect an agent, or that disconnect it if `connection` is None."""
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
    hooks_summary = f"the hooks for {', '.join(EVENTS)}"
    server_summary = f"the MCP server {NAME}"
    if is_on:
        hooks_summary += f": {setup.hook_line}"
        server_summary += f": {join_words(setup.command('mcp'))}"
    verb = "set" if is_on else "remove"
    changes = [
        _plan_edit(
            _find_hooks_file(setup.agent),
            lambda settings: _put_hooks(settings, setup.hook_line if is_on else None),
            f"{verb} {hooks_summary}",
        ),
        _plan_edit(
            servers,
            lambda settings: _put(
                settings, "mcpServers" if is_claude else "mcp_servers", server if is_on else None
            ),
            f"{verb} {server_summary}",
        ),
        FileChange(skill, lambda saved: text.encode() if is_on else None, f"{verb} the distilling skill"),
        _plan_edit(
            connections_path(),
            lambda settings: _put_connection(settings, setup, connection),
            f"{'keep' if is_on else 'forget'} the token and the choice of projects, readable only by you",
        ),
    ]
    return [change for change in changes if change.is_needed()]


def _plan_edit(path: Path, change: Callable[[Settings], None], summary: str) -> FileChange:
    return FileChange(path, partial(_revise_settings, path, change), summary, path == connections_path())


def _revise_settings(path: Path, change: Callable[[Settings], None], saved: bytes | None) -> bytes | None:
    """Return a settings file with the change made. Raise Invalid if the file can't be understood."""
    old, is_toml = decode(saved or b""), path.suffix == ".toml"
    try:
        before, after = (tomlkit.parse(old) if is_toml else json.loads(old.strip() or "{}") for _ in range(2))
        change(after)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Invalid(
            f"{path} is not valid, or not of the usual shape. Mend it; nothing was changed."
        ) from None
    if before == after:
        return saved
    new = tomlkit.dumps(after) if is_toml else json.dumps(after, indent=2, ensure_ascii=False) + "\n"
    if is_toml and tomllib.loads(new) != after.unwrap():
        raise Invalid(
            f"{path} can't be changed safely. Write its servers as [mcp_servers.NAME]; nothing was changed."
        )
    if new.strip() in ("", "{}") and not path.is_symlink():
        return None
    if saved and b"\r\n" in saved:
        new = new.replace("\n", "\r\n")
    return new.encode(errors="backslashreplace")  # Which is JSON's own way with half a character.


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
            if others == hooks:
                kept.append(group)
            elif others:
                kept.append(group | {"hooks": others})
        ours = {"hooks": [{"type": "command", "command": line, "timeout": 3}]}
        is_in_place = ours in groups and len(groups) == len(kept) + 1
        if line and not is_in_place:
            _put(settings, "hooks", [*kept, ours], event)
        elif not line and kept != groups:
            _put(settings, "hooks", kept, event)


def _put_connection(settings: Settings, setup: Setup, connection: dict[str, Any] | None) -> None:
    """Record an agent's one server. A server's token stays for as long as any agent uses it."""
    for server, known in list(settings.items()):
        known["agents"].pop(setup.agent, None)
        if not known["agents"]:
            del settings[server]
    if connection is not None:
        agents = settings.get(setup.server, {}).get("agents", {})
        agents[setup.agent] = {"projects": connection["projects"], "space": connection["space"]}
        settings[setup.server] = {"token": connection["token"], "agents": agents}


def find_hook_problem(agent: str) -> str:
    """Return why a connected agent won't run our hooks, or "" if it will."""
    path, advice = _find_hooks_file(agent), f"Run `alembic connect {agent} --write` again."
    try:
        settings = json.loads(decode(_read(path) or b"{}"))
        if agent == "claude" and settings.get("disableAllHooks"):
            return "disableAllHooks is set in settings.json, so Claude Code will never run it."
        for event in EVENTS:
            groups = settings.get("hooks", {}).get(event, [])
            lines = [hook.get("command", "") for group in groups for hook in group.get("hooks", [])]
            if not (ours := [line for line in lines if _OUR_HOOK.fullmatch(line)]):
                return f"{path} lacks the hook for {event}. {advice}"
            program = next(word for word in shlex.split(ours[0]) if not re.match(r"\w+=", word))
            if not shutil.which(program):
                return f"The hook for {event} runs {program}, which is not there. {advice}"
    except (ValueError, TypeError, AttributeError, Invalid):
        return f"{path} is not valid, or not of the usual shape. Mend it."
    return ""


def _find_hooks_file(agent: str) -> Path:
    return _find_folder(agent) / ("settings.json" if agent == "claude" else "hooks.json")


def _find_variable(agent: str) -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR" if agent == "claude" else "CODEX_HOME", "")


def _find_folder(agent: str) -> Path:
    return Path(_find_variable(agent) or f"~/.{agent}").expanduser()
