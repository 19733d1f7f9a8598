from typing import Any, NotRequired

from django.http import HttpRequest
from ninja import Router
from typing_extensions import TypedDict

from coding_agents import tools
from coding_agents.context import HookEvent, answer_event
from coding_agents.sync import SyncIn, sync
from foundation.core.validation import Strict
from foundation.paging import Listing
from foundation.web.requests import actor_of

router = Router(tags=["agents"])


class CallIn(Strict):
    input: dict[str, Any] = {}


class BlockOut(TypedDict):
    block: str


@router.get("/employees/{id}/tools", response=Listing[dict[str, Any]])
def list_tools(request: HttpRequest, id: str) -> Listing[dict[str, Any]]:
    return {"items": tools.list_tools(actor_of(request), id), "next": None}


@router.post("/employees/{id}/tools/{name}", response=tools.ResultOut)
def call_tool(
    request: HttpRequest, id: str, name: str, body: CallIn, project: str = "", folder: str = ""
) -> tools.ResultOut:
    return tools.run_tool(actor_of(request), id, name, body.input, project, folder)


@router.get("/employees/{id}/memory-block", response=BlockOut)
def show_memory_block(request: HttpRequest, id: str, project: str = "", private: bool = False) -> BlockOut:
    return {"block": tools.memory_block(actor_of(request), id, project, private)}


class ContextOut(TypedDict):
    context: str
    stop: NotRequired[str]
    """Why the call is refused."""
    message: NotRequired[str]
    """One line for the person."""


@router.get("/tools", response=Listing[dict[str, Any]])
def list_own_tools(request: HttpRequest) -> Listing[dict[str, Any]]:
    """With no employee, the tools read what you may."""
    return list_tools(request, "")


@router.post("/tools/{name}", response=tools.ResultOut)
def call_own_tool(
    request: HttpRequest, name: str, body: CallIn, project: str = "", folder: str = ""
) -> tools.ResultOut:
    return call_tool(request, "", name, body, project, folder)


@router.get("/memory-block", response=BlockOut)
def show_own_memory_block(request: HttpRequest, project: str = "", private: bool = False) -> BlockOut:
    """With no employee, the block has the open spaces' facts, decisions and procedures."""
    return show_memory_block(request, "", project, private)


@router.post("/hooks", response=ContextOut)
def answer_hook(request: HttpRequest, body: HookEvent) -> ContextOut:
    """What to put before a coding agent at a start, a prompt, a tool call or a failure. Usually nothing.

    A connected laptop matches for itself, and calls only `/sync`.
    """
    answer = answer_event(actor_of(request), body)
    shown: ContextOut = {"context": answer.context}
    if answer.stop:
        shown["stop"] = answer.stop
    if answer.message:
        shown["message"] = answer.message
    return shown


@router.post("/sync", response=dict[str, Any])
def sync_copy(request: HttpRequest, body: SyncIn) -> Any:
    """Take a laptop's reports, and give what its copy lacks. With no more than `cursor`, nothing has changed."""
    return sync(actor_of(request), body)
