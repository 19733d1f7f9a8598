"""The two MCP tools of the distilling skill. Unlike commands, they can be allowed by name, and have the token."""

import json
from typing import Any

from alembic_client.errors import Forbidden, Invalid
from alembic_client.laptop import find_connection
from alembic_client.store import Store

_SPACE = {"space": {"type": "string", "description": "Leave it out for where the person's sessions go."}}
_REPLY = {
    "id": {"type": "string", "description": "The request's."},
    "model": {"type": "string", "description": "The name of the model that you are."},
    "records": {
        "type": "array",
        "items": {"type": "object"},
        "description": "As the request's instructions say.",
    },
}
TOOLS: list[dict[str, Any]] = [
    {
        "name": "distill_next",
        "description": "Take one request to distil. Only for the alembic-distill skill, when the person asks for it.",
        "input_schema": {"type": "object", "properties": _SPACE},
        "read_only": False,
    },
    {
        "name": "distill_submit",
        "description": "Hand in the reply to a request of distill_next. The claims that pass wait for review.",
        "input_schema": {"type": "object", "properties": _REPLY | _SPACE, "required": list(_REPLY)},
        "read_only": False,
    },
]
NAMES = {tool["name"] for tool in TOOLS}


def run_tool(store: Store, name: str, given: Any) -> dict[str, Any]:
    named = str(given.get("space") or find_connection(store.address)["space"])
    space, is_private = store.find_history_space(named)
    if is_private and not store.address:
        raise Forbidden(
            f"On a data folder, an agent reads only open spaces. Use `alembic distill run` for {space}."
        )
    if name == "distill_submit":
        if missing := [key for key in _REPLY if key not in given]:
            raise Invalid(f"distill_submit also needs {', '.join(missing)}.")
        reply = json.dumps({"records": given["records"]})
        text = json.dumps(store.submit(space, str(given["id"]), str(given["model"]), reply))
    elif (handout := store.hand_out(space))["id"] is None:
        text = f"Nothing is left to distil in {space}."
    else:
        heading = f"Request id: {handout['id']}. Requests left in {space} after it: {handout['left']}."
        text = "\n\n".join([heading, handout["instructions"], handout["transcript"]])
    return {"text": text, "is_error": False}
