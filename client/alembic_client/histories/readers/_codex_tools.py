"""Codex's tool calls and their outputs, which are text that has changed its shape from release to release."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from alembic_client.histories.calls import REFUSED
from alembic_client.histories.commits import find_commits
from alembic_client.histories.history import (
    Entry,
    as_id,
    as_list,
    as_object,
    as_text,
    join_pieces,
    parse_object,
    text_pieces,
)

_OUTPUT_HEAD = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_FAILURE = re.compile(
    r"Script failed|apply_patch verification failed|(?:\w+ )?failed (?:to|in|for) |unsupported call|execution error"
    r"|(?:collab )?[\w/]+ failed: "
)
_REFUSAL = re.compile(r"[^\n]{0,200}(?:rejected|aborted) by (?:the )?user")
_STILL_RUNNING = re.compile(r"(?:Process running with session|Script running with cell) ID (\d+)")
_COMMAND_IN_SCRIPT = re.compile(
    r"""\b(?:cmd|command)["']?\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`)"""
)
_ESCAPE = re.compile(r"\\(.)")
_PATCH = re.compile(r"(?<=\*\*\* Begin Patch).*?(?:\*\*\* End Patch|\Z)", re.DOTALL)
_SCRIPTS_KEPT = 50


@dataclass
class Outcomes:
    """What became of the calls, by their ids.

    A slow command ends in a later call that polls it, and one inside an `exec` script is told of under another id.
    """

    errors: dict[str, str] = field(default_factory=dict)
    printed: dict[str, str] = field(default_factory=dict)
    """Output that names a commit."""
    _starters: dict[str, str] = field(default_factory=dict)
    _polls: dict[str, str] = field(default_factory=dict)
    _scripts: deque[tuple[str, list[str]]] = field(default_factory=lambda: deque(maxlen=_SCRIPTS_KEPT))
    _open_script: str = ""

    def note_call(self, call: str, raw: Entry) -> None:
        if raw.get("name") == "exec":
            self._open_script, script = call, as_text(raw.get("input"))
            self._scripts.appendleft((call, _list_commands(script)))
        elif raw.get("name") in ("write_stdin", "wait"):
            given = parse_object(raw.get("arguments"))
            if starter := self._starters.get(as_id(given.get("session_id") or given.get("cell_id"))):
                self._polls[call] = starter

    def note_output(self, call: str, output: object) -> None:
        starter, text = self._polls.get(call, call), read_output(output)
        if call == self._open_script:
            self._open_script = ""
        if running := _STILL_RUNNING.search(text.partition("\nOutput:\n")[0]):
            self._starters[running[1]] = starter
        for result in _list_results(output):
            if "session_id" in result:
                self._starters.setdefault(as_id(result["session_id"]), starter)
        self._note_printed(starter, text)
        if (error := read_error(output)) is not None:
            self.errors[call] = error
            if error.startswith(("Exit code", "Script failed")):
                self.errors.setdefault(starter, error)

    def note_end(self, call: str, end: Entry) -> None:
        """Take the event or the item with which a command, a patch or a server's tool ended."""
        text = as_text(end.get("aggregated_output") or end.get("stderr") or end.get("stdout"))
        for owner in filter(None, (call, self._find_script(call, end))):
            self._note_printed(owner, text)
            if end.get("status") == "declined":
                self.errors.setdefault(owner, REFUSED)
            elif code := end.get("exit_code"):
                self.errors.setdefault(owner, f"Exit code {as_id(code)}\n{text}")
            elif end.get("status") == "failed" or end.get("success") is False:
                self.errors.setdefault(owner, text or as_text(as_object(end.get("error")).get("message")))

    def _find_script(self, call: str, end: Entry) -> str:
        """Return the script that ran a command: the one that left it running, or names it, or hasn't yet returned."""
        if not call.startswith("exec-"):
            return ""
        command = (as_list(end.get("command")) or [""])[-1]
        naming = (script for script, commands in self._scripts if command in commands)
        return self._starters.get(as_id(end.get("process_id"))) or next(naming, self._open_script)

    def _note_printed(self, call: str, text: str) -> None:
        if find_commits(text):
            self.printed[call] = f"{self.printed.get(call, '')}\n{text}"


def _list_commands(script: str) -> list[str]:
    """Return the commands that a script spells out, in any of JavaScript's quotes."""
    return [
        as_text(parse_object(f'{{"": {one}}}').get("")) or _ESCAPE.sub(_unescape, one[1:-1])
        for one in _COMMAND_IN_SCRIPT.findall(_PATCH.sub("", script))
    ]


def _unescape(found: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t"}.get(found[1], found[1])


def _list_results(output: object) -> list[Entry]:
    """Return the commands' results that a script printed whole."""
    pieces = text_pieces(output, "input_text", "text")
    if not (pieces and pieces[0].startswith("Script ")):
        return []
    lines = (line for piece in pieces for line in piece.split("\n") if '"wall_time_seconds"' in line)
    return [one for one in map(parse_object, [*lines, *pieces[1:]]) if "wall_time_seconds" in one]


def read_call(raw: Entry) -> tuple[str, object]:
    tool = as_text(raw.get("name")) or raw["type"].removesuffix("_call")
    arguments = raw.get("arguments") or raw.get("input") or raw.get("action")
    if tool == "exec" and (commands := _list_commands(as_text(arguments))):
        return tool, "\n".join(commands)
    return tool, arguments


def read_output(output: object) -> str:
    """Return what a command printed, which some releases wrap in JSON."""
    if isinstance(output, dict):
        return as_text(output.get("output") or output.get("content"))
    pieces = text_pieces(output, "input_text", "text")
    return "\n".join(as_text(parse_object(piece).get("output")) or piece for piece in pieces)


def read_error(output: object) -> str | None:
    """Return the error in a tool's output, or None for a success.

    Only the start is looked at, since the rest is whatever the command printed.
    """
    text = "\n".join(text_pieces(output, "input_text", "text"))
    if isinstance(output, dict) or text.startswith('{"output"'):
        whole = parse_object(text or output)
        has_failed = as_object(whole.get("metadata")).get("exit_code") or whole.get("success") is False
        return as_text(whole.get("output") or whole.get("content")) if has_failed else None
    if failed := next((one for one in _list_results(output) if one.get("exit_code")), None):
        return f"Exit code {as_id(failed['exit_code'])}\n{as_text(failed.get('output'))}"
    head, has_output, rest = text[:40_000].partition("Output:\n")
    # Some releases repeat the whole command first.
    if has_output and (code := _OUTPUT_HEAD.search(head if head.startswith("Command: ") else head[:300])):
        return f"Exit code {code[1]}\n{rest}" if code[1] != "0" else None
    if _REFUSAL.match(head):
        return REFUSED
    return text if _FAILURE.match(head) else None


def read_answers(questions: dict[str, str], output: object) -> Iterator[tuple[str, str]]:
    answers = as_object(parse_object("".join(text_pieces(output, "input_text")) or output).get("answers"))
    for ident, question in questions.items():
        given = map(as_text, as_list(as_object(answers.get(ident)).get("answers")))
        yield question, join_pieces(one.removeprefix("user_note:") for one in given)
