"""Each coding agent's own form of an event and of a reply. No reply says "allow", which skips the person's say."""

import json
import os
from typing import Any

from alembic_client.answers import Answer


def read_event(given: dict[str, Any], agent: str) -> dict[str, Any]:
    """An event under the names that Claude Code uses, which most agents share."""
    if "conversation_id" in given:  # Cursor, which may run Claude Code's hooks.
        folder = given.get("cwd") or next(iter(given.get("workspace_roots") or ()), "")
        if os.name == "nt":  # It writes /c:/work.
            folder = folder.removeprefix("/")
        return given | {"session_id": given["conversation_id"], "cwd": folder}
    if agent == "gemini" and "prompt" in given:  # It puts the brief before the first prompt.
        return given | {"prompt": given["prompt"].rpartition("</hook_context>")[2]}
    if agent == "copilot" and "sessionId" in given:
        return given | {"session_id": given["sessionId"]} | _read_copilots_own(given)
    return given


def _read_copilots_own(given: dict[str, Any]) -> dict[str, Any]:
    """The two events that Copilot CLI sends only in its own form, which doesn't name them."""
    if "agentName" in given:
        return {"hook_event_name": "SubagentStart", "agent_id": given.get("agentId") or given["timestamp"]}
    is_briefed_subagent = "from Alembic," in given["prompt"].partition("\n")[0]
    return {} if is_briefed_subagent else {"hook_event_name": "UserPromptSubmit"}


def write_reply(event: dict[str, Any], answer: Answer, agent: str) -> str:
    """What to print for a hook's event. It is empty if there is nothing to say."""
    if agent == "copilot":
        progress = {"type": "progress", "message": answer.message} if answer.message else {}
        replies = [progress, _write_for_copilot(event, answer)]
    else:
        replies = [_write_for_others(event, answer, agent)]
    return "".join(f"{json.dumps(one)}\n" for one in replies if one)


def _write_for_others(event: dict[str, Any], answer: Answer, agent: str) -> dict[str, Any]:
    reply: dict[str, Any] = {"systemMessage": answer.message} if answer.message else {}
    if agent == "gemini" and answer.stop:
        return reply | {"decision": "deny", "reason": answer.stop}
    if specific := _write_specific(answer):
        reply["hookSpecificOutput"] = {"hookEventName": event["hook_event_name"], **specific}
    if agent == "cursor" and answer.stop:
        reply |= {"permission": "deny", "agent_message": answer.stop, "user_message": answer.message}
    elif agent == "cursor" and answer.context:
        reply["additional_context"] = answer.context
    return reply


def _write_specific(answer: Answer) -> dict[str, Any]:
    if answer.stop:
        return {"permissionDecision": "deny", "permissionDecisionReason": answer.stop}
    return {"additionalContext": answer.context} if answer.context else {}


def _write_for_copilot(event: dict[str, Any], answer: Answer) -> dict[str, Any]:
    """Copilot drops a prompt hook's context, but lets a hook add to the prompt that its model gets."""
    if answer.context and "transformedPrompt" in event:
        return {"modifiedTransformedPrompt": f"{event['transformedPrompt']}\n\n{answer.context}"}
    return _write_specific(answer)
