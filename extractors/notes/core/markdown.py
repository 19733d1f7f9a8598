"""Notes for people to read and paste."""

from collections.abc import Sequence

from alembic_client.meetings.patterns import Pattern
from alembic_client.text import printable
from extractors.notes.core.notes import Action, Decision, Notes, Quote

_ACTIVE = Pattern(r"[\\`*_\[\]<>|~$]|&(?=#?\w+;)|^[#+=-]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")


def render_markdown(notes: Notes) -> str:
    sections = {
        "Participants": [f"- {_escape(name)}" for name in notes["participants"]],
        "Decisions": [f"{number}. {_decision(one)}" for number, one in enumerate(notes["decisions"], 1)],
        "Actions": [_action(one) for one in notes["actions"]],
        "Open questions": [f"- {_cite(one)}" for one in notes["questions"]],
    }
    if notes["withdrawn"]:
        sections["Taken back"] = [f"- {_cite(one)}, by {_cite(one['by'])}" for one in notes["withdrawn"]]
    return "\n\n".join(["# Meeting notes", *(_section(*section) for section in sections.items())])


def _section(title: str, items: Sequence[str]) -> str:
    return f"## {title}\n\n" + ("\n".join(items) or "None found.")


def _decision(decision: Decision) -> str:
    about = f", in reply to {_cite(decision['about'])}" if decision["about"] else ""
    return _cite(decision) + about


def _action(action: Action) -> str:
    owner = f"**{_escape(action['owner'])}**" if action["owner"] else "No owner named"
    due = f"due: {_escape(action['due'])}" if action["due"] else "no date given"
    asked = f", in reply to {_cite(action['request'])}" if action["request"] else ""
    return f"- {owner}, {due}. {_cite(action)}{asked}"


def _cite(item: Quote) -> str:
    speaker = f"{_escape(item['speaker'])}, " if item["speaker"] else ""
    return f"\u201c{_escape(item['quote'])}\u201d ({speaker}line {item['line']})"


def _escape(text: str) -> str:
    """Escape a text for Markdown. What somebody said can't become a link, an image, a heading or HTML."""
    return _ACTIVE.re.sub(r"\\\g<0>", printable(text))
