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
from itertools import pairwise
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from alembic_client.errors import Conflict, Invalid
from alembic_client.files.decoding import decode
from alembic_client.laptop import connections_path, find_home, read_connections
from alembic_client.wiring import WIRINGS, find_folder, find_hooks_file, find_servers_file, make_entry

NAME = "alembic"
SKILL = Path(__file__).with_name("plugin") / "skills" / "alembic-distill" / "SKILL.md"
WRITE_ATTEMPTS = 5
STALE_LOCK_SECONDS = 10
_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s;&|'"])+"""
_GUARD = "; exit 0"
_OUR_HOOK = re.compile(
    r"""(?:& )?(?P<line>[^;&|]*?\balembic(?:-hermes|_site|_client)?(?i:\.exe)?['"]? hook"""
    rf"(?: --notes| --\w+ {_WORD})*)(?:{_GUARD})?"
)
_GUARDED = ("gemini", "copilot")
"""These agents refuse a tool if its hook fails, as it does once the client has been uninstalled."""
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
            copy = kept / f"{time.strftime('%Y%m%dT%H%M%S')}-{path.parent.name.strip('.')}-{path.name}"
            if not copy.exists():  # Of two changes to one file, the first has the person's own text.
                copy.write_bytes(saved)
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
    notes: bool = False

    def command(self, verb: str) -> list[str]:
        """Return one of our commands by its full path, since an agent's PATH may not be the shell's."""
        program = Path(sys.executable).with_name("alembic-hermes.exe" if is_windows() else "alembic-hermes")
        module = "alembic_client" if self.server else "alembic_site"
        words = [str(program), verb] if program.exists() else [sys.executable, "-P", "-m", module, verb]
        return [*words, *self.options]

    @property
    def options(self) -> list[str]:
        """The options that say whose records are read."""
        words = ["--server", self.server] if self.server else []
        return [*words, "--employee", self.employee] if self.employee else words

    @property
    def environment(self) -> dict[str, str]:
        return {"ALEMBIC_HOME": str(find_home())} if os.environ.get("ALEMBIC_HOME") else {}

    @property
    def hook_line(self) -> str:
        words = self.command("hook")
        if self.notes:
            words.append("--notes")
        if self.agent in _GUARDED:  # The hook can't tell their events from Claude Code's.
            words += ["--for", self.agent]
        if self.environment:  # Shells have no common way to set a variable for one command.
            words += ["--home", str(find_home())]
        return join_words(words)

    @property
    def saved_line(self) -> str:
        """The hook's line as the agent's settings hold it. On Windows, the guarded agents run PowerShell."""
        if self.agent not in _GUARDED:
            return self.hook_line
        return f"& {self.hook_line}{_GUARD}" if is_windows() else f"{self.hook_line}{_GUARD}"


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
    is_on, wiring = connection is not None, WIRINGS[setup.agent]
    program, *arguments = setup.command("mcp")
    server: dict[str, Any] = {"command": program, "args": arguments}
    server |= {"env": setup.environment} if setup.environment else {}
    server |= wiring.server_extras
    section = "mcp_servers" if setup.agent == "codex" else "mcpServers"
    skill = find_folder(setup.agent) / "skills" / SKILL.parent.name / SKILL.name
    text = SKILL.read_text(encoding="utf-8")
    if setup.server:
        text += f"\nIn a terminal, this person adds `--server {setup.server}`.\n"
    if connection and connection["space"]:
        text += f"\nTheir sessions go to the space `{connection['space']}`, so distil that unless they name another.\n"
    hooks_summary = f"the hooks for {', '.join(wiring.events)}"
    server_summary = f"the MCP server {NAME}"
    if is_on:
        hooks_summary += f": {setup.saved_line}"
        server_summary += f": {join_words(setup.command('mcp'))}"
    verb = "set" if is_on else "remove"
    changes = [
        _plan_edit(
            find_hooks_file(setup.agent),
            lambda settings: _put_hooks(settings, setup.agent, setup.saved_line if is_on else None),
            f"{verb} {hooks_summary}",
        ),
        _plan_edit(
            find_servers_file(setup.agent),
            lambda settings: _put(settings, section, server if is_on else None),
            f"{verb} {server_summary}",
        ),
        FileChange(skill, lambda saved: text.encode() if is_on else None, f"{verb} the distilling skill"),
        _plan_edit(
            connections_path(),
            lambda settings: _put_connection(settings, setup, connection),
            f"{'keep' if is_on else 'forget'} any token and the choice of projects, readable only by you",
        ),
    ]
    return [change for change in changes if change.is_needed()]


def _plan_edit(path: Path, change: Callable[[Settings], None], summary: str) -> FileChange:
    return FileChange(path, partial(_revise_settings, path, change), summary, path == connections_path())


