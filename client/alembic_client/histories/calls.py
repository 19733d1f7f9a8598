"""From any agent's tool call to what is kept of it: a command, a path, a pattern or a URL, and no file's content."""

import re
import shlex
from contextlib import suppress

import orjson

from alembic_client.files.jsonl import has_too_many_values
from alembic_client.histories.actions import Action

REFUSED = "The person refused it."

# In the order in which they say most about a call.
_TELLING = (
    "command", "cmd", "pattern", "url", "query", "file_path", "filePath", "notebook_path", "absolute_path", "path",
    "dir_path", "file", "uri", "patch", "patchText", "input", "plan", "code", "skill", "question", "prompt", "goal",
)  # fmt: skip
_CONTENT = re.compile(r"content|text|body|data|string|str$|source|edits|todos|chars|diff", re.IGNORECASE)
_EDITOR_COMMANDS = ("view", "create", "str_replace", "insert", "undo_edit")
_PATCHED = re.compile(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)", re.MULTILINE)
# A here-document that `cat` or `tee` writes to a file. One that is a commit's message or a script stays.
_WRITTEN_FILE = re.compile(
    r"""^((?=[^\n]*(?:\bcat\b[^\n|]{0,300}>|\btee\b))[^\n]*?<<-? *['"]?(\w+)[^\n]*\n).*?(^\s*\2$|\Z)""",
    re.MULTILINE | re.DOTALL,
)
_SUBMITTING = re.compile(r"(?:^|[|;&])\s*(?:\S*/)?alembic\S* distill submit\b", re.MULTILINE)
_MAX_COMMAND = 20_000
_MAX_VALUE = 200


def read_call(tool: str, arguments: object) -> Action:
    """Return a call's action. `arguments` is an object, or that as JSON, or the tool's one input as text."""
    if isinstance(arguments, str) and not has_too_many_values(arguments) and arguments.startswith("{"):
        with suppress(orjson.JSONDecodeError):
            arguments = orjson.loads(arguments)
    if not isinstance(arguments, dict):
        return Action(tool, _without_files(_as_line(arguments)))
    description = arguments.get("description") or arguments.get("justification")
    return Action(
        tool, _without_files(_find_input(arguments)), description if isinstance(description, str) else ""
    )


def _find_input(arguments: dict[str, object]) -> str:
    if arguments.get("command") in _EDITOR_COMMANDS and "path" in arguments:
        return _as_line(arguments["path"])
    for key in _TELLING:
        if key in arguments and (line := _as_line(arguments[key])):
            return line
    if isinstance(asked := arguments.get("questions"), list):
        return "\n".join(_as_line(one.get("question")) for one in asked if isinstance(one, dict))
    return " ".join(
        f"{key}={value}"
        for key, value in arguments.items()
        if isinstance(value, str | int | float)
        and key != "description"
        and len(str(value)) <= _MAX_VALUE
        and not _CONTENT.search(key)
    )


def _as_line(value: object) -> str:
    match value:
        case str():
            return value
        case [str(), "-lc" | "-c" | "-Command", str(script)]:
            return script
        case list() if all(isinstance(word, str) for word in value):
            return shlex.join(value)
    return ""


def _without_files(text: str) -> str:
    # The reply quotes other sessions, which may be private.
    if " distill submit" in text and _SUBMITTING.search(text):
        return "alembic distill submit …"
    if "*** Begin Patch" in text:  # It may stand in a string of a script.
        return "\n".join(_PATCHED.findall(text if "\n*** " in text else text.replace("\\n", "\n")))
    return _WRITTEN_FILE.sub(r"\1…\n\3", text[:_MAX_COMMAND]) if "<<" in text else text
