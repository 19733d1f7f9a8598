"""An answer in the form that a coding agent reads. It never says "allow", which would skip the person's permissions."""

from typing import Any

from alembic_client.answers import Answer


def write_reply(event: dict[str, Any], answer: Answer) -> dict[str, Any]:
    """The JSON to print for a hook's event. It is empty if there is nothing to say."""
    specific = {}
    if answer.stop:
        specific = {"permissionDecision": "deny", "permissionDecisionReason": answer.stop}
    elif answer.context:
        specific = {"additionalContext": answer.context}
    reply: dict[str, Any] = {"systemMessage": answer.message} if answer.message else {}
    if specific:
        reply["hookSpecificOutput"] = {"hookEventName": event["hook_event_name"], **specific}
    return reply