def _parse_settings(path: Path, text: str) -> Any:
    """Raise Invalid, with the line and the cause, if the text can't be parsed."""
    try:
        return tomlkit.parse(text) if path.suffix == ".toml" else json.loads(text if text.strip() else "{}")
    except json.JSONDecodeError as error:
        line, before, rest = error.lineno, text[: error.pos].rstrip(), text[error.pos :]
        if rest.startswith(("//", "/*", "#")):
            cause = "JSON allows no comments"
        elif re.match(r",\s*[]}]", rest) or (before.endswith(",") and rest.startswith(("]", "}"))):
            cause = "JSON allows no comma after the last item"
            line = line if rest.startswith(",") else before.count("\n") + 1
        else:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        fault = f", line {line}: {cause}"
    except (ValueError, TOMLKitError) as error:
        fault = f": {str(error).rstrip('.')}"
    except RecursionError:
        fault = ": It is nested too deeply"
    raise Invalid(f"{path}{fault}. Mend it; nothing was changed.")


def _describe_shape(settings: object) -> str:
    """Say which part of a parsed file is not of the kind that the agents document."""
    if not isinstance(settings, dict):
        return "The file must hold an object."
    for key in ("hooks", "mcpServers", "mcp_servers", "permissions"):
        if not isinstance(settings.get(key, {}), dict):
            return f'"{key}" must be an object.'
    for event, entries in settings.get("hooks", {}).items():
        if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
            return f'"hooks.{event}" must be a list of objects.'
    return "One of its hooks or servers has an unusual shape."


def _revise_settings(path: Path, change: Callable[[Settings], None], saved: bytes | None) -> bytes | None:
    """Return a settings file with the change made. Raise Invalid if the file can't be understood."""
    old, is_toml = decode(saved or b""), path.suffix == ".toml"
    before, after = (_parse_settings(path, old) for _ in range(2))
    try:
        change(after)
    except (ValueError, TypeError, AttributeError):
        raise Invalid(f"{path}: {_describe_shape(before)} Mend it; nothing was changed.") from None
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


def _put_hooks(settings: Settings, agent: str, line: str | None) -> None:
    for event in WIRINGS[agent].events:
        entries, kept = settings.get("hooks", {}).get(event, []), []
        for entry in entries:
            hooks = _list_hooks(entry)
            others = [hook for hook in hooks if not _OUR_HOOK.fullmatch(hook.get("command", ""))]
            if others == hooks:
                kept.append(entry)
            elif others:
                kept.append(entry | {"hooks": others})
        ours = make_entry(agent, event, line or "")
        is_in_place = ours in entries and len(entries) == len(kept) + 1
        if line and not is_in_place:
            _put(settings, "hooks", [*kept, ours], event)
        elif not line and kept != entries:
            _put(settings, "hooks", kept, event)
    if agent == "copilot" and line:
        settings["version"] = 1
    elif agent == "copilot" and list(settings) == ["version"]:
        settings.clear()


def _list_hooks(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the hooks of an item in an event's list, which is a group of them or else is one."""
    return list(entry.get("hooks", [entry]))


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


def _read_hooks(agent: str) -> Any:
    path = find_hooks_file(agent)
    return _parse_settings(path, decode(_read(path) or b""))


def _find_our_words(settings: Settings, event: str) -> list[str]:
    """Return the words of the line by which an event calls our hook, or none if it doesn't."""
    hooks = [hook for entry in settings.get("hooks", {}).get(event, []) for hook in _list_hooks(entry)]
    matches = (_OUR_HOOK.fullmatch(hook.get("command", "")) for hook in hooks)
    return next((shlex.split(found["line"]) for found in matches if found), [])


def read_setup(agent: str) -> Setup:
    """Return how an agent is connected now, as its hook's line says, or else as `connections.json` does."""
    words = []
    with suppress(ValueError, TypeError, AttributeError, Invalid):
        words = _find_our_words(_read_hooks(agent), "SessionStart")
    following = dict(pairwise(words))
    known = next((server for server, one in read_connections().items() if agent in one["agents"]), "")
    return Setup(agent, following.get("--server", known), following.get("--employee", ""), "--notes" in words)


def find_hook_problem(agent: str) -> str:
    """Return why a connected agent won't run our hooks, or "" if it will."""
    again = shlex.join(["alembic", "connect", agent, *read_setup(agent).options, "--write"])
    path, advice = find_hooks_file(agent), f"Run `{again}` again."
    try:
        settings = _read_hooks(agent)
        if settings.get("disableAllHooks"):
            return f"disableAllHooks is set in {path.name}, so {WIRINGS[agent].label} will never run it."
        found = {event: _find_our_words(settings, event) for event in WIRINGS[agent].events}
    except Invalid as error:
        return str(error)
    except (ValueError, TypeError, AttributeError):
        return f"{path}: {_describe_shape(settings)} Mend it."
    if lacking := [event for event, words in found.items() if not words]:
        return f"{path} lacks the hook for {', '.join(lacking)}. {advice}"
    for event, words in found.items():
        program = next(word for word in words if not re.match(r"\w+=", word))
        if not shutil.which(program):
            return f"The hook for {event} runs {program}, which is not there. {advice}"
    return ""
