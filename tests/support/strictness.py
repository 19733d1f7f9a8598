"""What the real services refuse, as their documents describe it. Each function returns an objection, or None."""

import base64
import hashlib
import json
import re

from anthropic._constants import ANTHROPIC_API_VERSION

THINKING_MODELS = re.compile(r"claude-(\w+-5-[1-9]|fable)")
_TAKES_EFFORT = re.compile(r"claude-(\w+-5|(opus|sonnet)-4-[6-9]|opus-4-5)")
_MESSAGES_KEYS = {
    "model",
    "max_tokens",
    "system",
    "tools",
    "messages",
    "output_config",
    "stream",
    "tool_choice",
}
_CHAT_KEYS = {
    "model",
    "messages",
    "tools",
    "tool_choice",
    "response_format",
    "reasoning_effort",
    "stream",
    "stream_options",
}


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _bare(content):
    return [
        {key: value for key, value in block.items() if key != "cache_control"} for block in blocks_of(content)
    ]


def sign(model, request, messages, thought):
    """A signature holds the reasoning, and is bound to the system prompt, the tools and these messages."""
    before = [
        model,
        _bare(request.get("system", [])),
        request.get("tools"),
        [[one["role"], _bare(one["content"])] for one in messages],
    ]
    return f"{hashlib.sha256(json.dumps(before).encode()).hexdigest()}.{base64.b64encode(thought.encode()).decode()}"


def object_to_messages(model, request):
    messages = [(message["role"], blocks_of(message["content"])) for message in request["messages"]]
    every = [*blocks_of(request.get("system", [])), *(block for _, blocks in messages for block in blocks)]
    calls = [block for block in every if block["type"] == "tool_use"]
    if unknown := request.keys() - _MESSAGES_KEYS - {"anthropic_version"}:
        return f"{min(unknown)}: extra inputs are not permitted"
    if request.get("anthropic_version", ANTHROPIC_API_VERSION) != ANTHROPIC_API_VERSION:
        return "anthropic_version: it is not the one that the SDK reads"
    if request["max_tokens"] > 128_000:
        return "max_tokens: it is more than the model's maximum"
    if "effort" in request.get("output_config", {}) and not _TAKES_EFFORT.search(model):
        return "this model does not support the effort parameter"
    if not messages or messages[0][0] != "user" or messages[-1][0] != "user":
        return "the messages must begin and end with the user"
    if any(role not in ("user", "assistant") for role, _ in messages):
        return "unexpected role"
    if any(not blocks for _, blocks in messages) or any(
        b["type"] == "text" and not b["text"].strip() for b in every
    ):
        return "text content blocks must be non-empty"
    if sum("cache_control" in block for block in [*every, *request.get("tools", [])]) > 4:
        return "a maximum of 4 blocks with cache_control may be provided"
    if len({call["id"] for call in calls}) < len(calls) or any(
        not isinstance(call["input"], dict) or not re.fullmatch(r"[\w-]+", call["id"]) for call in calls
    ):
        return "tool_use ids must be unique and plain, and inputs must be objects"
    asked = []
    for number, (role, blocks) in enumerate(messages):
        results = [block.get("tool_use_id") for block in blocks if block["type"] == "tool_result"]
        if sorted(asked) != sorted(results) or any(
            block["type"] != "tool_result" for block in blocks[: len(results)]
        ):
            return "each tool_use needs its tool_result at the start of the next message"
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if blocks[-1]["type"] == "thinking" or (asked and role != "assistant"):
            return "a message can't end with thinking, and only the assistant calls tools"
        for block in (block for block in blocks if block["type"] == "thinking"):
            if (
                block["signature"].partition(".")[0]
                != sign(model, request, request["messages"][:number], "")[:-1]
            ):
                return f"messages.{number}.content.0: Invalid `signature` in `thinking` block"
    return None


def object_to_chat_completion(model, request):
    reasons = model.startswith("gpt-5")
    # A server such as Ollama ignores the newer name, and would then have no limit at all.
    limit = "max_completion_tokens" if model.startswith("gpt-") else "max_tokens"
    if unknown := request.keys() ^ {limit, *(request.keys() & _CHAT_KEYS)}:
        return f"Unsupported or missing parameter: {min(unknown)}"
    if "reasoning_effort" in request and model.startswith("gpt-") and not reasons:
        return "Unsupported parameter: reasoning_effort"
    if "tool_choice" in request and not request.get("tools"):
        return "tool_choice is only allowed when tools are specified"
    waiting = []
    for number, message in enumerate(request["messages"]):
        if not isinstance(message["content"], str) or message["role"] not in (
            "system" if number == 0 else "user",
            "assistant",
            "tool",
        ):
            return f"Invalid message {number}"
        if message["role"] == "tool" and message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        elif waiting or message["role"] == "tool":
            return "each tool call must be followed by its tool message"
        calls = message.get("tool_calls", [])
        waiting += [call["id"] for call in calls]
        if any(len(call["id"]) > 40 or not isinstance(call["function"]["arguments"], str) for call in calls):
            return "Invalid tool call"
    return "each tool call must be followed by its tool message" if waiting else None
