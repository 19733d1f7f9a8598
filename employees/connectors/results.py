"""A tool's result, as the text that a model reads."""

import json
from typing import Any


def render_result(result: Any, longest: int) -> str:
    """Render each part, and then `structuredContent` unless the parts say the same or already fill `longest`."""
    parts = [_render_part(one) for one in result.content]
    text, structured = "\n".join(parts), result.structured_content
    if structured is None or len(text) > longest or _repeats(structured, parts):
        return text
    dumped = json.dumps(structured, ensure_ascii=False)
    for one in result.content[:20]:
        data = getattr(one, "data", None) or getattr(getattr(one, "resource", None), "blob", None)
        dumped = dumped.replace(json.dumps(data), '"[left out]"') if data else dumped
    return f"{text}\n{dumped}" if text else dumped


def _render_part(part: Any) -> str:
    if part.type == "text":
        return str(part.text)
    if part.type == "resource_link":
        return f"Link: {part.name} <{part.uri}> {part.description or ''}".rstrip()
    if part.type == "resource":
        text = getattr(part.resource, "text", None)
        return f"[{part.resource.uri} left out: only text is shown]" if text is None else str(text)
    return f"[{part.type} left out: only text is shown]"


def _repeats(structured: Any, parts: list[str]) -> bool:
    parsed = [_parse(part) for part in parts]
    if structured in parsed:
        return True
    # Servers wrap a string, a number or a list in an object of one key, and send a list's items as parts.
    if not parts or not isinstance(structured, dict) or len(structured) != 1:
        return False
    return next(iter(structured.values())) in (*parts, *parsed, parts, parsed)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
