"""What the real services refuse, as their documents describe it. Each function returns an objection, or None."""

import base64
import hashlib
import json
import re

from anthropic._constants import ANTHROPIC_API_VERSION
from jsonschema import Draft202012Validator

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
_RESPONSES_KEYS = {
    *("model", "instructions", "input", "max_output_tokens", "tools", "tool_choice"),
    *("text", "reasoning", "include", "store", "stream"),
}
REASONING_MODELS = re.compile(r"gpt-[5-9]")
_UNSIGNED = "skip_thought_signature_validator"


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


def seal(thought):
    return base64.b64encode(thought.encode()).decode()


def _object_to_schemas(tools):
    """What all refuse. `tools` holds each one's name and schema."""
    for name, schema in tools:
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) or [one for one, _ in tools].count(name) > 1:
            return "tool names must be unique and plain"
        if schema.get("type") != "object" or schema.keys() & {"oneOf", "anyOf", "allOf"}:
            return f"{name}: the schema must be an object, with no oneOf, allOf or anyOf at the top level"
        if not Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema):
            return f"{name}: JSON schema is invalid. It must match JSON Schema draft 2020-12"
    return None


def _object_to_functions(functions):
    def lacks_items(part):
        if isinstance(part, dict):
            return (part.get("type") == "array" and "items" not in part) or lacks_items(list(part.values()))
        return isinstance(part, list) and any(map(lacks_items, part))

    if len(functions) > 128:
        return "Invalid 'tools': array too long. Expected an array with maximum length 128"
    for schema in (one["parameters"] for one in functions):
        if "properties" not in schema or schema.keys() & {"enum", "not"} or lacks_items(schema):
            return "Invalid schema for function: missing properties or items, or enum or not at the top level"
    return _object_to_schemas([(one["name"], one["parameters"]) for one in functions])


def object_to_messages(model, request):
    tools = [(one["name"], one["input_schema"]) for one in request.get("tools", [])]
    if objection := _object_to_schemas(tools):
        return objection
    keys = [key for _, schema in tools for key in schema.get("properties", {})]
    if not all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in keys):
        return "input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"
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
    reasons, effort = REASONING_MODELS.match(model), request.get("reasoning_effort")
    if objection := _object_to_functions([one["function"] for one in request.get("tools", [])]):
        return objection
    if "tools" in request and re.match(r"gpt-(5\.[4-9]|6)", model):
        reasons_unasked = not model.startswith(("gpt-5.4", "gpt-5.5"))
        if effort != "none" and (effort or reasons_unasked):
            return (
                f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions"
            )
    if (effort == "max" and reasons) or (effort == "none" and "astra" in model):
        return f"Unsupported value: 'reasoning_effort' does not support '{effort}' with this model"
    if "gemini-3" in model and (objection := _object_to_signatures(model, request["messages"])):
        return objection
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
        longest = 100 if "gemini" in model else 40
        if any(
            len(one["id"]) > longest or not isinstance(one["function"]["arguments"], str) for one in calls
        ):
            return "Invalid tool call"
    return "each tool call must be followed by its tool message" if waiting else None


def _object_to_signatures(model, messages):
    """Gemini wants the signature of each step's first call since the person last spoke."""
    turn = max(number for number, one in enumerate(messages) if one["role"] == "user")
    for message in (one for one in messages[turn:] if "tool_calls" in one):
        call = message["tool_calls"][0]
        if model.startswith("google/"):  # As OpenRouter names it.
            found = [
                one.get("data") for one in message.get("reasoning_details", []) if one.get("id") == call["id"]
            ]
        else:
            found = [call.get("extra_content", {}).get("google", {}).get("thought_signature")]
        if not any(one == _UNSIGNED or str(one).startswith("signed.") for one in found):
            return "Function call is missing a thought_signature in functionCall parts"
    return None


def object_to_response(model, request):
    if unknown := request.keys() - _RESPONSES_KEYS:
        return f"Unknown parameter: {min(unknown)}"
    if request.get("store") is not False:
        return "The test's own rule: nothing may be stored"
    if request["max_output_tokens"] < 16:
        return "Invalid 'max_output_tokens': integer below minimum value"
    if not REASONING_MODELS.match(model) and request.keys() & {"reasoning", "include"}:
        return "Reasoning and encrypted content are not supported with this model"
    if any(tool.get("strict") is not False for tool in request.get("tools", [])):
        return "The test's own rule: a tool is strict by default, which makes every argument required"
    if "text" in request and not request["text"]["format"].keys() >= {"type", "name", "schema"}:
        return "Missing required parameter: 'text.format.name'"
    items, waiting = request["input"], []
    for earlier, item, later in zip([{}, *items], items, [*items[1:], {}], strict=False):
        if item.get("type") == "reasoning":
            if not item.get("encrypted_content") or "summary" not in item:
                return f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false"
            if item["encrypted_content"].partition(".")[0] != item["id"]:
                return f"The encrypted content for item {item['id']} could not be verified"
            if not later.get("id", "").endswith(item["id"][3:]):
                return f"Item '{item['id']}' of type 'reasoning' was provided without its required following item"
        elif "id" in item and REASONING_MODELS.match(model) and "id" not in earlier:
            return f"Item '{item['id']}' was provided without its required 'reasoning' item"
        if item.get("type") == "function_call":
            waiting.append(item["call_id"])
            if not re.fullmatch(r"[\w-]+", item["name"]) or not isinstance(item["arguments"], str):
                return "Invalid function call"
        elif item.get("type") == "function_call_output":
            if item["call_id"] not in waiting:
                return "No tool call found for function call output"
            waiting.remove(item["call_id"])
    if waiting:
        return "No tool output found for function call"
    return _object_to_functions(request.get("tools", []))
