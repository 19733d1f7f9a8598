"""One module per format. To add one, write its `FORMAT` and list it here."""

from foundation.core.errors import Invalid
from foundation.core.text import quoted
from sessions.core.history import HistoryFormat
from sessions.core.readers import chatgpt, claude_ai, claude_code, codex, gemini

FORMATS: dict[str, HistoryFormat] = {
    module.FORMAT.name: module.FORMAT for module in (claude_code, codex, chatgpt, claude_ai, gemini)
}


def parse_format(name: str) -> HistoryFormat:
    if found := FORMATS.get(name.strip().lower()):
        return found
    raise Invalid(f"Unknown format {quoted(name)}. The formats are {', '.join(FORMATS)}.", field="format")
