"""Tools in a form that every provider takes, since one that it refuses fails the whole request.

Only the request has that form. Calls are stored, shown, checked and made with the tool's own schema and names.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from foundation.gateway.messages import Block, Reply, Request, Said, ToolCall, ToolSpec

_CHOICES = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_CHOICES, "$ref", "enum", "const", "not")
# The keywords that hold a schema or a list of them, and those that hold schemas by name.
_NESTED = (*_CHOICES, "items", "prefixItems", "additionalProperties", "contains", "not", "if", "then", "else")
_NAMED = ("$defs", "definitions", "patternProperties", "dependentSchemas")


def make_alias(name: str) -> str:
    """Return a plain name of at most 64 characters that stands for this one alone."""
    plain = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_")
    return f"{plain[:57]}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def choose_tools(names: Sequence[str], most: int | None) -> list[str]:
    """Return as many names as a provider takes. What goes is the end of the connector that has the most."""
    seen: Counter[str] = Counter()
    rank = {}
    for name in names:
        seen[connector := name.partition("__")[0]] += 1
        rank[name] = seen[connector]
    kept = set(sorted(names, key=rank.__getitem__)[:most])
    return [name for name in names if name in kept]


def make_portable(request: Request) -> Request:
    if not request.tools:
        return request
    fitted = {tool.name: _Fitted(tool) for tool in request.tools}

    def as_called(block: Block) -> Block:
        if not isinstance(block, ToolCall):
            return block
        if block.name in fitted:
            return replace(block, input=_rename(block.input, fitted[block.name].aliases))
        is_plain = re.fullmatch(r"[\w-]{1,64}", block.name, re.ASCII)  # A model can make up any name.
        return block if is_plain else replace(block, name=make_alias(block.name))

    messages = [
        one if isinstance(one.content, str) else Said(one.role, list(map(as_called, one.content)))
        for one in request.messages
    ]
    return replace(request, tools=[one.tool for one in fitted.values()], messages=messages)


def restore_names(reply: Reply, request: Request) -> Reply:
    """Give a reply's calls the names of arguments that their tools know."""
    tools = {tool.name: tool for tool in request.tools}

    def as_meant(block: Block) -> Block:
        if not (isinstance(block, ToolCall) and block.name in tools):
            return block
        names = {alias: name for name, alias in _Fitted(tools[block.name]).aliases.items()}
        return replace(block, input=_rename(block.input, names))

    return replace(reply, blocks=list(map(as_meant, reply.blocks)))


def _rename(value: Any, names: Mapping[str, str]) -> Any:
    if names and isinstance(value, dict):
        return {names.get(key, key): _rename(one, names) for key, one in value.items()}
    return [_rename(one, names) for one in value] if names and isinstance(value, list) else value


class _Fitted:
    """A tool as it is sent, and the aliases of its arguments. One that needs no change keeps its bytes."""

    def __init__(self, tool: ToolSpec) -> None:
        self.aliases: dict[str, str] = {}
        self._root = tool.input_schema
        schema = {key: value for key, value in self._root.items() if key not in _NOT_AT_THE_TOP}
        schema |= {"type": "object", "properties": {}}
        self._gather(self._root, schema, set(), is_certain=True)
        self._top = schema
        self.tool = replace(tool, input_schema=self._fit(schema))

    def _gather(self, part: Any, top: dict[str, Any], seen: set[int], *, is_certain: bool) -> None:
        """Offer the arguments of all of a schema's alternatives together. Checking the call tells them apart."""
        if not isinstance(part, dict) or id(part) in seen:
            return
        seen.add(id(part))
        for name, one in part.get("properties", {}).items():
            if (earlier := top["properties"].setdefault(name, one)) != one:
                is_choice = isinstance(earlier, dict) and list(earlier) == ["anyOf"]
                top["properties"][name] = {"anyOf": [*(earlier["anyOf"] if is_choice else [earlier]), one]}
        if is_certain and isinstance(required := part.get("required"), list):
            top["required"] = list(dict.fromkeys([*top.get("required", ()), *required]))
        self._gather(_follow(self._root, part.get("$ref")), top, seen, is_certain=is_certain)
        for key in _CHOICES:
            for one in part.get(key, ()):
                self._gather(one, top, seen, is_certain=is_certain and key == "allOf")

    def _fit(self, part: Any) -> Any:
        if not isinstance(part, dict):
            return list(map(self._fit, part)) if isinstance(part, list) else part
        fitted: dict[str, Any] = {}
        for key, value in part.items():
            if key == "properties" and isinstance(value, dict):
                fitted[key] = {self._name(name): self._fit(one) for name, one in value.items()}
            elif key == "required" and isinstance(value, list):
                fitted[key] = list(map(self._name, value))
            elif key in _NAMED and isinstance(value, dict):
                fitted[key] = {name: self._fit(one) for name, one in value.items()}
            elif key in _NESTED:  # Older drafts give a tuple's items as a list.
                fitted["prefixItems" if key == "items" and isinstance(value, list) else key] = self._fit(
                    value
                )
            elif key == "$ref":
                fitted |= {key: self._fit_pointer(value)} if _follow(self._top, value) is not None else {}
            elif not (
                isinstance(value, bool) and key in ("required", "exclusiveMinimum", "exclusiveMaximum")
            ):
                fitted[key] = value
        if "array" in (kinds if isinstance(kinds := fitted.get("type"), list) else [kinds]):
            fitted.setdefault("items", {})
        return fitted

    def _name(self, name: str) -> str:
        if re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
            return name
        return self.aliases.setdefault(name, make_alias(name))

    def _fit_pointer(self, pointer: str) -> str:
        return re.sub(r"(?<=/properties/)[^/]+", lambda step: self._name(_unescape(step[0])), pointer)


def _follow(schema: Any, pointer: object) -> Any:
    """Return the part of a schema that a `$ref` points at, or None if it isn't within the schema."""
    if not isinstance(pointer, str) or pointer.partition("/")[0] != "#":
        return None
    for step in map(_unescape, pointer.split("/")[1:]):
        parts = {str(n): one for n, one in enumerate(schema)} if isinstance(schema, list) else schema
        schema = parts.get(step) if isinstance(parts, dict) else None
    return schema


def _unescape(step: str) -> str:
    return unquote(step).replace("~1", "/").replace("~0", "~")
