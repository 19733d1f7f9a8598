"""Hermes Agent writes summaries, skills and notes into the same string as what was said. This takes them off."""

import re
from contextlib import suppress

from alembic_client.errors import AlembicError
from alembic_client.files.jsonl import parse_json
from alembic_client.histories import programs
from alembic_client.histories.history import as_text, join_pieces, text_pieces

_AS_JSON = "\0json:"
_BEFORE_SUMMARY = re.compile(r"(?:\[PRIOR CONTEXT[^\]\n]*\]\s*)++(.*?)\[END OF PRIOR CONTEXT", re.DOTALL)
_END_OF_SUMMARY = re.compile(r"--- END OF CONTEXT SUMMARY[^\n]*---")
_SKILL = re.compile(r'\[(?:IMPORTANT|SYSTEM): The (?:user (?:has invoked|launched)[^"\n]*)?"([^"\n]+)"')
_SKILL_ARGUMENTS = re.compile(
    r"(?:alongside the skill invocation|^User instruction): (.*?)(?=\n\n\[(?:Runtime note:|Loaded as part)|\Z)",
    re.DOTALL | re.MULTILINE,
)
_NOTES = re.compile(
    r"\A(?:\[(?:System note: |Note: model was just switched|Replying to|(?:The user|User) (?:sent|attached) "
    r"|If you need a closer look).*?\](?:\n+|\Z))+",
    re.DOTALL,
)
_NUDGE = re.compile(r"\[System: |\[IMPORTANT: (?:MCP servers|The following skill|Watch)")
_APPENDED = re.compile(
    r"\n\n(?:--- (?:Attached Context|Context Warnings) ---\n|\[Your active task list was preserved)"
)


def read_content(content: object) -> str:
    """Read a message's content. A column holds text, or blocks as JSON."""
    if as_text(content).startswith(_AS_JSON):
        with suppress(AlembicError):
            blocks = parse_json(as_text(content).removeprefix(_AS_JSON))
            return join_pieces(text_pieces(blocks, "text", "input_text"))
        return ""
    return join_pieces([as_text(content)])


def without_summary(text: str) -> str:
    """Return a message's text without a compaction's summary.

    A summary may take either role, alone or joined to a message.
    """
    if before := _BEFORE_SUMMARY.match(text):
        text = before[1].strip()
    if programs.find_program(text) == programs.SUMMARY:
        return "".join(_END_OF_SUMMARY.split(text)[1:][-1:]).strip()
    return text


def typed_part(text: str) -> str:
    text = _APPENDED.split(_NOTES.sub("", text), maxsplit=1)[0]
    if skill := _SKILL.match(text):
        return programs.as_command(skill[1], "".join(_SKILL_ARGUMENTS.findall(text)[-1:]))
    return "" if _NUDGE.match(text) else text.strip()
