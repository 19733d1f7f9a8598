"""Connectors' tools that a provider would refuse as they are."""

import json

import pytest

from conversations.models import Segment
from employees.connectors.models import McpServer
from employees.connectors.tools import keep_usable
from foundation.gateway.tools import make_alias
from tests.providers.conftest import MODELS
from tests.support.factories import hire
from tests.support.provider import Reply

TEXT = {"type": "string"}
ODATA = {
    "type": "object",
    "properties": {
        "$top": {"type": "integer"},
        "filter[id]": {"$ref": "#/properties/$top"},
        "rows": {"type": "array", "items": {"type": "object", "properties": {"名前": TEXT}}},
    },
    "required": ["$top"],
}
AWKWARD = [
    ODATA,
    {"type": "object"},
    {"type": "object", "properties": {"x" * 70: TEXT, "x" * 71: TEXT, "": TEXT, "tags": {"type": "array"}}},
    {"type": "object", "oneOf": [{"properties": {"$id": TEXT}}, {"$ref": "#"}], "not": {"required": ["a"]}},
    {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "type": "object",
        "properties": {"pair": {"type": "array", "items": [TEXT, {"minimum": 0, "exclusiveMinimum": True}]}},
    },
]


def connect(name, schemas):
    listed = [
        {"name": tool, "description": "", "input_schema": schema, "read_only": False}
        for tool, schema in schemas.items()
    ]
    McpServer.objects.create(name=name, tools=keep_usable(name, listed))


def test_every_awkward_tool_is_sent_also_from_a_frozen_prompt(chat, provider, model):
    connect("desk", {f"{'long.' * 14}{number}": one for number, one in enumerate(AWKWARD)})
    hire(model=model, connectors=["desk"])

    chat("Hi")
    shown = chat.dry_run("Again")
    chat("Again")

    assert [one["input_schema"] for one in Segment.objects.get().tools[-5:]] == AWKWARD
    assert provider.requests[-1] == shown["request"]
    assert len([name for name in shown["tool_tokens"] if name.startswith("desk__")]) == 5
    assert shown["tools_left_out"] == {}


@pytest.mark.parametrize("name", ["anthropic", "responses"])
def test_a_person_and_the_connector_get_the_real_arguments(cli, chat, desk, provider, name):
    (desk.folder / "input.json").write_text(json.dumps(ODATA))
    desk.add(cli.run)
    hire(model=MODELS[name], connectors=["desk"])
    aliased = {make_alias("$top"): 5, "rows": [{make_alias("名前"): "a"}]}
    provider.will(Reply("", tools=[("desk__read", aliased)]))
    chat("Look")

    [card] = cli("approval", "list")
    ended = cli("approval", "allow", card["id"])

    assert card["arguments"] == {"$top": 5, "rows": [{"名前": "a"}]}
    assert json.loads((desk.folder / "arguments.json").read_text()) == card["arguments"]
    assert ended["response"] == "Done."
    assert "$top" not in json.dumps(provider.requests)


def test_what_is_left_out_is_named_and_the_largest_connector_gives_way(cli, chat, provider, member):
    connect("big", {f"t{number}": {"type": "object"} for number in range(150)})
    connect("small", {"good": ODATA, "bad": {"type": "object", "minProperties": "x"}})
    hire(connectors=["big", "small"])
    chat("Hi")
    assert list(chat.dry_run("Hi")["tools_left_out"]) == ["small__bad"]
    hire(model=MODELS["responses"], connectors=["big", "small"])
    provider.will(Reply("", tools=[("skill_list", {})]))

    chat("Look")

    sent = [one["name"] for one in provider.requests[-1]["tools"]]
    assert len(sent) == 128
    assert {"small__good", "memory_search"} < set(sent)
    assert "encrypted_content" in json.dumps(provider.requests[-1]["input"])
    for text in (
        member.get("/employees/ana/").text,
        member.get(f"/chats/{chat.ident}/").text,
        cli.run(*chat.arguments("Hi")).out,
    ):
        assert all(one in text for one in ("big__t149", "at most 128 tools", "small__bad", "not valid"))
