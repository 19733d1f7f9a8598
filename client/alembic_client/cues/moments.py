"""What a coding agent is doing when it calls the hook, whichever agent it is."""

import os
import re
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

from alembic_client.cues.commands import is_prefix, name_program, split_commands

MAX_FILE_BYTES, MAX_DOCUMENTS = 2_000_000, 20
SHELL_TOOLS = {
    "bash", "exec", "exec_command", "execute_command", "local_shell", "local_shell_call", "powershell",
    "run_in_terminal", "run_shell_command", "run_terminal_cmd", "shell", "shell_command", "terminal",
}  # fmt: skip
_TASK_TOOLS = {"agent", "task"}
# What these print is a file or a history, so an error's text in it is no failure.
_READERS = {"cat", "cd", "echo", "grep", "head", "jq", "less", "ls", "nl", "rg", "sed", "tail", "wc"}
_READING_GIT = {"blame", "diff", "grep", "log", "show"}
_DOCUMENT = r"""\b(?:cat|tee) ([^\n]{0,500}?<<-? *['"]?(\w+)['"]?[^\n]{0,500})\n"""
_PATCHED_FILE = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|(Move to)): (.+)")


class Kind(StrEnum):
    START = "start"
    SUBAGENT = "subagent"
    PROMPT = "prompt"
    CALL = "call"
    FAILURE = "failure"
    END = "end"


KINDS = {
    "sessionstart": Kind.START,
    "subagentstart": Kind.SUBAGENT,
    "userpromptsubmit": Kind.PROMPT,
    "beforeagent": Kind.PROMPT,
    "beforesubmitprompt": Kind.PROMPT,
    "pretooluse": Kind.CALL,
    "beforetool": Kind.CALL,
    "posttooluse": Kind.FAILURE,
    "posttoolusefailure": Kind.FAILURE,
    "aftertool": Kind.FAILURE,
    "stop": Kind.END,
    "sessionend": Kind.END,
    "afteragent": Kind.END,
}


class Edit(NamedTuple):
    path: str
    old: str
    new: str
    is_whole: bool = False
    """It takes the place of all that the file holds."""

    @property
    def added(self) -> str:
        """The lines that are new, or that there are more of."""
        left: dict[str, int] = {}
        for line in self.old.split("\n"):
            left[line] = left.get(line, 0) + 1
        lines = []
        for line in self.new.split("\n"):
            left[line] = left.get(line, 0) - 1
            if left[line] < 0:
                lines.append(line)
        return "\n".join(lines) + "\n"


class Moment(NamedTuple):
    kind: Kind
    source: str = ""
    """Why a session started: startup, resume, clear or compact."""
    prompt: str = ""
    command: str = ""
    edits: tuple[Edit, ...] = ()
    plan: str = ""
    task: str = ""
    """What a subagent is about to be asked."""
    error: str = ""


def read_moment(event: dict[str, Any]) -> Moment | None:
    """The moment of a hook's event, or None if memory has nothing to say to it. Paths are as the agent gave them."""
    kind = KINDS.get(_text(event, "hook_event_name").lower())
    tool, given = _text(event, "tool_name").lower(), event.get("tool_input")
    given = given if isinstance(given, dict) else {"input": given}
    if kind == Kind.CALL:
        return _read_call(tool, given)
    if kind == Kind.FAILURE:
        error = _read_error(event, _text(given, "command")) if tool in SHELL_TOOLS else ""
        may_be_awaited = event["hook_event_name"] == "AfterTool"  # Gemini CLI hears of a call only then.
        return Moment(kind, error=error) if error or may_be_awaited else None
    return Moment(kind, source=_text(event, "source"), prompt=_text(event, "prompt")) if kind else None


def _text(given: dict[str, Any], *keys: str) -> str:
    found = next((given[key] for key in keys if isinstance(given.get(key), str)), "")
    return found.replace("\r\n", "\n")


