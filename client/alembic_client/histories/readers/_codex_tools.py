"""Codex's tool calls and their outputs, which are text that has changed its shape from release to release."""

import re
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

_OUTPUT_HEAD = re.compile(r"(?:Process exited with code|Exit code:) (-?\d+)")
_FAILURE = re.compile(
    r"Script failed|apply_patch verification failed|(?:\w+ )?failed (?:to|in|for) |unsupported call|execution error"
)
_REFUSAL = re.compile(r"[^\n]{0,200}(?:rejected|aborted) by (?:the )?user")
_STILL_RUNNING = re.compile(r"Process running with session ID (\d+)")
_COMMAND_IN_SCRIPT = re.compile(r"""\b(?:cmd|command)"?\s*:\s*("(?:[^"\\]|\\.)*")""")


@dataclass
class Outputs:
    """What commands printed of commits. A slow one prints to the later calls that poll its process."""

    by_call: dict[str, str] = field(default_factory=dict)
    _starters: dict[str, str] = field(default_factory=dict)
    _polls: dict[str, str] = field(default_factory=dict)

    def note_poll(self, call: str, arguments: object) -> None:
        if starter := self._starters.get(as_id(parse_object(arguments).get("session_id"))):
            self._polls[call] = starter

    def add(self, call: str, output: str) -> None:
        call = self._polls.get(call, call)
        if running := _STILL_RUNNING.search(output.partition("\nOutput:\n")[0]):
            self._starters[running[1]] = call
        if find_commits(output):
            self.by_call[call] = f"{self.by_call.get(call, '')}\n{output}"


def read_call(raw: Entry) -> tuple[str, object]:
    tool = as_text(raw.get("name")) or raw["type"].removesuffix("_call")
    arguments = raw.get("arguments") or raw.get("input") or raw.get("action")
    if tool == "exec" and (commands := _COMMAND_IN_SCRIPT.findall(as_text(arguments))):
        return tool, "\n".join(as_text(parse_object(f'{{"": {one}}}').get("", one)) for one in commands)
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
    head, has_output, rest = text[:20_000].partition("Output:\n")
    if has_output and (code := _OUTPUT_HEAD.search(head, 0, 300)):
        return f"Exit code {code[1]}\n{rest}" if code[1] != "0" else None
    if _REFUSAL.match(head):
        return REFUSED
    return text if _FAILURE.match(head) else None


def read_answers(questions: dict[str, str], output: object) -> Iterator[tuple[str, str]]:
    answers = as_object(parse_object("".join(text_pieces(output, "input_text")) or output).get("answers"))
    for ident, question in questions.items():
        given = map(as_text, as_list(as_object(answers.get(ident)).get("answers")))
        yield question, join_pieces(one.removeprefix("user_note:") for one in given)
