"""Asking why a file is as it is."""

from pydantic import Field

from alembic_client.lines import split_place
from alembic_client.text import shorten
from employees.tools.base import Tool, ToolContext
from employees.tools.builtin.memory import RESULTS, show_record
from foundation.core.validation import Filled, Strict, Text, validate
from memory.anchors.why.question import WhyQuestion
from memory.anchors.why.services import explain_within
from memory.anchors.why.sessions import FileChange
from memory.core.rendering import as_data


class Place(Strict):
    path: Filled = Field(max_length=1000, description="The file, from the top of the repository.")
    name: Text = Field("", max_length=200, description="A function or a class in it.")
    commit: Text = Field("", max_length=64, description="The commit that `git blame` gives for the line.")


def memory_why(context: ToolContext, given: Place) -> str:
    asked = {"path": split_place(given.path)[0], "names": given.name.split(), "commit": given.commit}
    # A stored result may hold only records' text, since nothing would erase a session's title from it.
    found = explain_within(context.binding, validate(WhyQuestion, asked), with_sessions=not context.is_stored)
    lines = [f"{show_record(context, one.record, [])}\n  {one.remark}" for one in found.records[:RESULTS]]
    lines = lines or ["No record is anchored at this file."]
    if found.changes:
        lines += ["Sessions that changed it:", *map(_describe, found.changes[:RESULTS])]
    return "\n".join(lines)


def _describe(change: FileChange) -> str:
    session = change.session
    line = f"- {session.ended_at:%Y-%m-%d} {as_data(shorten(session.title, 200))} session: {as_data(session.ident)}"
    line += f" commits: {' '.join(change.commits)}" if change.commits else ""
    return f"{line} (it made the line)" if change.made_line else line


_WHY = "Ask why a file is as it is: the records that are anchored there, and the sessions that changed it."
TOOLS = (Tool("memory_why", _WHY, Place, memory_why, is_read_only=True),)