def _read_call(tool: str, given: dict[str, Any]) -> Moment | None:
    command = _text(given, "command", "input", "patch")
    if "*** Begin Patch" in command and (tool not in SHELL_TOOLS or "apply_patch" in command):
        return Moment(Kind.CALL, edits=read_patch(command))
    if tool in SHELL_TOOLS:
        return Moment(Kind.CALL, command=command, edits=_read_documents(command))
    if tool in _TASK_TOOLS or tool.endswith("spawn_agent"):  # Codex puts a namespace before the name.
        return Moment(Kind.CALL, task=_text(given, "prompt", "message") or " ")
    if tool in ("exitplanmode", "update_plan"):
        steps = given["plan"] if isinstance(given.get("plan"), list) else []
        listed = "\n".join(_text(step, "step") for step in steps if isinstance(step, dict))
        return Moment(Kind.CALL, plan=_text(given, "plan") or listed)
    path = _text(given, "file_path", "notebook_path", "path")
    changes = given["edits"] if isinstance(given.get("edits"), list) else [given]
    new_keys = ("new_string", "new_str", "content", "file_text", "new_source")
    is_whole = "content" in given or "file_text" in given
    edits = tuple(
        Edit(path, _text(change, "old_string", "old_str"), _text(change, *new_keys), is_whole)
        for change in changes
        if isinstance(change, dict) and any(key in change for key in new_keys)
    )
    return Moment(Kind.CALL, edits=edits) if path and edits else None


def _read_documents(command: str) -> tuple[Edit, ...]:
    """The files that a command writes from here-documents, as in `cat > FILE <<EOF`."""
    edits = []
    for opening in islice(re.finditer(_DOCUMENT, command), MAX_DOCUMENTS):
        if target := re.search(r"""((?<!\d)>>? *|^(?:-a )?)['"]?([\w./~-]+\w)""", opening[1]):
            text = command[opening.end() :].partition(f"\n{opening[2]}")[0]
            edits.append(Edit(target[2], "", text, is_whole=target[1].strip() in (">", "")))
    return tuple(edits)


def _read_error(event: dict[str, Any], command: str) -> str:
    """A failed command's output. Codex doesn't say whether a command failed, so there it is any that does work."""
    if event["hook_event_name"].lower() == "posttoolusefailure":
        return _text(event, "error", "error_message")
    response = event.get("tool_response", event.get("tool_result"))
    if isinstance(response, dict):
        output = _text(response, "llmContent", "text_result_for_llm", "textResultForLlm")
        return output if re.search(r"(?i)exit code:? -?[1-9]", output) else ""
    is_reading = all(
        name_program(words[0]) in _READERS or (words[0] == "git" and _READING_GIT.intersection(words[1:3]))
        for words in split_commands(command)
        if not is_prefix(words[0])
    )
    return response if isinstance(response, str) and not is_reading else ""


def read_patch(patch: str) -> tuple[Edit, ...]:
    """The edits of a patch in the form that Codex writes."""
    files: list[tuple[str, list[str]]] = []
    for line in patch.split("\n"):
        if named := _PATCHED_FILE.match(line):
            lines = files.pop()[1] if named[1] and files else []
            files.append((named[2].strip(), lines))
        elif files and not line.startswith(("***", "@@")):
            files[-1][1].append(line)
    return tuple(
        Edit(path, _keep(lines, "-"), _keep(lines, "+"), is_whole=f"*** Add File: {path}\n" in patch)
        for path, lines in files
    )


def _keep(lines: list[str], sign: str) -> str:
    return "\n".join(line[1:] for line in lines if line[:1] in (sign, " "))


def widen(edit: Edit) -> Edit:
    """The edit as one of its whole file, which shows what is inside a comment and what was there already."""
    if not os.path.isfile(edit.path) or os.path.getsize(edit.path) > MAX_FILE_BYTES:
        return edit
    with open(edit.path, encoding="utf-8-sig", errors="replace") as file:
        whole = file.read()
    if edit.is_whole:
        return edit._replace(old=whole)
    if edit.old and edit.old in whole:
        return Edit(edit.path, whole, whole.replace(edit.old, edit.new))
    return edit
